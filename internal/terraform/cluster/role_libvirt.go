package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/float64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/virt"
)

// A role's `libvirt`: its schema, its decoding and its checks.

func libvirtAttributes() attributes {
	gibibytes := []validator.Float64{float64validator.Between(0.001, 1<<20)}
	all := virt.GuestAttributes()
	maps.Copy(all, attributes{
		"pool": attribute.RequiredText("The storage pool of the members' disks.", values.Parses(blueprint.ParseName)...),
		"base_volume": attribute.RequiredText("The base image of the members' root disks: the name of a volume in `pool`, or a volume's id. "+
			"Each root disk is an overlay of this volume.", values.Matching(`\S`, "a volume's name or id")...),
		"network": attribute.Text("The libvirt network for members that have a single NIC. Set either `network` or `network_interfaces`.", values.Parses(blueprint.ParseName)...),
		"network_interfaces": virt.ObjectList("Each member's [NICs](../guides/role-guests.md#bridges-several-nics-and-static-addresses), which the guest calls `eth0`, `eth1` and so on. "+
			"The provider connects to a member through the first NIC.", blueprint.MaxInterfaces,
			virt.NICAttributes(attributes{
				"cidr": attribute.Text("The IPv4 subnet of a NIC that has a static address instead of DHCP. On the first NIC, each member gets its `address`. "+
					"On any other NIC, each member gets one of its `extra_addresses`.", values.Parses(blueprint.ParseCIDR)...),
				"gateway": attribute.Text("The default gateway. Needs `cidr`.", values.Parses(blueprint.ParseIPv4)...),
				"nameservers": schema.ListAttribute{
					Optional: true, ElementType: types.StringType, MarkdownDescription: "The addresses of DNS servers.",
					Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(values.Parses(blueprint.ParseIP)...)},
				},
			})),
		"vcpu":       whole("The number of CPUs of each member. 1 by default. A change restarts the members.", 1, 4096),
		"memory_mib": whole("The memory of each member, in MiB. 1024 by default. A change restarts the members.", 16, 1<<24),
		"disk_gib": schema.Float64Attribute{
			Optional: true, Validators: gibibytes, MarkdownDescription: "The size of each root disk, in GiB. By default the size of `base_volume`. " +
				"A disk grows in place, and cannot shrink.",
		},
		"data_disks": virt.ObjectList("Blank [data disks](../guides/role-guests.md#data-disks) for each member, which the guest sees as `/dev/vdb`, `/dev/vdc` and so on. "+
			"**A member's data disks are deleted when the member is removed or replaced.**", blueprint.MaxDisks-1,
			attributes{"size_gib": schema.Float64Attribute{Required: true, Validators: gibibytes, MarkdownDescription: "The disk's size in GiB. " +
				"The disk grows in place, and cannot shrink."}}),
		"disk_cache":          virt.Cache("each disk"),
		"disk_discard":        virt.Discard("each disk"),
		"user_data":           userData("The user data for cloud-init. A change restarts the members, but cloud-init then runs only the modules that it runs at every boot."),
		"ssh_authorized_keys": textSet("SSH public keys that cloud-init authorizes on each member. The provider always adds its own public keys.", values.Matching(`^\S+ +\S+.*$`, "one line of authorized_keys")...),
		"on_change": attribute.Text("What a change to `base_volume`, `pool`, `ignition`, `machine`, `firmware` or `secure_boot` does to existing members. "+
			"`replace` (the default) removes each member, which deletes its disks, and adds the member again. "+
			"`ignore` leaves existing members as they are, so that only new members get the change.", values.OneOf("replace", "ignore")...),
	})
	return all
}

// libvirtModel is what `libvirt` has beside the attributes of a domain.
type libvirtModel struct {
	Pool      string     `json:"pool"`
	Base      string     `json:"base_volume"`
	Network   string     `json:"network"`
	NICs      []role.NIC `json:"network_interfaces"`
	DiskGiB   float64    `json:"disk_gib"`
	DataDisks []struct {
		SizeGiB float64 `json:"size_gib"`
	} `json:"data_disks"`
	Cache    string `json:"disk_cache"`
	Discard  string `json:"disk_discard"`
	UserData string `json:"user_data"`
	OnChange string `json:"on_change"`
}

func (d *decoder) guests(value types.Object, on *backend.Backend) *role.Guests {
	const memoryMiB = 1024
	d.needs(value)
	given := value.Attributes()
	keys, _ := given["ssh_authorized_keys"].(types.Set)
	delete(given, "ssh_authorized_keys")
	document := d.documents(given)
	var m libvirtModel
	encoded, _ := json.Marshal(document)
	_ = json.Unmarshal(encoded, &m) // the schema has checked the types

	g := &role.Guests{
		Pool: strings.TrimSpace(m.Pool), Base: strings.TrimSpace(m.Base), NICs: m.NICs, DiskGiB: m.DiskGiB, Domain: virt.DecodeDomain(document),
		Disk: blueprint.Disk{Cache: m.Cache, Discard: m.Discard}, UserData: m.UserData, Keys: texts(keys, strings.TrimSpace), OnChange: values.Lower(m.OnChange),
		Hypervisor: func(uri string) string {
			if on == nil || uri == role.Unknown {
				return role.Unknown
			}
			if host, err := on.Libvirt(uri); err == nil {
				return host.URI()
			}
			return uri
		},
	}
	g.Domain.VCPU, g.Domain.MemoryMiB, g.Domain.Interfaces = cmp.Or(g.Domain.VCPU, 1), cmp.Or(g.Domain.MemoryMiB, memoryMiB), nil
	if len(g.NICs) == 0 {
		g.NICs = []role.NIC{{Interface: blueprint.Interface{Network: m.Network}}}
	}
	for i := range g.NICs {
		g.NICs[i].Network, g.NICs[i].Subnet = strings.TrimSpace(g.NICs[i].Network), g.NICs[i].Clean()
	}
	for _, disk := range m.DataDisks {
		g.DataGiB = append(g.DataGiB, disk.SizeGiB)
	}
	return g
}

// documents returns attributes as JSON, with role.Unknown for text that is not known yet.
func (d *decoder) documents(attributes map[string]attr.Value) declared.Object {
	object := declared.Object{}
	for name, value := range attributes {
		object[name] = d.document(value)
	}
	return object
}

func (d *decoder) document(value attr.Value) any {
	if _, isText := value.(types.String); isText {
		return text(value, asTyped)
	}
	d.needs(value)
	if !isSet(value) {
		return nil
	}
	switch value := value.(type) {
	case types.Object:
		return d.documents(value.Attributes())
	case types.List:
		items := []any{}
		for _, item := range value.Elements() {
			items = append(items, d.document(item))
		}
		return items
	case types.Bool:
		return value.ValueBool()
	case types.Float64:
		return value.ValueFloat64()
	case types.Int64:
		return value.ValueInt64()
	}
	return nil
}

func (s settings) checkGuests(diags *diag.Diagnostics) {
	g, onLibvirt := s.Source.(*role.Guests)
	if !onLibvirt {
		return
	}
	at, given := path.Root("libvirt"), s.model.Libvirt.Attributes()
	refuse := func(wrong bool, attribute, reason string) {
		if wrong {
			values.Reject(diags, at.AtName(attribute), errors.New(reason))
		}
	}
	hasNICs := len(given["network_interfaces"].(types.List).Elements()) > 0
	refuse(hasNICs && isSet(given["network"]) || !hasNICs && given["network"].IsNull(), "network", "give either network or network_interfaces")
	isGiven := func(text string) bool { return text != "" && text != role.Unknown }
	for _, nic := range g.NICs {
		refuse(hasNICs && (nic.Network+nic.Bridge == "" || isGiven(nic.Network) && isGiven(nic.Bridge)), "network_interfaces", "a NIC takes either network or bridge")
		refuse(isGiven(nic.Gateway) && nic.CIDR == "", "network_interfaces", "gateway needs cidr")
		refuse(isGiven(g.Domain.Ignition) && (isGiven(nic.CIDR) || len(nic.Nameservers) > 0), "network_interfaces",
			"cidr and nameservers are for cloud-init: with ignition, set the addresses in the Ignition config")
	}
	refuse(isGiven(g.Domain.Ignition) && (isGiven(g.UserData) || slices.ContainsFunc(g.Keys, isGiven)), "ignition",
		"user_data and ssh_authorized_keys are for cloud-init: with ignition, put the keys into the Ignition config")
	known := g.Domain
	for _, text := range []*string{&known.CPUMode, &known.CPUModel} {
		*text = strings.TrimPrefix(*text, role.Unknown)
	}
	known.Filesystems = slices.DeleteFunc(slices.Clone(known.Filesystems), func(f blueprint.Filesystem) bool { return f.Target == role.Unknown })
	values.Reject(diags, at, known.Check())
	for _, name := range slices.Sorted(maps.Keys(s.Wanted)) {
		if diags.HasError() {
			return
		}
		w := s.Wanted[name]
		values.Reject(diags, at.AtName("network_interfaces"), g.CheckMember(w))
		refuse(isGiven(g.Domain.Ignition) && (isGiven(w.NetworkData) || isGiven(w.UserData) && !json.Valid([]byte(w.UserData))), "ignition",
			w.Key+" has network_data, or user_data that is not JSON. With ignition, a member's own user_data is an Ignition config, which also sets up its network")
	}
}

func (f forecast) checkKeptDisks(diags *diag.Diagnostics) {
	if guests, has := f.Source.(*role.Guests); has {
		attribute, err := guests.CheckKeptDisks(f.members, f.tasks)
		values.Reject(diags, path.Root("libvirt").AtName(attribute), err)
	}
}
