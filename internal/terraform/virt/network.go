package virt

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type networkResource struct{ base }

type networkSnapshot struct {
	HostURI string `json:"host_uri"`
	// Live has no entries.
	Live blueprint.Network `json:"live"`
}

const networkKey lifecycle.Key[networkSnapshot] = "network"

func findNetwork(s shared, into **guest.Network) finder {
	return func(ctx context.Context, on guest.Hypervisor) (claim marker.Claim, err error) {
		if *into, err = on.Network(ctx, s.ident()); err != nil {
			return claim, err
		}
		return (*into).Marker.Claim, nil
	}
}

func recordNetwork(op *operation, network *guest.Network, stated blueprint.Network, private lifecycle.Private) record {
	all, gateway := network.Settings()
	networkKey.Set(op.Ctx, private, networkSnapshot{op.on.Host.URI(), blueprint.Network{}.Declared(all)}, op.Diags)
	live, readable := stated.Declared(all), []string{"name", "mode", "cidr", "domain", "bridge", "reservations", "dns_entries"}
	if stated.MTU != 0 {
		readable = append(readable, "mtu")
	}
	if stated.DHCPRange != (blueprint.Range{}) && live.DHCP {
		readable = append(readable, "dhcp_range")
	}
	if stated.BootFile != "" {
		readable = append(readable, "boot_file")
	}
	if stated.IPv6CIDR != "" {
		readable = append(readable, "ipv6_cidr")
	}
	if len(stated.Forwarders) > 0 {
		readable = append(readable, "dns_forwarders")
	}
	observed := declared.Object{"active": network.Active, "autostart": live.Autostart, "gateway": textOrNull(gateway)}
	if live.CIDR != "" || op.unread() {
		observed["dhcp"] = live.DHCP || live.CIDR == ""
	}
	return record{network.Definition.UUID, network.Marker.Claim, observed, drift(stated, live, readable...)}
}

func (r *networkResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := r.plan(ctx, req, resp)
	defer p.end()
	seen, wasSeen := networkKey.Get(ctx, req.Private, p.Diags)
	spec := decode[blueprint.Network](req.Plan.Raw)
	gateway := spec.Gateway()
	switch {
	case p.destroys():
		return
	case p.creates():
		p.create(wasSeen)
		if wasSeen {
			p.run().replaced.Store(objectKey{r.kind, seen.HostURI, seen.Live.Name}, successor{})
		}
	default:
		edit := p.edit(findNetwork(p.prior, new(*guest.Network)))
		if p.replace(edit.Replaces(declared.Keys(drift(seen.Live, spec, "name")), "name")) {
			return
		}
		p.planNetworkUpdate(edit, spec.Keeping(decode[blueprint.Network](req.State.Raw), seen.Live), seen.Live)
		if spec.CIDR == seen.Live.CIDR {
			gateway, _ = p.state["gateway"].(string)
		}
	}
	planned := &plannedNetwork{spec, gateway}
	if isUnknown(p.config["cidr"]) || isUnknown(p.config["dhcp"]) {
		planned = nil
	}
	p.run().networks.Store(objectKey{r.kind, p.hostURI, spec.Name}, planned)
}

// plannedNetwork is nil while its subnet is not known.
type plannedNetwork struct {
	blueprint.Network
	gateway string
}

func (p *planner) planNetworkUpdate(edit plan.Edit, spec, live blueprint.Network) {
	if !isUnknown(p.config["mode"]) && (spec.Mode == blueprint.Bridged) == (live.Mode == blueprint.Bridged) {
		p.keep("bridge")
	}
	restarts := edit.Changed(spec.Restarts(live), "mode", "cidr", "domain", "bridge", "mtu", "dhcp", "dhcp_range", "boot_file", "ipv6_cidr", "dns_forwarders")
	if len(restarts) > 0 && p.state["active"] == true {
		p.Warn("this plan restarts it", errors.New(edit.Because(restarts)),
			"A restart would cut off the network's guests, so the apply fails if a guest is running on the network. Shut the guests down first, in a separate apply.")
	}
	readOnly := declared.Object{"active": true, "gateway": p.state["gateway"]}
	if slices.Contains(restarts, "cidr") {
		readOnly["gateway"] = values.Unknown{}
	}
	p.update(spelling[blueprint.Network](), p.state["active"] != true, readOnly)
}

func (r *networkResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	op, spec := r.begin(ctx, req.Plan, &resp.Diagnostics), decode[blueprint.Network](req.Plan.Raw)
	defer op.Close()
	if op.Failed("cannot be created", op.connect(op.Timeouts.Create, lifecycle.WriteTimeout)) {
		return
	}
	network, err := op.on.CreateNetwork(op.Ctx, spec)
	if network == nil {
		op.Failed("cannot be created", err)
		return
	}
	op.save(recordNetwork(op, network, spec, resp.Private), req.Plan.Raw, op.Failed("is not ready", err, lifecycle.Kept), &resp.State, resp.Identity)
}

func (r *networkResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	op := r.begin(ctx, req.State, &resp.Diagnostics)
	defer op.Close()
	var network *guest.Network
	if op.read(op.refresh(findNetwork(op.shared, &network)), resp) {
		op.store(recordNetwork(op, network, decode[blueprint.Network](req.State.Raw), resp.Private), &resp.State, resp.Identity)
	}
}

func (r *networkResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	op := r.beginUpdate(ctx, req, resp)
	defer op.Close()
	var network *guest.Network
	if _, err := op.load(op.Timeouts.Update, lifecycle.WriteTimeout, findNetwork(op.shared, &network)); op.Failed("cannot be read", err, "Nothing was changed.") {
		return
	}
	spec, previous := decode[blueprint.Network](req.Plan.Raw), decode[blueprint.Network](req.State.Raw)
	before, _ := network.Settings()
	failed := op.Failed("was not updated", network.Update(op.Ctx, op.token(), spec, previous))
	from := outcome(req, failed)
	stated := decode[blueprint.Network](from)
	result := recordNetwork(op, network, stated, resp.Private)
	if failed {
		// State must not forget an entry that has got through, or nothing would ever remove it.
		now, _ := network.Settings()
		maps.Copy(result.drifted, drift(stated, previous.WithAdded(spec, before).Declared(now), "reservations", "dns_entries"))
		maps.Copy(result.drifted, drift(before, now, "ipv6_cidr", "dns_forwarders"))
	}
	op.save(result, from, failed, &resp.State, resp.Identity)
}

func (r *networkResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	op := r.begin(ctx, req.State, &resp.Diagnostics)
	defer op.Close()
	var network *guest.Network
	claim, err := op.load(op.Timeouts.Delete, lifecycle.WriteTimeout, findNetwork(op.shared, &network))
	if op.mayDestroy(req.Private, claim, err, network.KeepForResume) {
		op.Failed("was not destroyed", network.Remove(op.Ctx))
	}
}
