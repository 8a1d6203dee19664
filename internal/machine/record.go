package machine

import (
	"context"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Recording is an update that installs nothing.
type Recording struct {
	// Planned is the digest that the plan saw in the marker, and Digest the one to store.
	Planned, Digest string
	InstanceInfo    declared.Object
	HasConfigDrive  bool
	// Restore puts InstanceInfo back into Ironic's record.
	Restore bool
}

// Record notes what the node runs. It fails if the marker no longer shows what the plan saw.
func (i *Instance) Record(ctx context.Context, r Recording) error {
	unmarked := i.Token == ""
	keys := declared.Keys(r.InstanceInfo)
	if r.HasConfigDrive {
		keys = append(keys, "configdrive")
	}
	return i.explain(i.loop(ctx, func() result {
		if _, err := i.observe(); err != nil {
			return ended(err)
		}
		installed := i.Installed()
		if !unmarked && (!i.Node.ProvisionState.Running() || installed != r.Planned && installed != r.Digest) {
			return ended(i.changedSincePlan("no longer runs what the plan saw"))
		}
		var ops []declared.Op
		if r.Restore {
			previous := declared.FromKeys(i.mark.Keys)
			delete(previous, "configdrive")
			var err error
			if ops, err = declared.Patch("instance_info", i.Node.InstanceInfo, previous, r.InstanceInfo); err != nil {
				return ended(err)
			}
		}
		i.mark.Keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(i.mark.Keys, keys))))
		next := i.finish(ctx, r.Digest, ops)
		r.Restore = r.Restore && next.again != wrote
		return next
	}))
}
