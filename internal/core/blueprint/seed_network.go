package blueprint

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// atEveryBoot stands in a marker for the network digest of a guest whose user data has cloud-init apply every change.
const atEveryBoot = "boot"

// FirstBootOnly explains IgnoresNetworkChange.
const FirstBootOnly = "cloud-init sets up the network only at a guest's first boot. It ignores a later network configuration, a new NIC and a new MAC address. " +
	"Change the settings inside the guest. Or install the guest again, which loses its data: replace its root volume, or use member_triggers if it is a member of a role.\n\n" +
	"To have cloud-init apply such changes, add `updates: {network: {when: [boot]}}` to the user data. Apply that line first, and change the network in a later apply."

// NetworkDigest stands for what cloud-init sets up at the first boot. It is empty without cloud-init.
func (d Domain) NetworkDigest() string {
	c := d.CloudInit
	if c == nil {
		return ""
	}
	var userData struct {
		Updates struct{ Network struct{ When []string } }
	}
	// User data of another kind than cloud-config asks for nothing.
	if _ = yaml.Unmarshal([]byte(c.UserData+c.UserDataWO), &userData); slices.Contains(userData.Updates.Network.When, atEveryBoot) {
		return atEveryBoot
	}
	return digest(c.NetworkConfig)
}

// FollowsNetworkConfig reports whether the guest's user data has cloud-init set up the network at every boot.
func (i Installed) FollowsNetworkConfig() bool { return i.Network == atEveryBoot }

// IgnoresNetworkChange reports whether d changes network settings that cloud-init will not apply to the guest. Call it after KeepMACs.
func (d Domain) IgnoresNetworkChange(now Installed) bool {
	if d.CloudInit == nil || now.Unrecorded || now.FollowsNetworkConfig() {
		return false
	}
	changed := now.Network != digest(d.CloudInit.NetworkConfig)
	if now.Network == "" { // an earlier release has recorded only the whole seed
		changed = d.CloudInit.NetworkConfig != "" && d.SeedDigest() != now.Seed
	}
	return changed || slices.ContainsFunc(d.Interfaces, func(nic Interface) bool { return !now.Domain.hasMAC(nic.MAC) })
}

// Subnet is what a NIC needs, beside its address, to do without DHCP.
type Subnet struct {
	CIDR        string   `json:"cidr"`
	Gateway     string   `json:"gateway"`
	Nameservers []string `json:"nameservers"`
}

// Clean returns the settings in the one spelling that counts.
func (s Subnet) Clean() Subnet {
	return Subnet{strings.TrimSpace(s.CIDR), clean(ParseIP, s.Gateway), each(s.Nameservers, func(address string) string { return clean(ParseIP, address) })}
}

// AddressAmong returns the first of the addresses that is in the subnet, with its prefix, or "".
func (s Subnet) AddressAmong(addresses []string) string {
	subnet, _ := netip.ParsePrefix(s.CIDR)
	for _, text := range addresses {
		if address, err := netip.ParseAddr(text); err == nil && subnet.Contains(address) {
			return netip.PrefixFrom(address, subnet.Bits()).String()
		}
	}
	return ""
}

// CheckAddresses refuses one that is in the subnet, and that no guest can have there.
func (s Subnet) CheckAddresses(addresses []string) error {
	for _, address := range addresses {
		if address != "" && address == s.Gateway {
			return fmt.Errorf("%s is the gateway of %s", address, s.CIDR)
		}
		if err := checkAddress(address, s.CIDR, ""); err != nil && s.AddressAmong([]string{address}) != "" {
			return err
		}
	}
	return nil
}

// NetworkConfig returns cloud-init's configuration of the NICs, which are named eth0 and so on. Each has its Subnet, which is zero for DHCP.
// The text is part of a seed's digest: writing it differently would restart every guest.
func NetworkConfig(nics []Interface, subnets []Subnet, addresses []string) string {
	type object = map[string]any
	ethernets := object{}
	for i, nic := range nics {
		name, subnet := fmt.Sprint("eth", i), subnets[i]
		settings := object{"match": object{"macaddress": nic.MAC}, "set-name": name}
		switch {
		case subnet.CIDR != "":
			settings["addresses"] = []string{subnet.AddressAmong(addresses)}
		case i == 0:
			settings["dhcp4"] = true
		default:
			// The boot does not wait for it, and the default route stays on the first NIC.
			settings["dhcp4"], settings["optional"], settings["dhcp4-overrides"] = true, true, object{"route-metric": 1000 + i}
		}
		if subnet.Gateway != "" {
			settings["routes"] = []object{{"to": "0.0.0.0/0", "via": subnet.Gateway}}
		}
		if len(subnet.Nameservers) > 0 {
			settings["nameservers"] = object{"addresses": subnet.Nameservers}
		}
		ethernets[name] = settings
	}
	text, _ := json.Marshal(object{"version": 2, "ethernets": ethernets})
	return string(text)
}

// StaticAddresses returns the addresses that a network configuration of version 1 or 2 sets, IPv4 first, and whether it uses DHCP too.
func StaticAddresses(networkConfig string) (addresses []string, dhcp bool) {
	var document any
	_ = yaml.Unmarshal([]byte(networkConfig), &document) // cloud-init reports what it cannot read
	var walk func(value any, isAddress bool)
	walk = func(value any, isAddress bool) {
		switch value := value.(type) {
		case string:
			if prefix, err := netip.ParsePrefix(value); err == nil {
				value = prefix.Addr().String()
			}
			if isAddress {
				addresses = append(addresses, value)
			}
		case []any:
			for _, item := range value {
				walk(item, isAddress)
			}
		case map[string]any:
			kind := value["type"]
			dhcp = dhcp || kind == "dhcp" || kind == "dhcp4" || slices.Contains([]string{"true", "yes"}, fmt.Sprint(value["dhcp4"]))
			for _, key := range declared.Keys(value) {
				if key != "nameservers" && kind != "nameserver" {
					walk(value[key], key == "addresses" || key == "address")
				}
			}
		}
	}
	walk(document, false)
	return Usable(addresses), dhcp
}
