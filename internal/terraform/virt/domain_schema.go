package virt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

const defaultShutdownSeconds = 120

func (*domainResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const write = "How long the operation may take, as a duration such as `30m`. Ten minutes by default."
	hostPath := values.BlankOr(values.Parses(blueprint.ParsePath))
	bootOrder := textList("The kinds of device to boot from, in order: `hd` (the first disk), `cdrom` or `network`. By default only `hd`.",
		values.OneOf("hd", "cdrom", "network")...)
	bootOrder.Optional, bootOrder.Computed = true, true

	resp.Schema = newSchema(ctx, "A libvirt virtual machine. [Most changes](../guides/libvirt.md#what-a-change-does) restart the guest, which keeps its UUID and disks. "+
		"The plan warns before a restart. Destroying a domain does not delete its volumes.", map[string]schema.Attribute{
		"vcpu":               number("The number of CPUs.", 1, 1, 4096),
		"memory_mib":         number("The memory in MiB.", 1024, 16, 1<<26),
		"boot_order":         bootOrder,
		"kernel":             attribute.Text("A kernel to boot directly: the `id` of a volume, or a path on the hypervisor.", hostPath...),
		"initrd":             attribute.Text("The initrd for `kernel`: the `id` of a volume, or a path on the hypervisor.", hostPath...),
		"cmdline":            attribute.Text("The command line of `kernel`.", values.Matching(`^\PC*$`, "one line of text")...),
		"disks":              ObjectList("The disks, in the order in which the guest gets them.", blueprint.MaxDisks, diskAttributes()),
		"network_interfaces": ObjectList("The guest's NICs.", blueprint.MaxInterfaces, nicAttributes()),
		"cloud_init": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "The data for cloud-init, which the guest gets as a [NoCloud disk](../guides/libvirt.md#user-data). " +
				"A change restarts the guest, but cloud-init does not run its once-per-instance modules again.",
			Attributes: withSecret("user_data", "The user data", nil, map[string]schema.Attribute{
				"meta_data": attribute.Text("The metadata, as YAML or JSON. `instance-id` defaults to the domain's UUID. "+
					"`local-hostname` defaults to a NIC's `hostname`, or else to the domain's name.", seedText(func(text string) error {
					_, err := blueprint.ParseMetaData(text)
					return err
				})...),
				"network_config": attribute.Text("The network configuration, as YAML or JSON.", seedText(nil)...),
			}),
		},
		"seed_pool": attribute.Text("The storage pool for the volume that carries `cloud_init` or `ignition`. "+
			"By default the pool of the first disk, or else the pool of `kernel`, or else `default`.",
			values.Parses(blueprint.ParseName)...),
		"qemu_agent": attribute.OffByDefault("Add the channel for qemu-guest-agent. The provider then asks the agent for addresses that libvirt's DHCP does not know."),
		"running": attribute.Flag("`true` keeps the guest running, and `false` keeps the guest shut off. " +
			"If unset, the create starts the guest, and later applies leave its power state alone."),
		"autostart":        attribute.OffByDefault("Start the guest when the hypervisor boots."),
		"shutdown_timeout": number("How many seconds the guest gets to shut down before the provider cuts its power.", defaultShutdownSeconds, 0, 86400),
		"power_state":      attribute.Observed("The domain's state in libvirt, such as `running` or `shut off`."),
		"may_restart": schema.BoolAttribute{
			Computed: true,
			MarkdownDescription: "`(known after apply)` if the planned change may restart, shut down or replace the running guest. Otherwise null. " +
				"For [checking a saved plan](../guides/libvirt.md#protecting-data).",
		},
		"addresses": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The guest's last known [IP addresses](../guides/libvirt.md#addresses), in the order of its NICs. Link-local addresses are left out.",
		},
		"timeouts": timeouts.Attributes(ctx, timeouts.Opts{
			Create: true, CreateDescription: write, Update: true, UpdateDescription: write, Delete: true, DeleteDescription: write,
			Read: true, ReadDescription: "How long a refresh may take. 30 seconds by default.",
		}),
	})
	maps.Copy(resp.Schema.Attributes, hardwareAttributes("domain", chosen))
	withSecret("ignition", "An Ignition config for Fedora CoreOS or Flatcar, passed through fw_cfg", checkIgnition, resp.Schema.Attributes)
}

func diskAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"volume_id": attribute.Text("The `id` of a volume. Set either `volume_id` or `path`.", values.Parses(blueprint.ParseVolumeID)...),
		"path": attribute.Text("The path of a file or a block device on the hypervisor that is not a managed volume, such as an ISO or `/dev/disk/by-id/...`. "+
			"The provider never creates or deletes the file or device.", values.Parses(blueprint.ParsePath)...),
		"format": attribute.Text("The format of `path`: `raw` or `qcow2`. Required for a file that is attached as a disk. For a block device or a CD-ROM, the default is `raw`.", values.OneOf("raw", "qcow2")...),
		"device": attribute.Text("The kind of device: `disk` (the default) or `cdrom`.", values.OneOf("disk", "cdrom")...),
		"bus": attribute.Text("The disk's bus: `virtio` (the default for a disk), `scsi` (the default for a CD-ROM), `sata` or `ide`. `ide` needs `machine = \"pc\"`.",
			values.OneOf("virtio", "scsi", "sata", "ide")...),
		"read_only": attribute.Flag("Attach the disk read-only."),
		"cache":     Cache("the disk"),
		"discard":   Discard("the disk"),
	}
}

func nicAttributes() map[string]schema.Attribute {
	return NICAttributes(map[string]schema.Attribute{
		"mac":     chosen("The NIC's MAC address. By default the provider derives a MAC from the hypervisor's URI, the domain's name and the network's name.", values.Parses(blueprint.ParseMAC)...),
		"address": attribute.Text("An IPv4 address to reserve for the NIC in the network's DHCP.", values.Parses(blueprint.ParseIPv4)...),
		"hostname": attribute.Text("The hostname in the DHCP reservation of `address`. It is also the default for cloud-init's `local-hostname`.",
			values.Parses(blueprint.ParseHostname)...),
		"wait_for_lease": attribute.Flag("After starting the guest, wait until the NIC has an address. " +
			"On a bridge, the provider sees the address only with `qemu_agent`, or once the guest has sent traffic to the hypervisor."),
	})
}

func number(description string, fallback, least, most int64) schema.Int64Attribute {
	return schema.Int64Attribute{
		Optional: true, Computed: true, Default: int64default.StaticInt64(fallback), Validators: []validator.Int64{int64validator.Between(least, most)},
		CustomType: values.WholeNumber, MarkdownDescription: fmt.Sprintf("%s %d by default.", description, fallback),
	}
}

// withSecret adds a sensitive attribute and its write-only twin.
func withSecret(name, what string, check func(string) error, attributes map[string]schema.Attribute) map[string]schema.Attribute {
	twin := path.MatchRelative().AtParent().AtName(name + "_wo")
	attributes[name] = schema.StringAttribute{
		Optional: true, Sensitive: true, Validators: append(seedText(check), stringvalidator.ConflictsWith(twin)),
		MarkdownDescription: what + ". The value is stored in the Terraform state.",
	}
	attributes[name+"_wo"] = schema.StringAttribute{
		Optional: true, Sensitive: true, WriteOnly: true, Validators: seedText(check), MarkdownDescription: "Like `" + name + "`, but write-only: the value is never stored in the Terraform state.",
	}
	attributes[name+"_wo_version"] = schema.Int64Attribute{
		CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.AlsoRequires(twin)},
		MarkdownDescription: "Change this number to restart the guest with the current `" + name + "_wo`.",
	}
	return attributes
}

func seedText(check func(string) error) []validator.String {
	return values.Check(func(text string) error {
		if len(text) > blueprint.MaxSeedMiB<<20 {
			return fmt.Errorf("it is larger than the limit of %d MiB", blueprint.MaxSeedMiB)
		}
		if check == nil {
			return nil
		}
		return check(text)
	})
}

func checkIgnition(text string) error {
	if text != "" && !json.Valid([]byte(strings.TrimPrefix(text, "\ufeff"))) {
		return errors.New("it is not JSON. If it is a Butane file, convert it with butane first")
	}
	return nil
}

// ValidateConfig checks what spans attributes.
func (*domainResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config, spec := values.Attributes(req.Config.Raw), decode[blueprint.Domain](req.Config.Raw)
	refuse := func(wrong bool, at path.Path, reason string) {
		if wrong {
			resp.Diagnostics.AddAttributeError(at, "Invalid "+at.String(), reason)
		}
	}
	if config["vcpu"] == nil {
		spec.VCPU = 1
	}
	if isUnknown(config["cpu_topology"]) {
		spec.Topology = blueprint.Topology{}
	} else {
		refuse(config["cpu_topology"] != nil && spec.Topology == blueprint.Topology{}, path.Root("cpu_topology"), "cpu_topology needs sockets, cores or threads.")
	}
	if err := spec.Check(); err != nil {
		resp.Diagnostics.AddError("Invalid settings in domain "+spec.Name, err.Error()+".")
	}
	refuse(spec.CloudInit != nil && spec.Ignition+spec.IgnitionWO != "", path.Root("cloud_init"), "A guest takes cloud_init or ignition, not both.")
	refuse(spec.Initrd+spec.Cmdline != "" && spec.Kernel == "" && !isUnknown(config["kernel"]), path.Root("kernel"), "initrd and cmdline need kernel.")
	disks, _ := config["disks"].([]any)
	for i, disk := range spec.Disks {
		given, isKnown := disks[i].(declared.Object)
		at := path.Root("disks").AtListIndex(i)
		both := given["volume_id"] != nil && !isUnknown(given["volume_id"]) && disk.Path != ""
		refuse(isKnown && given["volume_id"] == nil && given["path"] == nil || both, at, "A disk takes either volume_id or path.")
		refuse(disk.Format != "" && given["path"] == nil, at, "format is for path only. Remove format from this disk: a volume has its own format.")
		refuse(disk.Path != "" && given["format"] == nil && disk.Device != "cdrom" && !isUnknown(given["device"]) && !disk.IsBlockDevice(), at,
			`Set format to "raw" or "qcow2". libvirt cannot tell the format of a file outside a pool, and with the wrong one the guest would write over the file's data.`)
	}
	nics, _ := config["network_interfaces"].([]any)
	for i, nic := range spec.Interfaces {
		given, isKnown := nics[i].(declared.Object)
		at := path.Root("network_interfaces").AtListIndex(i)
		refuse(isKnown && given["network"] == nil && given["bridge"] == nil || nic.Network != "" && nic.Bridge != "", at, "A NIC takes either network or bridge.")
		refuse(nic.Bridge != "" && nic.Address != "", at, "address is reserved in a libvirt network's DHCP, which a bridge does not have. "+
			"Set the address in the guest, for example with cloud_init.network_config.")
		refuse(nic.Hostname != "" && given["address"] == nil && config["cloud_init"] == nil, at, "hostname reaches a guest only with address or cloud_init.")
	}
}
