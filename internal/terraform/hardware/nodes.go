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
		return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description + " A nested value is JSON text."}
	}
	return attributes{
		"id": text("The UUID."), "name": text("The name."), "driver": text("The hardware type."), "description": text("Free text."),
		"resource_class": text("The class that allocations select by."), "conductor_group": text("The group of conductors that manage it."),
		"owner": text("The project that owns it."), "lessee": text("The project that leases it."), "shard": text("Its shard."),
		"provision_state": text("The provision state."), "power_state": text("The power state."),
		"last_error":  text("Ironic's last error. A healthy node can carry an old one."),
		"maintenance": truth("Whether it is in maintenance."), "maintenance_reason": text("Why it is in maintenance."),
		"fault":     text("Why Ironic itself put it into maintenance."),
		"protected": truth("Whether undeploy, rebuild and delete are forbidden."), "retired": truth("Whether it is retired."),
		"instance_uuid": text("The instance or allocation that has reserved it."), "allocation_uuid": text("Its allocation."),
		"quarantine_reason": text("Why a deployment quarantined it, if one did."),
		"traits":            texts("Its traits, sorted."),
		"properties":        textMap("The hardware's properties."),
		"driver_info":       textMap("How its BMC is reached, without secrets."),
		"extra":             textMap("The notes on it."),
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
			Optional: true, Computed: true, MarkdownDescription: "The UUID. Give it or `name`.",
			Validators: append(values.Parses(values.ParseUUID), stringvalidator.ExactlyOneOf(path.MatchRoot("name"))),
		},
		"name": schema.StringAttribute{Optional: true, Computed: true, Validators: identity.NamesNode, MarkdownDescription: "The name."},
		"ports": objects("Its ports, by MAC.", attributes{
			"uuid": text("The port's UUID."), "address": text("The MAC."), "pxe_enabled": truth("Whether the node boots from it."),
			"physical_network": text("The physical network that it is wired to."), "portgroup_uuid": text("Its port group."),
		}),
		"timeouts": timeoutsAttribute(ctx),
	})
	resp.Schema = schema.Schema{MarkdownDescription: "One node, by name or UUID.", Attributes: all}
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
		"ids":      texts("The UUIDs, in the order of `nodes`."),
		"nodes":    objects("The nodes, sorted by name. With no match it is empty.", nodeAttributes()),
		"timeouts": timeouts.AttributesWithOpts(ctx, timeouts.Opts{ReadDescription: "How long reading all pages may take. 5 minutes by default."}),
	})
	resp.Schema = schema.Schema{MarkdownDescription: "The nodes that match all filters.", Attributes: all}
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
