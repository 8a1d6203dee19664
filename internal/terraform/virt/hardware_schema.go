package virt

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// What a domain and a role's guests share.

// GuestAttributes returns the attributes of a role's `libvirt` that are a domain's own. DecodeDomain reads them.
func GuestAttributes() map[string]schema.Attribute {
	attributes := hardwareAttributes("members", attribute.Text)
	attributes["qemu_agent"] = attribute.Flag("Add the channel for qemu-guest-agent. " +
		"The provider then asks the agent for a member's address if libvirt's DHCP does not know the address.")
	attributes["ignition"] = schema.StringAttribute{
		Optional: true, Sensitive: true, Validators: seedText(checkIgnition),
		MarkdownDescription: "An [Ignition config](../guides/role-guests.md#ignition) to use instead of cloud-init. The config must authorize the provider's SSH public key. " +
			"A change replaces the members, because Ignition runs only at the first boot. With `ignition`, a member's own `user_data` must be an Ignition config too.",
	}
	return attributes
}

// DecodeDomain returns the clean settings among attributes. What is null or unknown is zero.
func DecodeDomain(attributes declared.Object) blueprint.Domain {
	return fromObject[blueprint.Domain](attributes)
}

// hardwareAttributes takes what a change replaces, and the kind of attribute for text that libvirt chooses if it is not set.
func hardwareAttributes(replaced string, chosen func(string, ...validator.String) schema.StringAttribute) map[string]schema.Attribute {
	const mostFilesystems = 24
	replaces := " A change replaces the " + replaced + "."
	count := func(what string) schema.Attribute {
		return schema.Int64Attribute{
			Optional: true, CustomType: values.WholeNumber, Validators: []validator.Int64{int64validator.Between(1, 4096)}, MarkdownDescription: what + ". 1 by default.",
		}
	}
	return map[string]schema.Attribute{
		"type": chosen("The kind of virtualization: `kvm`, or `qemu` for emulation. By default `kvm` if the hypervisor supports KVM.", values.OneOf("kvm", "qemu")...),
		"machine": chosen("QEMU's machine type, by default `q35` on x86."+replaces,
			values.Matching(`^[\w.-]+$`, "a machine type such as \"q35\" or \"pc\"")...),
		"firmware": chosen("The guest's firmware: `bios` (the default on x86) or `uefi`."+replaces, values.OneOf("bios", "uefi", "efi")...),
		"secure_boot": attribute.Flag("Enable UEFI Secure Boot, with the keys that come with the hypervisor's firmware. `true` implies `firmware = \"uefi\"`. " +
			"To turn Secure Boot off and keep UEFI, set `firmware` too." + replaces),
		"tpm": attribute.Flag("Give the guest a TPM 2.0. The hypervisor needs `swtpm`. If unset, a guest that has a TPM keeps it."),
		"cpu_mode": chosen("The CPU mode: `host-passthrough` (the default with KVM), `host-model`, `maximum` (the default in emulation) or `custom`. "+
			"`custom` uses `cpu_model`, or else QEMU's default model.",
			values.OneOf("host-passthrough", "host-model", "maximum", "custom")...),
		"cpu_model": attribute.Text("A CPU model from `virsh cpu-models`, such as `EPYC-Rome`. If unset, an existing guest keeps its model. To remove a model, set `cpu_mode`.",
			values.Matching(`^[\w.-]+$`, "a CPU model such as \"EPYC-Rome\"")...),
		"cpu_topology": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "The CPU topology. `sockets` times `cores` times `threads` must equal `vcpu`. " +
				"If unset, an existing guest keeps its topology until `vcpu` changes.",
			Attributes: map[string]schema.Attribute{"sockets": count("The number of sockets"), "cores": count("The number of cores in each socket"), "threads": count("The number of threads in each core")},
		},
		"filesystems": ObjectList("Directories of the hypervisor that the guest can mount with virtiofs, and write to.", mostFilesystems, map[string]schema.Attribute{
			"source": attribute.RequiredText("The directory on the hypervisor.", values.Parses(blueprint.ParsePath)...),
			"target": attribute.RequiredText("The tag by which the guest mounts the directory: `mount -t virtiofs <target> /mnt`.",
				values.Matching(`^[!-~]{1,36}$`, "a tag of at most 36 ASCII characters, with no space")...),
		}),
		"extra_xml": attribute.Text("XML elements to [merge into libvirt's `<domain>`](../guides/libvirt.md#extra-xml), such as `<memoryBacking>`, `<sysinfo>` or `<devices>`. "+
			"The provider does not detect drift in these elements.", values.Parses(blueprint.ParseExtraXML)...),
		"extra_devices_xml": attribute.Text("XML elements for extra devices, such as `<graphics>` or `<hostdev>`. This is shorthand for a `<devices>` element in `extra_xml`.",
			values.Parses(blueprint.ParseExtraDevices)...),
	}
}

// NICAttributes adds to more what every NIC takes.
func NICAttributes(more map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(more, map[string]schema.Attribute{
		"network": attribute.Text("The name of the libvirt network to connect the NIC to. Set either `network` or `bridge`.", values.Parses(blueprint.ParseName)...),
		"bridge":  attribute.Text("The name of a bridge on the hypervisor to connect the NIC to.", bridgeName...),
		"model":   attribute.Text("The NIC's model in QEMU. `virtio` by default.", values.Matching(`^[\w-]+$`, "a model such as \"virtio\" or \"e1000e\"")...),
	})
	return more
}

// Cache is the attribute for how the hypervisor caches a disk.
func Cache(disk string) schema.Attribute {
	return attribute.Text("How the hypervisor caches "+disk+": `default`, `none`, `writeback`, `writethrough`, `directsync` or `unsafe`. `unsafe` loses data in a crash. "+
		"If unset, an existing disk keeps its cache mode.", values.OneOf("default", "none", "writeback", "writethrough", "directsync", "unsafe")...)
}

// Discard is the attribute for what becomes of a guest's TRIM.
func Discard(disk string) schema.Attribute {
	return attribute.Text("What happens to space that the guest trims on "+disk+". `unmap` frees the space on the hypervisor, and `ignore` does not. "+
		"If unset, an existing disk keeps its setting.",
		values.OneOf("unmap", "ignore")...)
}
