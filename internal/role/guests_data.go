package role

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
)

// convergeData makes and grows the data disks. It deletes none: only erase does.
func (g guests) convergeData(ctx context.Context, m *Member, p *parts, task Task) (err error) {
	for i, size := range g.settings.DataGiB {
		if i == len(p.data) {
			p.data, p.mark.DataRuns = append(p.data, nil), append(p.mark.DataRuns, "")
		}
		spec := blueprint.Volume{Name: dataDiskName(m.Member, i), Pool: p.mark.Pool, SizeGiB: size}
		if disk := p.data[i]; disk == nil {
			err = g.createData(ctx, m, p, i, spec, task)
		} else if spec.Bytes() > disk.Bytes || disk.Marker.Unfinished {
			err = disk.Update(ctx, disk.Marker.Token, spec)
		}
		if err != nil {
			return fmt.Errorf("data disk %d: %w", i+1, err)
		}
	}
	return nil
}

func (g guests) createData(ctx context.Context, m *Member, p *parts, index int, spec blueprint.Volume, task Task) (err error) {
	if p.domain != nil && hasDisk(p.domain.Installed, spec.Name) {
		// The new file has the old one's path, so nothing else would stop the guest from writing on to the deleted one.
		if task.Work != rollout.Restart && m.Entered {
			return errors.New("the volume has gone since the plan was made. Make a new plan")
		}
		if err := p.domain.OweRestart(ctx); err != nil {
			return err
		}
	}
	earlier := p.mark.DataRuns[index]
	p.mark.DataRuns[index] = g.Claim.Run
	if err := g.write(ctx, m, p.on, &p.mark); err != nil {
		return err
	}
	if p.data[index], err = p.on.CreateVolume(ctx, spec); p.data[index] == nil && earlier != "" {
		// The member's own disk may come back in place of what has its name now.
		p.mark.DataRuns[index] = earlier
		err = errors.Join(err, g.write(ctx, m, p.on, &p.mark))
	}
	return err
}

func hasDisk(domain blueprint.Installed, name string) bool {
	return slices.ContainsFunc(domain.Domain.Disks, func(disk blueprint.Disk) bool { return path.Base(disk.Volume) == name })
}

// lostData says which of a member's data disks someone has deleted.
func (g *Guests) lostData(m *Member) (notices []impact.Notice) {
	facts := m.Machine.Guest
	for i := range min(len(g.DataGiB), len(facts.Data)) {
		if name := dataDiskName(m.Member, i); facts.Data[i].Path == "" && hasDisk(*facts.Domain, name) {
			notices = append(notices, impact.Notice{
				Summary: fmt.Sprintf("data disk %d of %s has gone", i+1, m.Key),
				Detail: "The volume " + name + " has been deleted or replaced outside Terraform. The apply gives the guest a blank disk.\n\n" +
					"If the guest is running, it still has the old disk open until it restarts: copy off what you need first.",
			})
		}
	}
	return notices
}

// dataDisks counts up to the last one that exists. One whose create has failed is no reason to keep its entry.
func (f *GuestFacts) dataDisks() int {
	count := len(f.Data)
	for count > 0 && f.Data[count-1].Path == "" {
		count--
	}
	return count
}
