package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// guests are libvirt's: a domain on an overlay of its own. A member's marker is a note on its hypervisor.
type guests struct {
	*Role
	settings *Guests
}

const memberNote = "member"

func (g guests) hypervisor(uri string) (guest.Hypervisor, error) {
	host, err := g.Libvirt(uri)
	return guest.Hypervisor{Host: host, Owner: g.Owner}, err
}

func (guests) connect(context.Context) error { return nil }

func (g guests) discover(ctx context.Context, known Members) (found []*Member, unseen map[string]error, _ error) {
	placed := map[string][]string{}
	for name, m := range known {
		placed[g.Place(m)] = append(placed[g.Place(m)], name)
	}
	delete(placed, Unknown)
	unseen = map[string]error{}
	var mu sync.Mutex
	Together(slices.Collect(maps.Keys(placed)), func(uri string) {
		members, err := g.discoverAt(ctx, uri)
		mu.Lock()
		defer mu.Unlock()
		found = append(found, members...)
		if err != nil {
			for _, name := range placed[uri] {
				unseen[name] = err
			}
		}
	})
	return found, unseen, nil
}

// discoverAt returns those that it could read, even with an error.
func (g guests) discoverAt(ctx context.Context, uri string) (found []*Member, _ error) {
	on, err := g.hypervisor(uri)
	if err != nil {
		return nil, err
	}
	notes, err := on.Host.Notes(ctx, memberNote)
	for _, note := range notes {
		mark, readErr := marker.Parse[marker.Guest](note)
		if readErr == nil && g.found(mark.Member, Machine{}) != nil {
			var p parts
			p, readErr = g.read(ctx, on, mark)
			if readErr == nil {
				found = append(found, g.found(mark.Member, p.describe()))
			}
		}
		err = cmp.Or(err, readErr)
	}
	return found, err
}

// parts is what exists of a member.
type parts struct {
	on     guest.Hypervisor
	mark   marker.Guest
	disk   *guest.Volume
	domain *guest.Domain
	// data has nil for a data disk that has gone.
	data []*guest.Volume
	// baseName is GuestFacts.BaseName.
	baseName string
}

// read leaves out what only has the member's name.
func (g guests) read(ctx context.Context, on guest.Hypervisor, mark marker.Guest) (p parts, _ error) {
	p.on, p.mark = on, mark
	if mark.VolumeRun != "" {
		disk, err := on.Volume(ctx, mark.Pool, diskName(mark.Member))
		if libvirt.IgnoreNotFound(err) != nil {
			return p, err
		}
		if err == nil && disk.Marker.Run == mark.VolumeRun {
			p.disk = disk
		}
	}
	p.data = make([]*guest.Volume, len(mark.DataRuns))
	for i, run := range mark.DataRuns {
		disk, err := on.Volume(ctx, mark.Pool, dataDiskName(mark.Member, i))
		if libvirt.IgnoreNotFound(err) != nil {
			return p, err
		}
		if err == nil && run != "" && disk.Marker.Run == run {
			p.data[i] = disk
		}
	}
	if p.disk != nil && path.IsAbs(mark.Base) {
		base, err := on.Host.VolumeAt(ctx, p.disk.Base)
		if libvirt.IgnoreNotFound(err) != nil {
			return p, err
		} else if err == nil {
			p.baseName = base.Pool + "/" + base.Name
		}
	}
	domain, err := on.Domain(ctx, libvirt.Ident{Name: domainName(mark.Member)})
	if err == nil && mark.DomainRun != "" && domain.Marker.Run == mark.DomainRun {
		p.domain = domain
	}
	return p, libvirt.IgnoreNotFound(err)
}

func (p parts) describe() Machine {
	facts := &GuestFacts{URI: p.on.Host.URI(), Marker: p.mark, BaseName: p.baseName}
	facts.Marker.Member = marker.Member{}
	m := Machine{State: Down, Guest: facts}
	switch d := p.domain; {
	case p.disk == nil && (d != nil || p.mark.Entered || len(p.data) > 0):
		m.State = Emptied
	case d != nil && d.Power == libvirt.Running && !d.Marker.Unfinished:
		m.State = Running
	}
	if p.disk != nil {
		facts.Disk, facts.DiskBase, facts.DiskBytes = p.disk.Path, p.disk.Base, p.disk.Bytes
	}
	facts.Data = make([]DataDisk, len(p.data))
	for i, disk := range p.data {
		if disk != nil {
			facts.Data[i] = DataDisk{disk.Path, disk.Bytes}
		}
	}
	if d := p.domain; d != nil {
		facts.Domain, facts.Restart = &d.Installed, d.Marker.Restart
		facts.Hidden, facts.NoDHCP = d.FirstNetwork.Hides(), d.FirstNetwork.Name != "" && !d.FirstNetwork.DHCP
		m.ID, m.Address = d.Definition.UUID, d.FirstAddress
	}
	m.Address = cmp.Or(p.mark.Address, m.Address)
	return m
}

// open reads a member's parts, if they are still this resource's.
func (g guests) open(ctx context.Context, m *Member) (parts, error) {
	on, mark, err := g.marker(ctx, m)
	if err == nil && !g.owns(m, mark.Member) {
		err = errTakenOver
	}
	if err != nil {
		return parts{}, err
	}
	return g.read(ctx, on, mark)
}

func (g guests) marker(ctx context.Context, m *Member) (on guest.Hypervisor, mark marker.Guest, err error) {
	if on, err = g.hypervisor(g.Place(m)); err != nil {
		return on, mark, err
	}
	text, err := on.Host.Note(ctx, memberNote, domainName(m.Member))
	if err != nil {
		return on, mark, unreachableError{err}
	}
	mark, err = marker.Parse[marker.Guest](text)
	return on, mark, err
}

func (g guests) write(ctx context.Context, m *Member, on guest.Hypervisor, mark *marker.Guest) error {
	mark.Member = m.Member
	mark.Claim = g.Claim
	err := on.Host.SetNote(ctx, memberNote, domainName(m.Member), marker.Text(*mark))
	if err == nil {
		m.Claim = g.Claim
	}
	return err
}

func (g guests) writeMarker(ctx context.Context, m *Member) error {
	on, mark, err := g.marker(ctx, m)
	if err == nil && !g.owns(m, mark.Member) {
		err = errTakenOver
	}
	if err != nil {
		return err
	}
	return g.write(ctx, m, on, &mark)
}

func (g guests) admit(ctx context.Context, m *Member, _ Task) error {
	if _, mark, err := g.marker(ctx, m); err == nil && !g.owns(m, mark.Member) {
		return errTakenOver
	}
	return nil
}

// preflight keeps a member from losing its disk for one that cannot be made.
func (g guests) preflight(ctx context.Context, members Members, tasks Tasks) error {
	for _, m := range members.Sorted() {
		if tasks[m.Name].Work != rollout.Replace {
			continue
		}
		blank, oldDisk := *m, ""
		blank.Machine.Guest, blank.Origin, blank.Address = &GuestFacts{}, "", ""
		if m.Machine.Guest != nil {
			oldDisk = m.Machine.Guest.Disk
		}
		on, err := g.hypervisor(g.Wanted[m.Name].URI)
		if err == nil {
			err = on.CheckVolume(ctx, g.settings.disk(&blank), oldDisk)
		}
		if err == nil {
			domain := g.settings.domain(g.Spec, &blank)
			domain.Disks = nil // they do not exist yet
			err = on.CheckDomain(ctx, domain, m.Machine.ID)
		}
		if err == nil {
			_, err = g.firstNetwork(ctx, on, &blank)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be replaced, so nothing was changed. A new guest on base_volume %s cannot be made: %w", m.Key, g.settings.base(), err)
		}
	}
	return nil
}

// begin returns the marker of a new member, unless its name is taken.
func (g guests) begin(ctx context.Context, m *Member) (parts, error) {
	on, mark, err := g.marker(ctx, m)
	switch {
	case err != nil:
		return parts{}, err
	case g.owns(m, mark.Member), g.found(mark.Member, Machine{}) != nil && g.Owner.MayResume(mark.Claim):
		// Its hypervisor was out of reach when the role looked for it.
		m.Member = mark.Member
		return g.read(ctx, on, mark)
	case mark.Name != "":
		return parts{}, fmt.Errorf("the domain %s is a member of the role %s/%s in another Terraform state. Choose another name, or run: terraform import <address> %[2]s/%[3]s",
			domainName(m.Member), mark.Cluster, mark.Role)
	}
	m.Address = staticAddress(g.Wanted[m.Name])
	keys, err := g.ownKeys(ctx, on, m)
	return parts{on: on, mark: marker.Guest{URI: g.Wanted[m.Name].URI, Keys: keys}}, err
}

func (g guests) provision(ctx context.Context, m *Member, task Task) error {
	open := g.open
	if !m.Machine.Held() {
		open = g.begin
	}
	p, err := open(ctx, m)
	if err != nil {
		return err
	}
	err = g.converge(ctx, m, &p, task)
	if before := m.Machine; p.mark.Name != "" {
		m.Machine = p.describe()
		m.Machine.remember(before)
	}
	return err
}

func (g guests) converge(ctx context.Context, m *Member, p *parts, task Task) (err error) {
	if p.disk == nil && m.Entered {
		return errors.New("the guest's disk has gone since the plan was made. Make a new plan")
	}
	if takesNewAddress(m, p.describe().Guest.Domain) {
		m.Address = staticAddress(g.Wanted[m.Name])
		p.mark.Address = m.Address
	}
	network, err := g.firstNetwork(ctx, p.on, m)
	if err != nil {
		return err
	}
	if p.disk == nil {
		p.mark.Ignition = g.settings.ignitionDigest(g.Wanted[m.Name])
		p.mark.Pool, p.mark.Base, p.mark.VolumeRun, m.Installed = g.settings.Pool, g.settings.base(), g.Claim.Run, true
		err = g.write(ctx, m, p.on, &p.mark)
		if err == nil {
			p.disk, err = p.on.CreateVolume(ctx, g.settings.disk(m))
		}
	} else if disk := g.settings.disk(m); disk.Bytes() > p.disk.Bytes || p.disk.Marker.Unfinished {
		err = p.disk.Update(ctx, p.disk.Marker.Token, disk)
	}
	if err == nil {
		err = g.convergeData(ctx, m, p, task)
	}
	if err != nil {
		return err
	}
	sized := *m
	sized.Machine = p.describe()
	sized.Machine.Guest.NoDHCP = !network.DHCP
	spec := g.settings.domain(g.Spec, &sized)
	if p.domain != nil {
		var permit impact.Impact
		if task.Work == rollout.Restart || !m.Entered {
			permit.Harm = impact.Restarts
		}
		return p.domain.Update(ctx, p.domain.Marker.Token, spec, permit, true)
	}
	p.mark.DomainRun = g.Claim.Run
	err = g.write(ctx, m, p.on, &p.mark)
	if err == nil {
		p.domain, err = p.on.CreateDomain(ctx, spec)
	}
	// A new domain is a new instance to cloud-init, which makes new host keys on the old disk.
	// The old key stays pinned until the domain exists: another machine may have the address by now.
	m.Installed = m.Installed || p.domain != nil
	return err
}

func (g guests) reboot(ctx context.Context, m *Member) error {
	p, err := g.open(ctx, m)
	switch {
	case err != nil:
		return err
	case p.domain == nil:
		return errors.New("the member's domain has gone since the plan was made. Make a new plan")
	}
	return p.domain.Restart(ctx, g.settings.domain(g.Spec, m))
}

func (g guests) erase(ctx context.Context, m *Member, permit impact.Impact) error {
	if !permit.Harm.Any(impact.Deletes) {
		return errors.New("the plan did not warn that the guest's disk would be deleted, so the disk was kept. Make a new plan")
	}
	p, err := g.open(ctx, m)
	if errors.Is(err, errTakenOver) {
		return nil
	}
	if err == nil && p.domain != nil {
		err = p.domain.Remove(ctx, 0) // its disk goes next, so there is nothing to shut down for
	}
	// The root disk goes first: a member that has lost it is replaced, and one that had lost only its data would be started again.
	for _, disk := range append([]*guest.Volume{p.disk}, p.data...) {
		if err == nil && disk != nil {
			err = disk.Remove(ctx, permit)
		}
	}
	if err != nil {
		return err
	}
	return p.on.Host.EraseNote(ctx, memberNote, domainName(m.Member))
}
