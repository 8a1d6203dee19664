package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// ErrNoNode is wrapped by an allocation that Ironic could not serve.
var ErrNoNode = errors.New("Ironic found no node for it") //nolint:staticcheck // a name

// Allocate reserves a node, or takes over the allocation of this name that an
// unfinished create left. It returns a record whenever one may exist.
func Allocate(ctx context.Context, client *ironic.Client, owner *Owner, fields declared.Object) (ironic.Record, error) {
	name, _ := fields["name"].(string)
	claim, first := owner.Claim("allocation", name)
	// Only a name finds it again, and only a server that patches allocations can mark one as finished.
	patcher, unsupported := client.AtLeast("changing an allocation")
	if name == "" || unsupported != nil {
		return allocate(ctx, client, uuid.NewString(), fields)
	}

	var allocation ironic.Record
	var err error
	if first {
		if allocation, err = resumeAllocation(ctx, client, owner, fields); err != nil {
			return nil, err
		}
	}
	if allocation == nil {
		extra := declared.Object{marker.ClaimKey: marker.Encode(claim)}
		maps.Copy(extra, ironic.Record(fields).Object("extra"))
		fields["extra"] = extra
		if allocation, err = allocate(ctx, client, uuid.NewString(), fields); err != nil {
			return allocation, err
		}
	}
	claim.Unfinished = false
	return allocation, ironic.Retry(ctx, func() error {
		return patcher.Patch(ctx, ironic.Allocations, allocation.Text("uuid"), marker.Write(nil, marker.ClaimKey, claim))
	})
}

// resumeAllocation returns nil if a new allocation has to be made.
func resumeAllocation(ctx context.Context, client *ironic.Client, owner *Owner, fields declared.Object) (ironic.Record, error) {
	found, err := client.Get(ctx, ironic.Allocations, fields["name"].(string))
	if errors.Is(err, ironic.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	markers, err := marker.Read(found.Object("extra"))
	if err != nil || markers.Claim == nil {
		return nil, err
	}
	if !owner.MayResume(*markers.Claim) {
		if found.Text("node_uuid") == "" {
			return nil, nil
		}
		m, err := Load(ctx, client, found.Text("node_uuid"))
		if err != nil || !m.killedWhileDeploying(owner, *markers.Claim) {
			return nil, err
		}
	}
	found, err = awaitAllocation(ctx, client, found)
	if errors.Is(err, ErrNoNode) {
		return nil, nil
	}
	return found, err
}

func allocate(ctx context.Context, client *ironic.Client, id string, fields declared.Object) (ironic.Record, error) {
	allocation, mayExist, err := client.Create(ctx, ironic.Allocations, id, fields)
	switch {
	case err == nil:
		return awaitAllocation(ctx, client, allocation)
	case mayExist:
		return ironic.Record{"uuid": id}, err
	}
	return nil, err
}

// awaitAllocation deletes an allocation that has failed: Ironic never tries one again.
func awaitAllocation(ctx context.Context, client *ironic.Client, allocation ironic.Record) (ironic.Record, error) {
	id := allocation.Text("uuid")
	err := ironic.Retry(ctx, func() error {
		now, err := client.Get(ctx, ironic.Allocations, id)
		if err != nil {
			return err
		}
		allocation = now
		if now.Text("state") == "allocating" {
			return wait.Againf("Ironic is still looking for a node")
		}
		return nil
	})
	if err != nil || allocation.Text("state") == "active" {
		return allocation, err
	}
	failure := fmt.Errorf("%w: %s", ErrNoNode, allocation.Text("last_error"))
	if ironic.Retry(ctx, func() error { return client.Delete(ctx, ironic.Allocations, id) }) != nil {
		return allocation, failure
	}
	return nil, failure
}
