package role

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
)

// identify fails if the host at a member's address proves to be another machine: one that has been given the address that inspection saw, or one that was abandoned.
func (n *nodes) identify(ctx context.Context, m *Member) error {
	advice := "The address comes from the node's inspection, and may have gone to another machine since. Give the member a fixed address with address_from or address"
	if m.Succeeds {
		advice = "The machine that the member has abandoned may still have that address. Switch the abandoned machine off, and apply again"
	} else if m.Given != "" || m.Machine.Address == "" || n.settings.AddressFrom != "" {
		return nil
	}
	instance, err := n.instance(ctx, m)
	if err != nil {
		return err
	}
	macs, err := instance.MACs(ctx)
	if err != nil || len(macs) == 0 {
		return err
	}
	return n.checkMACs(ctx, m, "node "+instance.Name(), macs, advice)
}

// foresee reads the nodes that new members name, and says who holds them now.
func (n *nodes) foresee(ctx context.Context, members Members, tasks Tasks) (notices []impact.Notice) {
	var pins []string
	var takers []*Member
	for _, m := range members.Sorted() {
		w, work := n.Wanted[m.Name], tasks[m.Name].Work
		if w.Node != "" && w.Node != Unknown && work != rollout.None && (m.Machine.Node == nil || !n.settings.pins(w, m)) {
			pins, takers = append(pins, w.Node), append(takers, m)
		}
	}
	notices = append(n.foreseeFields(ctx, members, tasks), n.foreseeSpares(ctx, members, tasks)...)
	if len(pins) == 0 {
		return notices
	}
	listed, _ := n.read(ctx, pins, nil) // the apply reports a node that cannot be read
	for _, m := range takers {
		w := n.Wanted[m.Name]
		i := slices.IndexFunc(listed, func(node *machine.Machine) bool { return isAmong(node, map[string]bool{strings.ToLower(w.Node): true}) })
		if i < 0 {
			continue
		}
		node := listed[i]
		mark, _ := node.Deployment()
		switch ours := mark.Member != nil && n.found(*mark.Member, Machine{}) != nil; {
		case w.Adopt && node.Node.ProvisionState == provision.Available && !node.Observe().SkipsCleaning:
			notices = append(notices, impact.Notice{
				Summary: fmt.Sprintf("%s adopts node %s, which may be empty", m.Key, node.Name()),
				Detail:  "The node is available, so Ironic may have cleaned it, and adopt installs nothing. If it runs no system, set adopt = false.",
			})
		case node.Holder() == "" || ours:
		case w.Adopt && node.Inheritable(n.Owner):
			task := tasks[m.Name]
			task.Inherits = true
			tasks[m.Name] = task
			notices = append(notices, impact.Notice{
				Summary: fmt.Sprintf("%s takes over node %s", m.Key, node.Name()),
				Detail: fmt.Sprintf("The node is held by %s now. Nothing is installed, and the machine keeps running.\n\n"+
					"Terraform must forget the present holder, with a removed block and destroy = false. If this plan destroys the holder, the machine is wiped, and the adoption fails.", node.Holder()),
			})
		default:
			notices = append(notices, impact.Notice{
				Summary: fmt.Sprintf("%s cannot have node %s now", m.Key, node.Name()),
				Detail:  "Unless this plan frees the node first, the apply fails for that member. " + node.Unavailable(n.Owner).Error(),
			})
		}
		runs, wanted := imageOf(node.Node.InstanceInfo), imageOf(n.settings.instanceInfo())
		if w.Adopt && runs != "" && wanted != "" && runs != wanted {
			notices = append(notices, impact.Notice{
				Summary: m.Key + " runs another image than the role's",
				Detail: fmt.Sprintf("Node %s runs %s, and the role installs %s. The machine is adopted as it runs, and `members` shows its image. "+
					"The machine gets the role's image the next time that the role's image changes.", node.Name(), runs, wanted),
			})
		}
	}
	return notices
}

// foreseeFields tries address_from and the templates on the nodes that members have, and reports the first failure.
func (n *nodes) foreseeFields(ctx context.Context, members Members, tasks Tasks) []impact.Notice {
	b := n.settings
	if slices.Contains([]string{string(b.AddressFrom), b.UserDataTemplate, b.NetworkDataTemplate, n.Domain}, Unknown) {
		return nil
	}
	for _, m := range members.Sorted() {
		err := n.checkFields(ctx, m, tasks[m.Name])
		if tasks[m.Name].Work == rollout.Change && b.readdresses(n.Wanted[m.Name], m) {
			_, err = b.addressIn(m.Machine.Node.Name, m.Machine.Node.Fields)
		}
		if err != nil && ctx.Err() == nil {
			return []impact.Notice{{Summary: m.Key + " cannot take this change now", Detail: "Unless this plan changes the member's node first, the apply fails: " + err.Error() + "."}}
		}
	}
	return nil
}

// imageOf returns an image_source without the credentials that its URL may hold.
func imageOf(instanceInfo declared.Object) string {
	source, _ := instanceInfo["image_source"].(string)
	parsed, err := url.Parse(source)
	if err != nil || parsed.User == nil && parsed.RawQuery == "" {
		return source
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}
