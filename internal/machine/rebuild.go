package machine

import (
	"context"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// RebuildReach says which disks Rebuild would reach. plannedHint is set if the node is about to get another hint.
func (m *Machine) RebuildReach(ctx context.Context, plannedHint disks.Hint) disks.Reach {
	install := m.install(ctx, m.Node.InstanceInfo, nil)
	install.NodeHint = plannedHint
	return install.Reach(m.disks(), true)
}

// Rebuild installs the image and config drive that Ironic holds for the node again.
func (m *Machine) Rebuild(ctx context.Context, mayErase bool) error {
	err := m.perform(ctx, ironic.Transition{Target: provision.VerbRebuild}, func() result {
		if erasures := m.RebuildReach(ctx, "").Erasures; len(erasures) > 0 && !mayErase {
			return ended(m.failure(strings.Join(erasures, "\n\n")+"\n\nNothing was done to it. "+
				"If you have checked that the other disks are safe, or you can afford to lose their data, set allow_erase = true on the action.",
				"a rebuild may erase more than its root disk"))
		}
		return m.restoreChecksums(ctx)
	})
	if err != nil {
		return err
	}
	return m.explain(m.loop(ctx, func() result {
		mark, live := m.Deployment()
		if !live || mark.Request != nil {
			return done
		}
		mark.Root = disks.Root{Hint: m.install(ctx, m.Node.InstanceInfo, nil).Hint(m.disks())}
		return m.patch(ctx, marker.Write(m.Node.Extra, marker.DeploymentKey, mark))
	}))
}

// restoreChecksums puts back what the deploy sent, where Ironic has replaced it with the checksum of its own raw copy.
func (m *Machine) restoreChecksums(ctx context.Context) result {
	if !disks.Converted(m.Node.InstanceInfo) {
		return done
	}
	mark, live := m.Deployment()
	if !live || len(mark.Checksums) == 0 {
		return ended(m.failure("Nothing was done to it. Reinstall the machine through its ironic_deployment, by changing a setting such as metadata. "+
			"Or set image_checksum in its instance_info again, and remove image_os_hash_algo, image_os_hash_value and image_disk_format.",
			"Ironic has replaced the image's checksum with that of its own raw copy, so a rebuild could fail and leave the machine off"))
	}
	var ops []declared.Op
	for _, key := range disks.ChecksumKeys {
		if sent := mark.Checksums[key]; sent != nil {
			ops = append(ops, declared.Set("/instance_info/"+key, sent))
		} else if _, present := m.Node.InstanceInfo[key]; present {
			ops = append(ops, declared.Remove("/instance_info/"+key))
		}
	}
	return m.patch(ctx, ops)
}
