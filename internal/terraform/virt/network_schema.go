package virt

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func (*networkResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const mostEntries, mostForwarders = 4096, 64
	ipv4, hostname := values.Parses(blueprint.ParseIPv4), values.Parses(blueprint.ParseHostname)
	hostnames := textList("The names that resolve to `address`.", hostname...)
	hostnames.Required = true

	resp.Schema = newSchema(ctx, "A libvirt network with DHCP and DNS. Changes to `reservations` and `dns_entries` are made live. "+
		"[Other changes](../guides/libvirt.md#what-a-change-does) restart the network, and are refused while a guest runs on the network.", map[string]schema.Attribute{
		"mode": attribute.Choice("How the network is connected: `nat` (the default), `isolated`, `route`, `open` (routed, with no firewall rules), or `bridge` (an existing bridge on the hypervisor).",
			"nat", blueprint.Isolated, "route", "open", blueprint.Bridged),
		"cidr": attribute.Text("The IPv4 subnet. The hypervisor takes the subnet's first address. The modes `nat`, `route` and `open` need `cidr` or `ipv6_cidr`.", values.Parses(blueprint.ParseCIDR)...),
		"ipv6_cidr": attribute.Text("An IPv6 subnet. The hypervisor takes the subnet's first address. In a `/64`, guests choose their own addresses (SLAAC). "+
			"In mode `nat`, IPv6 traffic is translated too.", values.Parses(blueprint.ParseIPv6CIDR)...),
		"dns_forwarders": ObjectList("The DNS servers to forward queries to, instead of the hypervisor's own servers.", mostForwarders, map[string]schema.Attribute{
			"address": attribute.Text("The DNS server's address. If unset, queries for names in this entry's `domain` are not forwarded at all.", values.Parses(blueprint.ParseIP)...),
			"domain":  attribute.Text("Use this entry only for names in this domain.", hostname...),
		}),
		"domain": attribute.Text("The DNS domain of the guests.", hostname...),
		"bridge": chosen("The name of the bridge device. Required in mode `bridge`. In the other modes, libvirt chooses a name by default.", bridgeName...),
		"mtu": schema.Int64Attribute{
			CustomType: values.WholeNumber, Optional: true, Validators: []validator.Int64{int64validator.Between(68, 65535)},
			MarkdownDescription: "The bridge's MTU. If unset, an existing network keeps its MTU.",
		},
		"dhcp": onByDefault("Hand out addresses from `cidr` by DHCP. On by default."),
		"dhcp_range": schema.SingleNestedAttribute{
			Optional: true, MarkdownDescription: "The range of addresses that DHCP hands out. " +
				"If unset, a new subnet gets all its addresses as the range, and an existing subnet keeps its range.",
			Attributes: map[string]schema.Attribute{
				"start": attribute.RequiredText("The first address.", ipv4...),
				"end":   attribute.RequiredText("The last address.", ipv4...),
			},
		},
		"boot_file": attribute.Text("The boot file that DHCP gives to guests, such as the URL of Ironic's `boot.ipxe`. If unset, an existing network keeps its boot file.",
			values.Matching(`^[!#-+\--~]{1,127}$`, "a URL or file name of at most 127 ASCII characters, with no space, comma or quote")...),
		"reservations": ObjectList("DHCP reservations, which give NICs fixed addresses. The provider leaves alone the reservations that domains or other programs have added.", mostEntries, map[string]schema.Attribute{
			"mac":      attribute.RequiredText("The NIC's MAC.", values.Parses(blueprint.ParseMAC)...),
			"address":  attribute.RequiredText("The NIC's address, which must be in `cidr`.", ipv4...),
			"hostname": attribute.Text("The NIC's hostname in DHCP and DNS.", hostname...),
		}),
		"dns_entries": ObjectList("Host entries for the network's DNS server. The provider leaves alone the entries for addresses that are not listed here.", mostEntries, map[string]schema.Attribute{
			"address":   attribute.RequiredText("Any IPv4 or IPv6 address.", values.Parses(blueprint.ParseIP)...),
			"hostnames": hostnames,
		}),
		"autostart": onByDefault("Start the network when the hypervisor boots. On by default."),
		"gateway":   attribute.Observed("The hypervisor's address in `cidr`. The network's DNS server listens on this address too."),
		"active":    schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the network is running. An apply starts a network that is stopped."},
	})
}

// ValidateConfig checks what spans attributes.
func (*networkResource) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config, spec := values.Attributes(req.Config.Raw), decode[blueprint.Network](req.Config.Raw)
	refuse := func(reason string, names ...string) {
		for _, name := range names {
			if list, isList := config[name].([]any); config[name] != nil && config[name] != (values.Unknown{}) && (!isList || len(list) > 0) {
				resp.Diagnostics.AddAttributeError(path.Root(name), "Invalid "+name, fmt.Sprintf("%s cannot be set %s.", name, reason))
			}
		}
	}
	need := func(name, reason string) {
		if config[name] == nil {
			resp.Diagnostics.AddAttributeError(path.Root(name), "Missing "+name, reason)
		}
	}
	switch {
	case isUnknown(config["mode"]):
	case spec.Mode == blueprint.Bridged:
		need("bridge", "Mode \"bridge\" needs the name of a bridge on the hypervisor.")
		refuse("in mode \"bridge\", where libvirt manages no addresses", "cidr", "domain", "mtu", "dhcp_range", "boot_file", "reservations", "dns_entries",
			"ipv6_cidr", "dns_forwarders")
	case spec.Mode != blueprint.Isolated && config["ipv6_cidr"] == nil:
		need("cidr", "Modes \"nat\", \"route\" and \"open\" need a subnet: set cidr, such as \"192.0.2.0/24\", or ipv6_cidr.")
	case config["cidr"] == nil:
		refuse("without cidr", "dhcp_range", "boot_file", "reservations", "dns_entries")
	}
	if config["dhcp"] == false {
		refuse("with dhcp = false", "dhcp_range", "boot_file", "reservations")
	}
	if forwarders, _ := config["dns_forwarders"].([]any); !isUnknown(forwarders) && slices.Contains(spec.Forwarders, blueprint.Forwarder{}) {
		resp.Diagnostics.AddAttributeError(path.Root("dns_forwarders"), "Invalid dns_forwarders", "A forwarder needs address, domain, or both.")
	}
	if err := spec.CheckAddresses(); err != nil {
		resp.Diagnostics.AddError("Invalid addresses in network "+spec.Name, err.Error()+".")
	}
}
