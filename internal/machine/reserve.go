package machine

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// reserve returns the patch that stores mark and sets instance_uuid, which
// keeps allocations and other deployers off the node.
func (i *Instance) reserve(mark marker.Deployment) []declared.Op {
	var ops []declared.Op
	mark.Instance = i.Node.InstanceUUID
	if mark.Instance == "" {
		mark.Instance = uuid.NewString()
		ops = append(ops, declared.Set("/instance_uuid", mark.Instance))
	}
	return append(ops, marker.Write(i.Node.Extra, marker.DeploymentKey, mark)...)
}

// A lessee may not set instance_uuid. Ironic sets it for an allocation, and deletes that with the undeploy.

func (m *Machine) needsAllocation() bool { return m.Node.Redacted && m.Node.InstanceUUID == "" }

// holdsOwnAllocation reports whether the node's allocation only stands in for instance_uuid.
func (m *Machine) holdsOwnAllocation() bool {
	mark, live := m.Deployment()
	return live && mark.Allocated && m.Node.AllocationUUID != "" && m.Node.AllocationUUID == mark.Instance
}

// reserveByAllocation comes before reserve. The marker names the allocation first, so that a kill leaves none that is nobody's.
func (i *Instance) reserveByAllocation(ctx context.Context, mark marker.Deployment) result {
	switch {
	case !i.needsAllocation():
		return done
	case i.Node.ResourceClass == "" || i.Node.ProvisionState != provision.Available:
		return ended(i.failure("Nothing was done to it. Ask the node's owner to make the node available, and to give it a resource_class.",
			"a lessee can reserve a node only with an allocation, and for that the node must be available and have a resource_class"))
	case !mark.Allocated || mark.Instance == "":
		mark.Allocated, mark.Instance = true, uuid.NewString()
	}
	if next := i.patch(ctx, marker.Write(i.Node.Extra, marker.DeploymentKey, mark)); !next.isDone() {
		return next
	}
	err := i.allocate(ctx, mark.Instance, declared.Object{"resource_class": i.Node.ResourceClass, "candidate_nodes": []string{i.Node.UUID}})
	if errors.Is(err, ErrNoNode) {
		i.Token = "" // someone else was quicker
	}
	if err == nil {
		err = i.reload(ctx)
	}
	if err != nil || i.Node.InstanceUUID != mark.Instance {
		return afterWrite(err)
	}
	// Another create may have written its own marker meanwhile, and lost the node.
	return afterWrite(i.patch(ctx, marker.Write(i.Node.Extra, marker.DeploymentKey, mark)).err)
}

// backfill reserves an imported instance that has no instance_uuid.
func (i *Instance) backfill(ctx context.Context) result {
	id := uuid.NewString()
	err := i.allocate(ctx, id, declared.Object{"node": i.Node.UUID})
	if err == nil {
		i.UUID, i.mark.Allocated = id, true
	}
	return afterWrite(err)
}

func (i *Instance) allocate(ctx context.Context, id string, fields declared.Object) error {
	fields["extra"] = declared.Object{marker.ClaimKey: marker.Encode(marker.Claim{Token: i.Token, Owner: i.owner.id})}
	_, err := allocate(ctx, i.client, id, fields)
	if ironic.IsDuplicate(err) {
		_, err = awaitAllocation(ctx, i.client, ironic.Record{"uuid": id})
	}
	return err
}
