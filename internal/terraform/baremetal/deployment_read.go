package baremetal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/download"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type deploymentSnapshot struct {
	snapshot
	// Installed is the digest of what the node runs, or is being given. Marked is
	// that digest as the marker has it, which misses a rebuild by someone else.
	Installed string `json:"installed,omitempty"`
	Marked    string `json:"marked,omitempty"`
	// Interrupted is set while the marker shows a deploy that no apply saw end.
	Interrupted bool `json:"interrupted,omitempty"`
	// Edited is set when someone has changed Ironic's record, and not the machine.
	Edited bool   `json:"edited,omitempty"`
	Last   finish `json:"last"`
}

// finish is the node at the end of the last apply that succeeded.
type finish struct {
	Digest string `json:"digest,omitempty"`
	At     string `json:"at,omitempty"`
	// Shown is Ironic's copy of the declared instance_info. A deploy rewrites some
	// of it (a checksum, a redirected URL), and only a change after that is drift.
	Shown declared.Object `json:"shown,omitempty"`
	// OtherImage is the image_source of an imported machine, if that is not the configured one.
	OtherImage any `json:"other_image,omitempty"`
	// Upgraded is the digest of an earlier provider's state, before Ironic's capabilities were added to it.
	Upgraded string `json:"upgraded,omitempty"`
}

const deploymentKey lifecycle.Key[deploymentSnapshot] = "deployment"

func (r *deploymentResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := values.Decode[deploymentModel](ctx, req.State.Schema, req.State.Raw, diags)
	before, _ := deploymentKey.Get(ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	op := newOperation(ctx, diags, "Node "+state.ID.ValueString(), state.secrets(ctx))
	op.redacted = state.LastError.ValueString()
	defer op.Close()
	defer func() { identity.Set(ctx, resp.Identity, state.ID.ValueString(), diags) }()
	m, err := op.recall(r.Backend, state.Timeouts.Read, state.ID.ValueString())
	if err == nil && m.Node.Listed && state.goneFrom(m, r.Owner) {
		m, err = op.read(r.Backend, op.client.Node, m.Node.UUID)
	}
	if errors.Is(err, ironic.ErrNotFound) {
		lifecycle.Gone(ctx, resp)
		return
	}
	if op.ReadFailed(err) || state.NodeUUID.IsNull() && op.Failed("cannot be imported", state.importFrom(ctx, m)) {
		return
	}

	if state.goneFrom(m, r.Owner) {
		lifecycle.Gone(ctx, resp)
		return
	}
	instance := state.instance(m, r.Owner)
	if state.Incomplete.ValueBool() {
		warnings{diags, m.Name()}.add(": its deployment is not finished", "The node is in %q. %s", m.Node.ProvisionState, lifecycle.Kept)
	}
	if state.unread() {
		before.Last = state.completeUpgrade(ctx, m.Node)
	}
	if op.ReadFailed(state.refreshVIFs(op.Ctx, m)) {
		return
	}
	state.observe(op, instance)
	seen := snapshotOf(instance, before.Last)
	if seen.Disks.Installed.Assumed && before.Disks.Installed.Hint != "" && before.Instance == seen.Instance {
		seen.Disks.Installed.Hint = before.Disks.Installed.Hint // the earliest hint seen is the likeliest
	}
	if seen.Installed == seen.Last.Digest && !seen.Interrupted && m.Node.ProvisionState.Running() {
		switch changed := state.refreshInstanceInfo(ctx, m.InstanceInfo(), seen.Last.Shown); {
		case !changed:
			seen.Last.At = seen.At // a rescue, say: it must not make a later edit look like a rebuild
		case seen.At == seen.Last.At:
			seen.Edited = true
		default:
			seen.Installed = state.digest(ctx, m.Node.UUID)
		}
	}
	deploymentKey.Set(ctx, resp.Private, seen, diags)
	resp.State.Raw = values.Encode(ctx, resp.State.Schema, state, diags)
}

// refreshVIFs takes those out of the state that someone has detached, so that the plan attaches them again.
func (d *deploymentModel) refreshVIFs(ctx context.Context, m *machine.Machine) error {
	if len(d.VIFs.Elements()) == 0 || !m.Node.ProvisionState.Running() {
		return nil
	}
	attached, err := m.AttachedVIFs(ctx)
	if err == nil {
		kept := slices.DeleteFunc(d.VIFs.Elements(), func(vif attr.Value) bool { return !slices.Contains(attached, attribute.ReadVIF(vif).ID) })
		d.VIFs = types.ListValueMust(d.VIFs.ElementType(ctx), kept)
	}
	return err
}

func (d *deploymentModel) goneFrom(m *machine.Machine, owner *machine.Owner) bool {
	undeployed := m.Node.ProvisionState.Idle() && m.Node.InstanceUUID == "" && !d.Incomplete.ValueBool()
	return m.Node.ProvisionState.Known() && (!d.instance(m, owner).Held() || undeployed)
}

func snapshotOf(instance *machine.Instance, last finish) deploymentSnapshot {
	seen := deploymentSnapshot{snapshot: instance.Snapshot(), Last: last}
	seen.Foreign = !instance.Held()
	seen.Marked, seen.Interrupted = instance.Installed(), instance.Interrupted()
	seen.Installed = seen.Marked
	if _, marked := instance.Deployment(); !marked {
		seen.Installed, seen.Node.WasActive = last.Digest, true
	}
	return seen
}

// refreshInstanceInfo reports whether Ironic's copy has changed since the last apply.
func (d *deploymentModel) refreshInstanceInfo(ctx context.Context, live, shown declared.Object) (changed bool) {
	want := d.info(ctx)
	live = maps.Clone(live)
	for key, value := range shown {
		if !declared.Matches(live[key], value) {
			changed = true
		} else if _, wanted := want[key]; wanted && live != nil {
			live[key] = want[key]
		}
	}
	if now, drifted := declared.Observe(live, want); drifted {
		d.InstanceInfo = values.Dynamic(ctx, now)
	}
	return changed
}

func (d *deploymentModel) finishOf(ctx context.Context, node *ironic.Node, digest string) finish {
	last := finish{Digest: digest, At: node.ProvisionUpdatedAt, Shown: declared.Object{}}
	for key := range d.info(ctx) {
		last.Shown[key] = node.InstanceInfo[key]
	}
	return last
}

func (d *deploymentModel) importFrom(ctx context.Context, m *machine.Machine) error {
	if !m.Node.ProvisionState.Deployed() {
		return fmt.Errorf("it is in %q, and holds no instance to import. Check the node's name, or import only its ironic_node", m.Node.ProvisionState)
	}
	info := declared.Readable(m.Node.InstanceInfo)
	derived := disks.Derived(m.Node.InstanceInfo)
	maps.DeleteFunc(info, func(key string, value any) bool {
		return value == nil || key == "traits" || slices.Contains(derived, key)
	})
	if len(info) > 0 {
		d.InstanceInfo = values.Dynamic(ctx, info)
	}
	d.NodeUUID, d.InstanceUUID = types.StringValue(m.Node.UUID), values.Text(m.Node.InstanceUUID)
	d.deploymentPolicy = defaultDeploymentPolicy(d.Timeouts)
	d.Status = lifecycle.NewStatus("", false)
	return nil
}

func defaultDeploymentPolicy(none timeouts.Value) deploymentPolicy {
	return deploymentPolicy{
		MaxAttempts: types.Int64Value(DefaultAttempts), RetryVia: types.StringValue("redeploy"),
		OnFailure: types.StringValue("keep"), OnChange: types.StringValue("rebuild"), Adopt: types.BoolValue(false), Timeouts: none,
	}
}

// namesAnother reports whether image_source is surely not the one that Ironic shows.
func (i installation) namesAnother(ctx context.Context, shown any) bool {
	want, isText := i.info(ctx)["image_source"].(string)
	return isText && shown != nil && !declared.Matches(shown, want)
}

var hexDigest = regexp.MustCompile(`^(?i)[0-9a-f]{32,128}$`)

// installsAnother is namesAnother for an imported machine. Ironic stores the URL that image_source has redirected it to.
func (i installation) installsAnother(ctx context.Context, shown declared.Object) bool {
	if !i.namesAnother(ctx, shown["image_source"]) {
		return false
	}
	want := ironic.Record(i.info(ctx))
	for _, key := range []string{"image_checksum", "image_os_hash_value"} {
		if sum := want.Text(key); hexDigest.MatchString(sum) && strings.EqualFold(sum, ironic.Record(shown).Text(key)) {
			return false
		}
	}
	return !download.LeadsTo(ctx, want.Text("image_source"), ironic.Record(shown).Text("image_source"))
}
