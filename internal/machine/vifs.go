package machine

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Ironic detaches all VIFs when it undeploys a node, so they are attached again before each attempt.

func (m *Machine) networkInterface() string {
	return ironic.Record(m.Node.Fields).Text("network_interface")
}

func (m *Machine) usesNeutron() bool {
	return m.networkInterface() == "neutron" || m.networkInterface() == "flat"
}

// checkVIFs fails if an install is bound to fail for its VIFs. Those that someone else has attached count, unless an undeploy comes first.
func (m *Machine) checkVIFs(ctx context.Context, wanted []marker.VIF, undeploys bool) error {
	switch {
	case len(wanted) > 0 && m.networkInterface() == "noop":
		return m.failure(`Nothing was done to it. Set network_interface to "neutron" or "flat" on its ironic_node, or take vifs out.`,
			`its network_interface is "noop", with which Ironic drops a VIF in silence`)
	case len(wanted) > 0, !m.usesNeutron(), m.networkInterface() == "flat" && !m.client.Offers(ironic.FlatNeedsVIF):
		return nil
	case !undeploys:
		attached, err := m.client.VIFs(ctx, m.Node.UUID)
		mark, _ := m.Deployment()
		if err != nil || slices.ContainsFunc(attached, func(id string) bool { return !hasVIF(mark.VIFs, id) }) {
			return err
		}
	}
	return m.failure("Nothing was done to it. Make a Neutron port for the machine, and give its id in vifs.",
		"its network_interface is %q, so a deploy needs a VIF, and the node would have none", m.networkInterface())
}

func hasVIF(vifs []marker.VIF, id string) bool {
	return slices.ContainsFunc(vifs, func(vif marker.VIF) bool { return vif.ID == id })
}

// AttachedVIFs returns the ids of the node's VIFs.
func (m *Machine) AttachedVIFs(ctx context.Context) ([]string, error) {
	return m.client.VIFs(ctx, m.Node.UUID)
}

// SetVIFs attaches the wanted VIFs to an instance that stays as it is, and detaches those that the provider has attached and that are no longer wanted.
func (i *Instance) SetVIFs(ctx context.Context, wanted []marker.VIF) error {
	if len(wanted)+len(i.mark.VIFs) == 0 {
		return nil
	}
	return i.explain(i.loop(ctx, func() result {
		if _, err := i.observe(); err != nil {
			return ended(err)
		}
		if len(wanted) > 0 {
			if err := i.checkVIFs(ctx, wanted, false); err != nil {
				return ended(err)
			}
		}
		return i.syncVIFs(ctx, i.mark, wanted)
	}))
}

// syncVIFs makes the next write. The marker names a VIF from before it is attached until it has been detached.
func (m *Machine) syncVIFs(ctx context.Context, mark marker.Deployment, wanted []marker.VIF) result {
	if len(wanted)+len(mark.VIFs) == 0 {
		return done
	}
	attached, err := m.client.VIFs(ctx, m.Node.UUID)
	if err != nil {
		return ended(err)
	}
	for _, vif := range mark.VIFs {
		if !slices.Contains(wanted, vif) && slices.Contains(attached, vif.ID) {
			return afterWrite(m.client.DetachVIF(ctx, m.Node.UUID, vif.ID))
		}
	}
	mark.VIFs = wanted
	if next := m.patch(ctx, marker.Write(m.Node.Extra, marker.DeploymentKey, mark)); !next.isDone() {
		return next
	}
	// Those that name a port go first, so that no other takes it.
	for _, named := range []bool{true, false} {
		for _, vif := range wanted {
			if named == (vif.Port != "") && !slices.Contains(attached, vif.ID) {
				return afterWrite(m.attach(ctx, vif))
			}
		}
	}
	return done
}

func (m *Machine) attach(ctx context.Context, vif marker.VIF) error {
	body := declared.Object{"id": vif.ID}
	if vif.Port != "" {
		field, uuid, err := m.portOf(ctx, vif.Port)
		if err != nil {
			return err
		}
		body[field] = uuid
	}
	if err := m.client.AttachVIF(ctx, m.Node.UUID, body); err != nil {
		return fmt.Errorf("cannot attach the VIF %s: %w", vif.ID, err)
	}
	return nil
}

// portOf prefers a port group, which often has the MAC of one of its ports.
func (m *Machine) portOf(ctx context.Context, mac string) (field, uuid string, _ error) {
	var known []string
	for _, kind := range []ironic.Kind{ironic.Portgroups, ironic.Ports} {
		records, err := m.client.List(ctx, kind, url.Values{"node": {m.Node.UUID}})
		if err != nil {
			return "", "", err
		}
		for _, record := range records {
			if record.Text("address") == mac {
				return strings.ToLower(kind.Noun) + "_uuid", record.Text("uuid"), nil
			}
			known = append(known, record.Text("address"))
		}
	}
	return "", "", m.failure("Correct port in vifs, or leave it out.", "it has no port with the MAC %s. Its ports are [%s]", mac, strings.Join(known, ", "))
}

// NetworkDataWarning returns why Ironic may not give the machine this network data, or "".
func (m *Machine) NetworkDataWarning(networkData declared.Object) string {
	links, _ := networkData["links"].([]any)
	if !m.usesNeutron() || !m.client.Offers(ironic.RewritesNetworkData) || !slices.ContainsFunc(links, func(link any) bool { return declared.At(link, "mtu") == nil }) {
		return ""
	}
	return "A link in the network data has no mtu. Ironic 31 and later then replace all of your network data with data made from the node's Neutron ports. " +
		"To keep your network data, give every link an mtu."
}
