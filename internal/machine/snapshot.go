package machine

import (
	"context"
	"errors"
	"slices"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Snapshot returns the node as last seen.
func (m *Machine) Snapshot() plan.Snapshot {
	return plan.Snapshot{
		UUID: m.Node.UUID, Name: m.Name(), Node: m.Observe(), At: m.Node.ProvisionUpdatedAt, Instance: m.Node.InstanceUUID, Disks: m.disks(),
	}
}

// disks returns what steers the next install, and what steered the last.
func (m *Machine) disks() disks.Node {
	node := disks.Node{Hint: disks.HintOf(m.Node.Properties["root_device"])}
	mark, live := m.Deployment()
	// An install removes the keys that an earlier one has set, unless it sets them again.
	stays := func(key string) bool {
		return m.Node.InstanceInfo[key] != nil && (!live || !slices.Contains(mark.Keys, key))
	}
	if stays("root_device") {
		node.InstanceHint = disks.HintOf(m.Node.InstanceInfo["root_device"])
	}
	if stays("traits") {
		node.Traits = disks.Traits(m.Node.InstanceInfo["traits"])
	}
	switch {
	case !m.Node.ProvisionState.Deployed():
	case live && m.carriedOut(mark.Request) && mark.Request.Root != "":
		node.Installed.Hint = mark.Request.Root
	case live && mark.Hint != "":
		node.Installed = mark.Root
	default:
		node.Installed = disks.Root{Hint: disks.Install{InstanceInfo: m.Node.InstanceInfo}.Hint(node), Assumed: true}
	}
	return node
}

// TemplateSteps returns the steps of a trait's deploy template, as disks.Install takes them.
func TemplateSteps(ctx context.Context, client *ironic.Client, trait string) any {
	client, err := client.AtLeast("a deploy template")
	if err != nil {
		return nil // such a server has no templates
	}
	template, err := client.Get(ctx, ironic.DeployTemplates, trait)
	switch {
	case errors.Is(err, ironic.ErrNotFound):
		return nil
	case err != nil:
		return declared.Unknown{}
	}
	return template["steps"]
}

// install describes a deploy with these settings, with Ironic's present deploy templates.
func (m *Machine) install(ctx context.Context, instanceInfo declared.Object, steps []any) disks.Install {
	return disks.Install{InstanceInfo: instanceInfo, Steps: steps, Template: func(trait string) any { return TemplateSteps(ctx, m.client, trait) }}
}
