package role

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
)

// templateData is what a template sees. Its names are released.
type templateData struct {
	Name, FQDN, Address string
	Index               int
	Node                templateNode
}

type templateNode struct {
	Name              string
	Extra, Properties declared.Object
	MACs              []string
}

var errNoValue = errors.New("the template uses a value that the node does not have")

// ParseTemplate reads user_data_template or network_data_template.
func ParseTemplate(text string) (*template.Template, error) {
	return template.New("template").Option("missingkey=error").Funcs(template.FuncMap{"json": func(value any) (string, error) {
		if value == nil {
			return "", errNoValue
		}
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(value)
		return strings.TrimSpace(encoded.String()), err
	}}).Parse(text)
}

type boundedText struct{ strings.Builder }

func (b *boundedText) Write(data []byte) (int, error) {
	if b.Len()+len(data) > 1<<20 {
		return 0, errors.New("the template's result is larger than the limit of 1 MiB")
	}
	return b.Builder.Write(data)
}

// goWords takes the program's own names out of text/template's errors.
var goWords = strings.NewReplacer("template: template:", "at line:column ", `executing "template" at `, "",
	"in type role.templateData", "(there are .Name, .Index, .FQDN, .Address and .Node)", "in type role.templateNode", "(.Node has Name, Extra, Properties and MACs)")

// render refuses "<no value>", which is what `index` makes of a missing key.
func (d templateData) render(text string) (string, error) {
	parsed, err := ParseTemplate(text)
	var result boundedText
	if err == nil {
		err = parsed.Execute(&result, d)
	}
	if err != nil {
		err = errors.New(goWords.Replace(err.Error()))
	}
	if err == nil && strings.Contains(result.String(), "<no value>") {
		err = errNoValue
	}
	return result.String(), err
}

func (d templateData) networkData(text string) (string, error) {
	rendered, err := d.render(text)
	if err != nil {
		return "", err
	}
	var object declared.Object
	if err := json.Unmarshal([]byte(rendered), &object); err != nil {
		return "", fmt.Errorf("the template's result is not the JSON text of an object (%w). Check the commas, and quote each value with json, as in {{ json .Address }}", err)
	}
	return rendered, declared.NoNetplan(object)
}

// templates returns those that count for a member: its own data goes first.
func (b *BareMetal) templates(w Wanted) (userData, networkData string) {
	if w.UserData == "" {
		userData = b.UserDataTemplate
	}
	if w.NetworkData == "" {
		networkData = b.NetworkDataTemplate
	}
	return userData, networkData
}

// nodeAddress returns where a member with no address of its own is reached on this node, or "" for its FQDN.
func (n *nodes) nodeAddress(ctx context.Context, m *Member, node *machine.Machine) (string, error) {
	switch {
	case n.Wanted[m.Name].Address != "":
		return "", nil
	case n.settings.AddressFrom != "":
		return n.settings.addressIn(node.Name(), fieldsOf(node))
	case m.Machine.Address != "":
		return m.Machine.Address, nil
	}
	return node.BootAddress(ctx)
}

// configDrive writes nothing, so it also shows beforehand whether a node has all that the templates need.
func (n *nodes) configDrive(ctx context.Context, m *Member, node *machine.Machine) (declared.Object, error) {
	wanted := n.Wanted[m.Name]
	userData, networkData := cmp.Or(wanted.UserData, n.settings.UserData), wanted.NetworkData
	userTemplate, networkTemplate := n.settings.templates(wanted)
	if userTemplate+networkTemplate != "" {
		address, err := n.nodeAddress(ctx, m, node)
		macs, macsErr := node.MACs(ctx)
		if err := cmp.Or(err, macsErr); err != nil {
			return nil, err
		}
		data := templateData{
			Name: m.Name, Index: m.Index, FQDN: n.FQDN(m.Name), Address: cmp.Or(wanted.Address, address, n.FQDN(m.Name)),
			Node: templateNode{Name: node.Name(), Extra: marker.Without(node.Node.Extra), Properties: node.Node.Properties, MACs: macs},
		}
		const failed = "%s fails for node %s, which was left as it is: %w. Correct the template, or set the value on the node's ironic_node"
		if userTemplate != "" {
			if userData, err = data.render(userTemplate); err != nil {
				return nil, fmt.Errorf(failed, "user_data_template", node.Name(), err)
			}
		}
		if networkTemplate != "" {
			if networkData, err = data.networkData(networkTemplate); err != nil {
				return nil, fmt.Errorf(failed, "network_data_template", node.Name(), err)
			}
		}
	}
	drive := declared.Object{"meta_data": declared.Object{"name": m.Name, "hostname": n.FQDN(m.Name)}}
	if userData != "" {
		drive["user_data"] = userData
	}
	if networkData != "" {
		drive["network_data"] = json.RawMessage(networkData)
	}
	return drive, nil
}

func (n *nodes) warnOfNetworkData(m *Member, node *machine.Machine, drive declared.Object) {
	var networkData declared.Object
	text, _ := drive["network_data"].(json.RawMessage)
	_ = json.Unmarshal(text, &networkData) // none has no links
	if warning := node.NetworkDataWarning(networkData); warning != "" {
		n.note("has members that may not get their network data", "%s: %s", m.Key, warning)
	}
}
