package cluster

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/inventory"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type ansibleInventory struct{}

// NewAnsibleInventory returns provider::ironic::ansible_inventory.
func NewAnsibleInventory() function.Function { return ansibleInventory{} }

func (ansibleInventory) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "ansible_inventory"
}

// Definition names only what it reads: with a role's sensitive attributes the result would be sensitive too.
func (ansibleInventory) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	member := types.ObjectType{AttrTypes: map[string]attr.Type{
		"fqdn": types.StringType, "address": types.StringType, "port": types.Int64Type, "status": types.StringType, "vars": types.MapType{ElemType: types.StringType},
	}}
	resp.Definition = function.Definition{
		Summary: "An Ansible inventory of roles",
		MarkdownDescription: "Returns an Ansible inventory as YAML. Each role becomes the group `<name>_nodes`, with underscores in place of hyphens. " +
			"That group is a child of each group in the role's `groups`.\n\nEach member is listed under its FQDN, with its `vars`, `ansible_host` and `ansible_port`. " +
			"The values of `vars` are strings, and Ansible does not expand templates in them. " +
			"Failed and unreachable members stay in their groups, and are also in the group `degraded`.",
		Parameters: []function.Parameter{function.ListParameter{
			Name: "roles", MarkdownDescription: "The roles, as a list of whole `ironic_cluster_role` resources.",
			ElementType: types.ObjectType{AttrTypes: map[string]attr.Type{
				"name": types.StringType, "groups": types.SetType{ElemType: types.StringType}, "members": types.MapType{ElemType: member},
			}},
		}},
		Return: function.StringReturn{},
	}
}

func (ansibleInventory) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var given []*struct {
		Name    string   `tfsdk:"name"`
		Groups  []string `tfsdk:"groups"`
		Members map[string]struct {
			FQDN    string            `tfsdk:"fqdn"`
			Address types.String      `tfsdk:"address"`
			Port    types.Int64       `tfsdk:"port"`
			Status  string            `tfsdk:"status"`
			Vars    map[string]string `tfsdk:"vars"`
		} `tfsdk:"members"`
	}
	resp.Error = req.Arguments.Get(ctx, &given)
	if resp.Error != nil {
		return
	}
	var roles []inventory.Role
	for _, r := range given {
		if r == nil {
			continue // one(), of a role with count = 0
		}
		role := inventory.Role{Name: values.Lower(r.Name), Groups: r.Groups}
		for _, m := range r.Members {
			role.Hosts = append(role.Hosts, inventory.Host{
				Name: m.FQDN, Address: m.Address.ValueString(), Port: m.Port.ValueInt64(), Vars: m.Vars, Degraded: rollout.Status(m.Status).Degraded(),
			})
		}
		roles = append(roles, role)
	}
	text, err := inventory.YAML(roles)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, text)
}
