package legacy

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/baremetal"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// nodeV1 is the attributes of an ironic_node_v1. It is nil for a null one, and may hold values.Unknown.
type nodeV1 declared.Object

const (
	stay          = string(provision.ToStay)
	powerArgument = "target_power_state"
)

var (
	triggers          = []string{"manage", "clean", "inspect", "available"}
	hardwareArguments = []string{"raid_config", "bios_settings"}
	unknown           = any(values.Unknown{})
)

// target returns the target_state of a create, or of an update from prior.
func (n nodeV1) target(prior nodeV1) any {
	state := provision.State(ironic.Record(prior).Text("provision_state"))
	// Work that has not ended well is taken up again, but an instance is never the node's to touch unasked.
	again := !state.Deployed() && (prior["incomplete"] == true || state == provision.Enroll || state.Failed() ||
		n["clean"] == true && slices.ContainsFunc(hardwareArguments, func(name string) bool { return !declared.IsBlank(n[name]) && n[name] != prior[name] }))
	// The apply that records a migration moves nothing, and that of an import never reclaims an instance.
	if prior != nil && declared.IsBlank(prior["claim_id"]) && prior["incomplete"] != true {
		again = false
		if state.Deployed() {
			return stay
		}
	}
	var target any = stay
	for _, trigger := range triggers {
		switch {
		case n[trigger] == unknown:
			return unknown
		case n[trigger] != true || prior[trigger] == true && !again:
		case trigger == "available":
			target = string(provision.ToAvailable)
		default:
			target = string(provision.ToManageable)
		}
	}
	return target
}

// power returns the target_power_state of a create, or of an update from prior. As with the earlier
// provider it acts only when it changes: a machine that was enrolled as off stays on once it is deployed.
func (n nodeV1) power(prior nodeV1) any {
	wanted, before := n[powerArgument], prior[powerArgument]
	spell := nodeV1Spelling[powerArgument]
	deployed := provision.State(ironic.Record(prior).Text("provision_state")).Deployed()
	switch {
	case declared.IsBlank(wanted):
		return nil
	case prior == nil, prior["incomplete"] == true && !deployed:
		return wanted
	case spell(wanted) == spell(before):
		return nil
	case deployed && declared.IsBlank(before) && declared.IsBlank(prior["claim_id"]):
		return nil // an import has no value to compare with, and nor has an earlier state that ignored the argument
	}
	return wanted
}

// leftToIronic returns the planned value of each argument that the configuration leaves blank.
func (n nodeV1) leftToIronic(prior nodeV1) declared.Object {
	spell := nodeV1Spelling["driver"]
	planned := declared.Object{}
	for _, name := range nodeV1Chosen {
		switch {
		case !declared.IsBlank(n[name]):
		case !provision.IsInterface(name) || spell(n["driver"]) == spell(prior["driver"]):
			planned[name] = cmp.Or(prior[name], n[name])
		case n[name] == nil:
			planned[name] = unknown
		}
	}
	return planned
}

// translate returns the attributes of the same ironic_node.
func (n nodeV1) translate(prior nodeV1, target any) declared.Object {
	if n == nil {
		return nil
	}
	node := declared.WithoutBlanks(n)
	maps.Copy(node, declared.Object{
		"target_state": target, "on_failure": "error", "max_attempts": json.Number(strconv.Itoa(baremetal.DefaultAttempts)),
		"inspect": cmp.Or(n["inspect"], any(false)), "allow_undeploy": cmp.Or(n["allow_undeploy"], any(false)),
		"provision_route": n["provision_route"], "ports": n.translatePorts(prior), "bios_settings": nil, powerArgument: n.power(prior),
	})
	node["driver_info"], node["driver_secrets"] = splitSecrets(node["driver_info"])
	if hints := node["root_device"]; hints != nil && node["properties"] != unknown {
		properties := declared.Object{}
		maps.Copy(properties, ironic.Record(n).Object("properties"))
		properties["root_device"], node["properties"] = hints, properties
	}
	if n["clean"] == true || n["clean"] == unknown {
		node["raid"] = n["raid_config"]
		if text, isKnown := n["raid_config"].(string); isKnown {
			node["raid"], _ = metal3RAID(text, node["root_device"] != nil)
		}
		node["bios_settings"], _ = values.Parsed(n["bios_settings"])
	}
	return node
}

func splitSecrets(driverInfo any) (public, secrets any) {
	all, isKnown := driverInfo.(declared.Object)
	if !isKnown {
		return driverInfo, driverInfo
	}
	shown, hidden := declared.Object{}, declared.Object{}
	for key, value := range all {
		shown[key] = value
		if value == declared.Mask || len(declared.SecretKeys(declared.Object{key: value})) > 0 {
			hidden[key] = value
			delete(shown, key)
		}
	}
	parts := declared.WithoutBlanks(declared.Object{"shown": shown, "hidden": hidden})
	return parts["shown"], parts["hidden"]
}

// ports leaves out the keys that the earlier provider ignored.
func (n nodeV1) ports() any {
	list, isKnown := n["ports"].([]any)
	if !isKnown {
		return n["ports"]
	}
	ports := slices.Clone(list)
	for i, item := range list {
		if port, isKnown := item.(declared.Object); isKnown {
			ports[i] = declared.WithoutBlanks(declared.Object{"address": port["address"], "pxe_enabled": port["pxe_enabled"]})
		}
	}
	return ports
}

// port returns the entry of ports that has a MAC.
func (n nodeV1) port(mac any) declared.Object {
	list, _ := n["ports"].([]any)
	spell := values.Spelt(values.MAC)
	for _, item := range list {
		if port, _ := item.(declared.Object); spell(port["address"]) == spell(mac) {
			return port
		}
	}
	return nil
}

func (n nodeV1) translatePorts(prior nodeV1) any {
	ports, _ := legacyPort.ParseList(n.ports())
	if len(ports) == 0 {
		return declared.WithoutBlanks(n)["ports"]
	}
	for _, item := range ports {
		// From then on it is left alone: inspection sets it too.
		if port, isKnown := item.(declared.Object); isKnown && port["pxe_enabled"] == nil && prior.port(port["address"]) == nil {
			port["pxe_enabled"] = false
		}
	}
	return ports
}

// changes translates back the attributes that ironic_node was given in one way and has returned in another.
func (n nodeV1) changes(given, got declared.Object) declared.Object {
	changed := maps.Clone(got)
	maps.DeleteFunc(changed, func(name string, value any) bool {
		return declared.Equal(given[name], value) || slices.Contains([]string{"inspect", "allow_undeploy", "bios_settings", powerArgument}, name)
	})
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { _, found := changed[name]; return found })
	}
	for _, name := range nodeV1NeverNull {
		if n[name] == "" && slices.Contains(nodeV1Chosen, name) {
			delete(changed, name) // it has to stay as it was planned
		} else if has(name) {
			changed[name] = cmp.Or(changed[name], any(""))
		}
	}
	if has("driver_info", "driver_secrets") {
		driverInfo := declared.Object{}
		maps.Copy(driverInfo, ironic.Record(got).Object("driver_info"))
		maps.Copy(driverInfo, ironic.Record(got).Object("driver_secrets"))
		changed["driver_info"] = driverInfo
	}
	if has("properties") {
		properties := maps.Clone(ironic.Record(got).Object("properties"))
		hints := properties["root_device"]
		delete(properties, "root_device")
		parts := declared.WithoutBlanks(declared.Object{"properties": properties, "root_device": hints})
		changed["properties"], changed["root_device"] = parts["properties"], parts["root_device"]
	}
	if live, isList := changed["ports"].([]any); isList {
		changed["ports"] = n.portsAs(live)
	}
	return changed
}

func (n nodeV1) portsAs(live []any) []any {
	ports := []any{}
	for _, item := range live {
		shown := item.(declared.Object)
		port := declared.Object{"address": shown["address"]}
		maps.Copy(port, n.port(shown["address"]))
		if boots := shown["pxe_enabled"]; boots != nil && shape.Flag.Parse(port["pxe_enabled"]) != boots {
			port["pxe_enabled"] = boots
		}
		ports = append(ports, port)
	}
	return ports
}
