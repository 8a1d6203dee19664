package virt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// shared holds the attributes that all four resources have.
type shared struct {
	ID, Name, URI, HostURI types.String
	Timeouts               timeouts.Value
	lifecycle.Status
}

type attributes interface {
	GetAttribute(ctx context.Context, at path.Path, into any) diag.Diagnostics
}

func readShared(ctx context.Context, from attributes, diags *diag.Diagnostics) (s shared) {
	for name, into := range map[string]any{
		"id": &s.ID, "name": &s.Name, "uri": &s.URI, "host_uri": &s.HostURI, "timeouts": &s.Timeouts, "incomplete": &s.Incomplete, "claim_id": &s.ClaimID,
	} {
		diags.Append(from.GetAttribute(ctx, path.Root(name), into)...)
	}
	return s
}

func (s shared) token() string { return s.ClaimID.ValueString() }

func (s shared) ident() libvirt.Ident { return libvirt.NameOrUUID(s.ID.ValueString()) }

// unread reports whether an import has put nothing but the id into the state yet.
func (s shared) unread() bool { return s.Name.IsNull() }

func (s shared) label() string {
	return cmp.Or(strings.TrimSpace(s.Name.ValueString()), s.ID.ValueString(), "(name known after apply)")
}

// operation is a call that speaks to a hypervisor.
type operation struct {
	*lifecycle.Operation
	shared
	on       guest.Hypervisor
	resource *base
}

// finder reads a resource's object on a hypervisor, and returns its claim.
type finder func(ctx context.Context, on guest.Hypervisor) (marker.Claim, error)

func (b *base) begin(ctx context.Context, from attributes, diags *diag.Diagnostics, secrets ...string) *operation {
	s := readShared(ctx, from, diags)
	return &operation{Operation: lifecycle.Begin(ctx, diags, b.kind+" "+s.label(), secrets...), shared: s, resource: b}
}

func (b *base) hypervisor(uri string) (guest.Hypervisor, error) {
	if b.Backend == nil {
		return guest.Hypervisor{}, backend.ErrUnknownConfig
	}
	host, err := b.Libvirt(uri)
	return guest.Hypervisor{Host: host, Owner: b.Owner}, err
}

// connect starts the clock.
func (o *operation) connect(timeout lifecycle.Deadline, fallback time.Duration) (err error) {
	o.Limit(timeout, fallback)
	o.on, err = o.resource.hypervisor(cmp.Or(o.HostURI.ValueString(), o.URI.ValueString()))
	return err
}

// load connects and reads the object.
func (o *operation) load(timeout lifecycle.Deadline, fallback time.Duration, find finder) (marker.Claim, error) {
	if err := o.connect(timeout, fallback); err != nil {
		return marker.Claim{}, err
	}
	return find(o.Ctx, o.on)
}

// isThere reports whether another URI leads to the very same object.
func (s shared) isThere(ctx context.Context, on guest.Hypervisor, find finder) (bool, error) {
	claim, err := find(ctx, on)
	if _, unseen := errors.AsType[*guest.UnseenError](err); unseen {
		return false, nil
	}
	return err == nil && (s.token() == "" || claim.Token == s.token()), libvirt.IgnoreNotFound(err)
}

// refresh reads the object where it was made. A new URI of the provider's counts only if it leads to the same object.
func (o *operation) refresh(find finder) error {
	if err := o.connect(o.Timeouts.Read, lifecycle.ReadTimeout); err != nil {
		return err
	}
	moved := false
	if now, err := o.resource.hypervisor(o.URI.ValueString()); err == nil && now.Host != o.on.Host {
		there, err := o.isThere(o.Ctx, now, find)
		if err != nil {
			return err
		}
		// Until an apply follows its import, a volume has only its path, which another hypervisor may have too.
		moved = !there || o.Imported() && strings.HasPrefix(o.ID.ValueString(), "/")
		if !moved {
			o.on = now
		} else {
			o.Warnf(" stays on its hypervisor", "The provider's URI is now %s, but that hypervisor is not known to have this object. The provider still manages the object at %s. "+
				"To move the object, destroy it and create it again. If the old hypervisor is gone for good, run terraform state rm on the resource.", now.Host.URI(), o.on.Host.URI())
		}
	}
	claim, err := find(o.Ctx, o.on)
	switch {
	case err != nil && moved:
		return fmt.Errorf("at %s: %w", o.on.Host.URI(), err)
	case err != nil:
	case claim.Foreign(o.token()):
		o.Warnf(" has been taken over", "The object is someone else's now. "+
			"Either another workspace has claimed it, or someone has deleted it and created another with the same name. "+
			"Any change to the object from here fails, and a destroy leaves the object in place.\n\nGive each workspace its own owner_id. "+
			"If the object does belong here, run terraform state rm on the resource, and import the object.")
	case o.Incomplete.ValueBool():
		o.Warnf(" is not finished", "%s", lifecycle.Kept)
	}
	return err
}

// read ends a refresh that has found nothing to store, and reports whether it has not.
func (o *operation) read(err error, resp *resource.ReadResponse) (found bool) {
	identity.Set(o.Ctx, resp.Identity, o.ID.ValueString(), o.Diags)
	if errors.Is(err, libvirt.ErrNotFound) {
		lifecycle.Gone(o.Ctx, resp)
		return false
	}
	return !o.ReadFailed(err)
}

// mayDestroy reports whether a Delete goes on, with the claim and the error that load has returned. keep is nil for an object that no create resumes.
func (o *operation) mayDestroy(private lifecycle.Private, claim marker.Claim, err error, keep func(context.Context) error) bool {
	if errors.Is(err, libvirt.ErrNotFound) || o.Failed("cannot be read", err, "The resource stays in the state.") {
		return false
	}
	object := lifecycle.Object{Status: o.Status, Foreign: claim.Foreign(o.token()), KeepForResume: keep}
	if keep != nil {
		object.Identity = keepName(o.on, o.label())
	}
	intent, _ := lifecycle.IntentKey.Get(o.Ctx, private, o.Diags)
	return o.MayDestroy(intent, object)
}

func keepName(on guest.Hypervisor, name string) string { return on.Host.URI() + "|" + name }

// record is what an operation knows of its object.
type record struct {
	id    string
	claim marker.Claim
	// observed are the read-only attributes, and those chosen for want of a setting.
	observed declared.Object
	// drifted are the settings that differ from those in the plan or state.
	drifted declared.Object
}

// store saves a refresh.
func (o *operation) store(r record, state *tfsdk.State, id *tfsdk.ResourceIdentity) {
	given := maps.Clone(r.observed)
	maps.Copy(given, r.drifted)
	given["id"], given["host_uri"] = r.id, o.on.Host.URI()
	o.Diags.Append(values.Put(o.Ctx, state, given)...)
	identity.Set(o.Ctx, id, r.id, o.Diags)
}

// save stores what a Create or Update has done. After a success only what the plan left unknown is filled in.
func (o *operation) save(r record, from tftypes.Value, failed bool, state *tfsdk.State, id *tfsdk.ResourceIdentity) {
	planned := values.Attributes(from)
	if !failed {
		maps.DeleteFunc(r.observed, func(name string, _ any) bool { return !isUnknown(planned[name]) })
		maps.DeleteFunc(r.drifted, func(name string, _ any) bool { return !isUnknown(planned[name]) })
	}
	creates := o.ID.IsUnknown()
	r.observed["incomplete"] = failed && (creates || r.claim.Unfinished)
	// An update that fails must neither take over another create's token, nor record an import.
	if !failed || creates {
		r.observed["claim_id"] = r.claim.Token
	}
	state.Raw = from
	o.store(r, state, id)
	state.Raw, _ = tftypes.Transform(state.Raw, func(_ *tftypes.AttributePath, value tftypes.Value) (tftypes.Value, error) {
		if !value.IsKnown() {
			return tftypes.NewValue(value.Type(), nil), nil
		}
		return value, nil
	})
}

// beginUpdate acts on the plan, with the token that is in state.
func (b *base) beginUpdate(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse, secrets ...string) *operation {
	o := b.begin(ctx, req.Plan, &resp.Diagnostics, secrets...)
	o.Status = readShared(ctx, req.State, o.Diags).Status
	identity.Set(ctx, resp.Identity, o.ID.ValueString(), o.Diags)
	return o
}

// outcome is what the state of an update begins from: one that has failed has changed only what can be read back.
func outcome(req resource.UpdateRequest, failed bool) tftypes.Value {
	if failed {
		return req.State.Raw
	}
	return req.Plan.Raw
}
