package virt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine/guest"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type domainResource struct{ base }

// A guest that has no address after this long will not get one.
const domainTimeout = 10 * time.Minute

type domainSnapshot struct {
	plan.DomainSnapshot
	Power libvirt.Power `json:"power"`
	UUID  string        `json:"uuid,omitempty"`
}

const domainKey lifecycle.Key[domainSnapshot] = "domain"

// domainSpec adds the write-only values, which only the configuration has.
func domainSpec(planned, config tftypes.Value) blueprint.Domain {
	spec := decode[blueprint.Domain](planned)
	secrets := decode[blueprint.Domain](config).Seed
	spec.IgnitionWO = secrets.IgnitionWO
	if spec.CloudInit != nil && secrets.CloudInit != nil {
		spec.CloudInit.UserDataWO = secrets.CloudInit.UserDataWO
	}
	return spec
}

func findDomain(s shared, into **guest.Domain) finder {
	return func(ctx context.Context, on guest.Hypervisor) (claim marker.Claim, err error) {
		if *into, err = on.Domain(ctx, s.ident()); err != nil {
			return claim, err
		}
		return (*into).Marker.Claim, nil
	}
}

func warnIfForced(op *operation, domain *guest.Domain) {
	if domain.Forced {
		op.Warn("had its power cut", errors.New("the guest did not shut down within shutdown_timeout. "+
			"Check that the guest handles the ACPI power button, or raise shutdown_timeout"))
	}
}

func recordDomain(op *operation, domain *guest.Domain, from tftypes.Value, private lifecycle.Private) record {
	seen := plan.DomainSnapshot{Installed: domain.Installed, Restart: domain.Marker.Restart}
	domainKey.Set(op.Ctx, private, domainSnapshot{seen, domain.Power, domain.Definition.UUID}, op.Diags)
	warnIfForced(op, domain)
	given, stated := values.Attributes(from), decode[blueprint.Domain](from)
	live := stated.Seen(domain.Installed.Domain)
	if stated.Running != nil {
		live.Running = new(domain.Power == libvirt.Running || !*stated.Running && domain.Power.Active())
	}
	drifted := drift(stated, live, "name", "type", "machine", "firmware", "cpu_mode", "vcpu", "memory_mib", "boot_order",
		"kernel", "initrd", "cmdline", "disks", "network_interfaces", "running", "secure_boot", "tpm", "cpu_model", "cpu_topology", "filesystems")
	disks, _ := drifted["disks"].([]any)
	for _, disk := range disks {
		if disk := disk.(declared.Object); disk["path"] != nil {
			disk["volume_id"] = nil
		}
	}
	sparse(drifted["disks"], declared.Object{"device": "disk", "bus": "virtio", "read_only": false})
	sparse(drifted["network_interfaces"], declared.Object{"model": "virtio", "wait_for_lease": false})
	if isUnknown(given["network_interfaces"]) {
		drifted["network_interfaces"] = withMACs(given["network_interfaces"], live.Interfaces, nil)
	}

	// A guest that is off keeps its last addresses: what indexes them would otherwise fail every plan.
	addresses := []any{}
	for _, address := range domain.Addresses {
		addresses = append(addresses, address)
	}
	if last, _ := given["addresses"].([]any); len(addresses) < len(last) && !slices.ContainsFunc(addresses, func(a any) bool { return !slices.Contains(last, a) }) {
		addresses = last
	}
	observed := declared.Object{"power_state": string(domain.Power), "addresses": addresses, "autostart": live.Autostart, "qemu_agent": live.Agent}
	return record{domain.Definition.UUID, domain.Marker.Claim, observed, drifted}
}

func (r *domainResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	spec := domainSpec(req.Plan.Raw, req.Config.Raw)
	op := r.begin(ctx, req.Plan, &resp.Diagnostics, spec.Secrets()...)
	defer op.Close()
	if op.Failed("cannot be created", op.connect(op.Timeouts.Create, domainTimeout)) {
		return
	}
	domain, err := op.on.CreateDomain(op.Ctx, spec)
	if domain == nil {
		op.Failed("cannot be created", err)
		return
	}
	op.save(recordDomain(op, domain, req.Plan.Raw, resp.Private), req.Plan.Raw, op.Failed("is not ready", err, lifecycle.Kept), &resp.State, resp.Identity)
}

func (r *domainResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	op := r.begin(ctx, req.State, &resp.Diagnostics)
	defer op.Close()
	var domain *guest.Domain
	if op.read(op.refresh(findDomain(op.shared, &domain)), resp) {
		op.store(recordDomain(op, domain, req.State.Raw, resp.Private), &resp.State, resp.Identity)
	}
}

func (r *domainResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	spec := domainSpec(req.Plan.Raw, req.Config.Raw)
	op := r.beginUpdate(ctx, req, resp, spec.Secrets()...)
	defer op.Close()
	intent, _ := lifecycle.IntentKey.Get(ctx, req.Private, op.Diags)
	var domain *guest.Domain
	if _, err := op.load(op.Timeouts.Update, domainTimeout, findDomain(op.shared, &domain)); op.Failed("cannot be read", err, "Nothing was changed.") {
		return
	}
	await := isUnknown(values.Attributes(req.Plan.Raw)["addresses"]) || op.Incomplete.ValueBool()
	failed := op.Failed("is not ready", domain.Update(op.Ctx, op.token(), spec, intent.Apply, await))
	from := outcome(req, failed)
	op.save(recordDomain(op, domain, from, resp.Private), from, failed, &resp.State, resp.Identity)
}

func (r *domainResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	op, stated := r.begin(ctx, req.State, &resp.Diagnostics), decode[blueprint.Domain](req.State.Raw)
	defer op.Close()
	if values.Attributes(req.State.Raw)["shutdown_timeout"] == nil {
		stated.ShutdownSeconds = defaultShutdownSeconds // no apply has followed the import
	}
	var domain *guest.Domain
	claim, err := op.load(op.Timeouts.Delete, domainTimeout, findDomain(op.shared, &domain))
	keep := func(ctx context.Context) error {
		defer domain.Yield(stated.ShutdownSeconds)
		return domain.KeepForResume(ctx)
	}
	if op.mayDestroy(req.Private, claim, err, keep) && op.replaceable(ctx, req.Private) {
		op.Failed("was not destroyed", domain.Remove(op.Ctx, stated.ShutdownSeconds))
		warnIfForced(op, domain)
	}
}
