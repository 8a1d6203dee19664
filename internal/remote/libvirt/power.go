package libvirt

import (
	"context"

	golibvirt "github.com/digitalocean/go-libvirt"
)

// Power reads a domain's state.
func (h *Host) Power(ctx context.Context, d Domain) (Power, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (Power, error) { return readPower(l, d.ref()) })
}

// Fault returns why QEMU has paused a domain of its own accord, or "".
func (h *Host) Fault(ctx context.Context, d Domain) (string, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (string, error) {
		state, reason, err := l.DomainGetState(d.ref(), 0)
		if golibvirt.DomainState(state) != golibvirt.DomainPaused {
			return "", err
		}
		return map[golibvirt.DomainPausedReason]string{
			golibvirt.DomainPausedIoerror: "a disk has failed, or its pool is full",
			golibvirt.DomainPausedUnknown: `QEMU cannot run the guest. If KVM does not work on the hypervisor, as when the hypervisor is itself a virtual machine, set type = "qemu"`,
		}[golibvirt.DomainPausedReason(reason)], err
	})
}

// Run starts, resumes or wakes a domain, as its Power needs.
func (h *Host) Run(ctx context.Context, d Domain) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error {
		switch d.Power {
		case Paused:
			return l.DomainResume(d.ref())
		case Suspended:
			return l.DomainPmWakeup(d.ref(), 0)
		}
		return l.DomainCreate(d.ref())
	})
}

// AskToShutDown presses the power button, which a guest that is still booting does not notice.
func (h *Host) AskToShutDown(ctx context.Context, d Domain) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.DomainShutdown(d.ref()) })
}

// CutPower succeeds if the domain is off already.
func (h *Host) CutPower(ctx context.Context, d Domain) error {
	return h.tell(ctx, func(l *golibvirt.Libvirt) error {
		err := l.DomainDestroy(d.ref())
		if power, errPower := readPower(l, d.ref()); isMissing(errPower) || errPower == nil && !power.Active() {
			return errPower
		}
		return err
	})
}

// HasWritten reports whether an active domain has written to any disk since it started.
func (h *Host) HasWritten(ctx context.Context, d Domain) (bool, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) (bool, error) {
		const allDisks = ""
		_, _, writes, _, _, err := l.DomainBlockStats(d.ref(), allDisks)
		return writes != 0, err
	})
}
