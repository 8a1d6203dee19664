package hardware

import (
	"context"
	"maps"
	"net/url"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

func nodeAttributes() attributes {
	textMap := func(description string) schema.Attribute {
		return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description + " A value that is a list or an object is given as JSON text."}
	}
	return attributes{
		"id": text("The node's UUID."), "name": text("The node's name."), "driver": text("The hardware type."), "description": text("The node's description."),
		"resource_class": text("The node's resource class, by which allocations and roles select nodes."), "conductor_group": text("The group of conductors that manage the node."),
		"owner": text("The project that owns the node."), "lessee": text("The project that leases the node."), "shard": text("The node's shard."),
		"provision_state": text("The provision state."), "power_state": text("The power state."),
		"last_error":  text("The last error that Ironic has recorded for the node. A healthy node can still show an old error."),
		"maintenance": truth("Whether the node is in maintenance."), "maintenance_reason": text("Why the node is in maintenance."),
		"fault":     text("Why Ironic itself put the node into maintenance."),
		"protected": truth("Whether Ironic refuses to undeploy, rebuild or delete the node."), "retired": truth("Whether the node is retired."),
		"instance_uuid": text("The UUID of the instance or allocation that has reserved the node."), "allocation_uuid": text("The UUID of the node's allocation."),
		"quarantine_reason": text("Why the node is quarantined. Null if the node is not quarantined."),
		"traits":            texts("The node's traits, sorted."),
		"properties":        textMap("The hardware's properties."),
		"driver_info":       textMap("The driver's settings, such as the BMC's address. Secrets are left out."),
		"extra":             textMap("The node's `extra`, without the provider's markers."),
	}
}

// describe returns the values of nodeAttributes, among others.
func describe(from *backend.Backend, node *ironic.Node) declared.Object {
	described := maps.Clone(node.Fields)
	maps.Copy(described, declared.Object{"id": node.UUID, "driver_info": declared.Readable(node.DriverInfo), "extra": marker.Without(node.Extra)})
	if markers, _ := marker.Read(node.Extra); markers.Quarantine != nil {
		described["quarantine_reason"] = markers.Quarantine.Reason
	}
	for _, name := range []string{"last_error", "maintenance_reason", "quarantine_reason"} {
		if words, isSet := described[name].(string); isSet {
			described[name] = declared.Redact(words, from.Secrets(node.UUID))
		}
	}
	return described
}

// lookUp sets the attributes that find returns.
func lookUp(ctx context.Context, from *backend.Backend, req datasource.ReadRequest, resp *datasource.ReadResponse, fallback time.Duration,
	summary string, find func(context.Context, *ironic.Client) (declared.Object, error),
) {
	var limits timeouts.Value
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	limit, diags := limits.Read(ctx, fallback)
	resp.Diagnostics.Append(diags...)
	var found declared.Object
	err := withIronic(ctx, from, limit, func(ctx context.Context, client *ironic.Client) (err error) {
		found, err = find(ctx, client)
		return err
	})
	if err != nil {
		resp.Diagnostics.AddError(summary, err.Error())
		return
	}
	resp.Diagnostics.Append(values.Put(ctx, &resp.State, found)...)
}

type nodeSource struct{ backend.Reader }

func (*nodeSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node"
}

func (*nodeSource) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	all := nodeAttributes()
	maps.Copy(all, attributes{
		"id": schema.StringAttribute{
			Optional: true, Computed: true, MarkdownDescription: "The node's UUID. Set either `id` or `name`.",
			Validators: append(values.Parses(values.ParseUUID), stringvalidator.ExactlyOneOf(path.MatchRoot("name"))),
		},
		"name": schema.StringAttribute{Optional: true, Computed: true, Validators: identity.NamesNode, MarkdownDescription: "The node's name."},
		"ports": objects("The node's ports, sorted by MAC address.", attributes{
			"uuid": text("The port's UUID."), "address": text("The port's MAC address."), "pxe_enabled": truth("Whether the node boots from this port."),
			"physical_network": text("The physical network that the port is wired to."), "portgroup_uuid": text("The UUID of the port's port group."),
		}),
		"timeouts": timeoutsAttribute(ctx),
	})
	resp.Schema = schema.Schema{MarkdownDescription: "Reads one node, by name or UUID.", Attributes: all}
}

func (s *nodeSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := ironic.Record(values.Attributes(req.Config.Raw))
	given := "name"
	if config["id"] != nil {
		given = "id"
	}
	lookUp(ctx, s.Backend, req, resp, defaultTimeout, "Node "+config.Text(given)+" cannot be read", func(ctx context.Context, client *ironic.Client) (declared.Object, error) {
		node, err := findNode(ctx, client, config.Text(given))
		if err != nil {
			return nil, err
		}
		found, err := client.List(ctx, ironic.Ports, url.Values{"node": {node.UUID}, "sort_key": {"address"}})
		ports := []any{}
		for _, port := range found {
			ports = append(ports, declared.Object(port))
		}
		described := describe(s.Backend, node)
		described["ports"], described[given] = ports, config[given]
		return described, err
	})
}

type nodesSource struct{ backend.Reader }

func (*nodesSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_nodes"
}

func (*nodesSource) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	all := filters()
	maps.Copy(all, attributes{
		"ids":      texts("The nodes' UUIDs, in the order of `nodes`."),
		"nodes":    objects("The matching nodes, sorted by name. Empty if no node matches.", nodeAttributes()),
		"timeouts": timeouts.AttributesWithOpts(ctx, timeouts.Opts{ReadDescription: "How long reading the whole list may take. 5 minutes by default."}),
	})
	resp.Schema = schema.Schema{MarkdownDescription: "Lists the nodes that match all the filters.", Attributes: all}
}

func (s *nodesSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	lookUp(ctx, s.Backend, req, resp, ListTimeout, "Ironic's nodes cannot be listed", func(ctx context.Context, client *ironic.Client) (declared.Object, error) {
		found, err := SelectNodes(ctx, client, values.Attributes(req.Config.Raw))
		ids, nodes := []any{}, []any{}
		for _, node := range found {
			ids, nodes = append(ids, node.UUID), append(nodes, describe(s.Backend, node))
		}
		return declared.Object{"ids": ids, "nodes": nodes}, err
	})
}
