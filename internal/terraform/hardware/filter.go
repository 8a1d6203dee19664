package hardware

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// ListTimeout bounds the reading of all pages of nodes.
const ListTimeout = 5 * time.Minute

const (
	namePattern   = "name_regex"
	traitsFilter  = "traits"
	traitsMeaning = "Only nodes that have all of these traits."
)

var textFilters = map[string]struct {
	description string
	spell       func(string) string
	validators  []validator.String
}{
	"provision_state": {"Only nodes in this provision state, such as `deploy failed`.", values.Lower, values.Check(knownState)},
	"resource_class":  {"Only nodes of this resource class.", strings.TrimSpace, nil},
	"driver":          {"Only nodes with this driver.", values.Lower, nil},
	"conductor_group": {"Only nodes of this conductor group.", values.Lower, nil},
	"owner":           {"Only nodes that this project owns.", strings.TrimSpace, nil},
	"lessee":          {"Only nodes that this project leases.", strings.TrimSpace, nil},
	"shard":           {"Only nodes of this shard.", strings.TrimSpace, nil},
	namePattern:       {"Only nodes whose name matches this RE2 regular expression. The pattern may match any part of the name.", nil, values.Parses(regexp.Compile)},
}

var flagFilters = map[string]string{
	"maintenance": "`true` for only the nodes in maintenance, `false` for only the other nodes.",
	"retired":     "`true` for only the retired nodes, `false` for only the other nodes.",
	"associated":  "`true` for only the nodes that an instance or an allocation has reserved, `false` for only the other nodes.",
}

func knownState(state string) error {
	if !provision.State(values.Lower(state)).Known() {
		return fmt.Errorf("%q is not a provision state, such as \"available\", \"active\" or \"deploy failed\"", state)
	}
	return nil
}

func filters() attributes {
	all := attributes{traitsFilter: schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: traitsMeaning}}
	for name, filter := range textFilters {
		all[name] = schema.StringAttribute{Optional: true, MarkdownDescription: filter.description, Validators: filter.validators}
	}
	for name, description := range flagFilters {
		all[name] = schema.BoolAttribute{Optional: true, MarkdownDescription: description}
	}
	return all
}

// ListFilters returns the filters of ironic_nodes for a list resource.
func ListFilters() map[string]listschema.Attribute {
	all := map[string]listschema.Attribute{}
	for name, filter := range filters() {
		all[name] = filter
	}
	return all
}

// SelectNodes returns the nodes that match the filters in config, by name.
func SelectNodes(ctx context.Context, client *ironic.Client, config ironic.Record) ([]*ironic.Node, error) {
	query, exact := url.Values{}, map[string]string{}
	for name, filter := range textFilters {
		if text, isSet := config[name].(string); isSet && name != namePattern {
			// Ironic ignores an empty filter, which must not come to mean every node.
			exact[name] = filter.spell(text)
			if exact[name] != "" {
				query.Set(name, exact[name])
			}
		}
	}
	for name := range flagFilters {
		if flag, isSet := config[name].(bool); isSet {
			query.Set(name, strconv.FormatBool(flag))
		}
	}
	pattern, err := regexp.Compile(config.Text(namePattern))
	if err = cmp.Or(err, client.Require(slices.Collect(maps.Keys(query))...)); err != nil {
		return nil, err
	}
	nodes, err := client.Nodes(ctx, query)
	traits, _ := config[traitsFilter].([]any)
	nodes = slices.DeleteFunc(nodes, func(node *ironic.Node) bool {
		for name, text := range exact {
			if ironic.Record(node.Fields).Text(name) != text {
				return true
			}
		}
		lacks := func(trait any) bool { return !slices.Contains(node.Traits, values.Upper(values.AsText(trait))) }
		return !pattern.MatchString(node.Name) || slices.ContainsFunc(traits, lacks)
	})
	slices.SortFunc(nodes, func(a, b *ironic.Node) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UUID, b.UUID)) })
	return nodes, err
}
