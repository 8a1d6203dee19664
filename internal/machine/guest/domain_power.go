package guest

import (
	"context"
	"fmt"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

const (
	askAgainAfter = 2 * time.Second
	// A guest that has not written to a disk has mounted none, and may have no system that hears the button.
	unwrittenTimeout = 30 * time.Second
)

// runs reports whether the guest is to be started, if it is not running.
func (d *Domain) runs(spec blueprint.Domain) bool {
	if spec.Running != nil {
		return *spec.Running
	}
	return d.Marker.Restart || d.Marker.Unfinished
}

// OweRestart has the next Update restart the guest.
func (d *Domain) OweRestart(ctx context.Context) error {
	next := d.Marker
	next.Restart = true
	return d.mark(ctx, next)
}

// Restart shuts the guest down and starts it again. If that is cut short, its marker has the next Update finish it.
func (d *Domain) Restart(ctx context.Context, spec blueprint.Domain) error {
	if err := d.OweRestart(ctx); err != nil {
		return err
	}
	return d.power(ctx, spec.KeepMACs(d.Installed.Domain.Interfaces), true)
}

func (d *Domain) power(ctx context.Context, spec blueprint.Domain, await bool) error {
	if d.Marker.Restart || spec.Stops() {
		if err := d.shutDown(ctx, spec.ShutdownSeconds); err != nil {
			return fmt.Errorf("the guest did not stop: %w", err)
		}
	}
	if !d.Power.Active() {
		if err := d.sweepSeeds(ctx, false); err != nil {
			return err
		}
	}
	var stale leaseTimes
	if d.runs(spec) && d.Power != libvirt.Running {
		var err error
		if !d.Power.Active() && !d.Saved {
			if stale, err = d.leaseTimes(ctx, spec); err != nil {
				return err
			}
		}
		if err := d.on.Host.Run(ctx, d.Domain); err != nil {
			return fmt.Errorf("it is defined and %s, and does not start: %w\n\nFix the cause, and apply again", d.Power, err)
		}
		d.Power, await = libvirt.Running, true
	}
	// A wait that fails must not cost the guest a second restart.
	restarted := d.Marker
	restarted.Restart = false
	if err := d.mark(ctx, restarted); err != nil || !await || d.Power != libvirt.Running {
		return err
	}
	return d.awaitLeases(ctx, spec, stale)
}

func (d *Domain) shutDown(ctx context.Context, shutdownSeconds uint) error {
	return d.stop(ctx, shutdownSeconds, unwrittenTimeout)
}

// stop asks the guest to shut down, and cuts its power when the time is up.
func (d *Domain) stop(ctx context.Context, shutdownSeconds uint, ifUnwritten time.Duration) error {
	host, began := d.on.Host, time.Now()
	var asked time.Time
	return wait.Briskly(ctx, func() error {
		power, err := host.Power(ctx, d.Domain)
		if err != nil {
			return err
		}
		d.Power = power
		if !power.Active() {
			return nil
		}
		written, err := host.HasWritten(ctx, d.Domain)
		written = written || err != nil || blueprint.WritesUnseen(d.Definition)
		if waited := time.Since(began); waited.Seconds() >= float64(shutdownSeconds) || !written && waited >= ifUnwritten {
			if err := host.CutPower(ctx, d.Domain); err != nil {
				return err
			}
			d.Power, d.Forced = libvirt.ShutOff, written && shutdownSeconds > 0
			return nil
		}
		// Either call fails if the guest has just gone off, which the next reading shows.
		if power == libvirt.Paused || power == libvirt.Suspended {
			_ = host.Run(ctx, d.Domain)
		} else if time.Since(asked) >= askAgainAfter {
			asked, _ = time.Now(), host.AskToShutDown(ctx, d.Domain)
		}
		return wait.Againf("the guest is %s, and has been asked to shut down", power)
	})
}
