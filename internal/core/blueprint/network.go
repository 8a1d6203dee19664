package blueprint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// The modes of a network that need telling apart.
const (
	Isolated = "isolated"
	Bridged  = "bridge"
)

// Network is a virtual network. An empty Bridge, MTU, DHCPRange or BootFile is left as it is.
type Network struct {
	Name         string        `json:"name"`
	Mode         string        `json:"mode"`
	CIDR         string        `json:"cidr"`
	Domain       string        `json:"domain"`
	Bridge       string        `json:"bridge"`
	MTU          uint          `json:"mtu"`
	DHCP         bool          `json:"dhcp"`
	DHCPRange    Range         `json:"dhcp_range"`
	BootFile     string        `json:"boot_file"`
	Autostart    bool          `json:"autostart"`
	Reservations []Reservation `json:"reservations"`
	DNSEntries   []DNSEntry    `json:"dns_entries"`
	IPv6CIDR     string        `json:"ipv6_cidr"`
	Forwarders   []Forwarder   `json:"dns_forwarders"`
}

// Forwarder is a DNS server for what the network's own does not know: all of that, or one domain.
type Forwarder struct {
	Address string `json:"address"`
	Domain  string `json:"domain"`
}

// Keeping returns n with the IPv6 subnet and the forwarders of live, where neither n nor the settings before it have any.
func (n Network) Keeping(previous, live Network) Network {
	if n.IPv6CIDR+previous.IPv6CIDR == "" {
		n.IPv6CIDR = live.IPv6CIDR
	}
	if len(n.Forwarders)+len(previous.Forwarders) == 0 {
		n.Forwarders = live.Forwarders
	}
	return n
}

// Range is the addresses that DHCP hands out.
type Range struct {
	Start string `json:"start"`
	End   string `json:"end"`
}

// Reservation gives a MAC its address.
type Reservation struct {
	MAC      string `json:"mac"`
	Address  string `json:"address"`
	Hostname string `json:"hostname"`
}

// DNSEntry gives an address its names.
type DNSEntry struct {
	Address   string   `json:"address"`
	Hostnames []string `json:"hostnames"`
}

// Equal compares two clean entries.
func (e DNSEntry) Equal(other DNSEntry) bool {
	return e.Address == other.Address && slices.Equal(e.Hostnames, other.Hostnames)
}

// Clean returns the settings as libvirt spells them.
func (n Network) Clean() Network {
	n.Name, n.Mode, n.Bridge = strings.TrimSpace(n.Name), keyword(n.Mode), strings.TrimSpace(n.Bridge)
	n.CIDR, n.Domain, n.BootFile = strings.TrimSpace(n.CIDR), clean(ParseHostname, n.Domain), strings.TrimSpace(n.BootFile)
	n.DHCPRange = Range{clean(ParseIP, n.DHCPRange.Start), clean(ParseIP, n.DHCPRange.End)}
	n.Reservations = each(n.Reservations, func(r Reservation) Reservation {
		return Reservation{clean(ParseMAC, r.MAC), clean(ParseIP, r.Address), clean(ParseHostname, r.Hostname)}
	})
	n.DNSEntries = each(n.DNSEntries, func(e DNSEntry) DNSEntry {
		return DNSEntry{clean(ParseIP, e.Address), each(e.Hostnames, func(name string) string { return clean(ParseHostname, name) })}
	})
	n.IPv6CIDR = clean(ParseIPv6CIDR, n.IPv6CIDR)
	n.Forwarders = each(n.Forwarders, func(f Forwarder) Forwarder {
		return Forwarder{clean(ParseIP, f.Address), clean(ParseHostname, f.Domain)}
	})
	return n
}

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// ParseCIDR accepts a subnet that has room for the host and a guest.
func ParseCIDR(text string) (netip.Prefix, error) {
	subnet, err := netip.ParsePrefix(strings.TrimSpace(text))
	switch {
	case err != nil:
		return subnet, fmt.Errorf("%q is not a CIDR: write a subnet such as \"192.0.2.0/24\"", text)
	case !subnet.Addr().Is4():
		return subnet, errors.New("only IPv4 subnets are supported here: give a network's IPv6 subnet in ipv6_cidr")
	case subnet.Bits() < 8 || subnet.Bits() > 30:
		return subnet, fmt.Errorf("%q is not allowed: the prefix must be from /8 to /30", text)
	case subnet != subnet.Masked():
		return subnet, fmt.Errorf("%q is an address in a subnet, not the subnet itself: write %q. The hypervisor takes the subnet's first address", text, subnet.Masked())
	}
	return subnet, nil
}

// ParseIPv6CIDR is ParseCIDR for IPv6.
func ParseIPv6CIDR(text string) (string, error) {
	subnet, err := netip.ParsePrefix(strings.TrimSpace(text))
	switch {
	case err != nil || !subnet.Addr().Is6() || subnet.Addr().Is4In6() || subnet.Bits() > 126:
		return "", fmt.Errorf("%q is not an IPv6 subnet, such as \"2001:db8:1::/64\"", text)
	case subnet != subnet.Masked():
		return "", fmt.Errorf("%q is an address in a subnet, not the subnet itself: write %q. The hypervisor takes the subnet's first address", text, subnet.Masked())
	}
	return subnet.String(), nil
}

func lastAddress(subnet netip.Prefix) netip.Addr {
	bytes := subnet.Masked().Addr().As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])|^uint32(0)>>subnet.Bits())
	return netip.AddrFrom4(bytes)
}

// wholeRange is all but the gateway, and at most the /16 that libvirt allows a range.
func wholeRange(subnet netip.Prefix) Range {
	first := netip.PrefixFrom(subnet.Addr(), max(subnet.Bits(), 16))
	return Range{subnet.Addr().Next().Next().String(), lastAddress(first).Prev().String()}
}

// checkAddress reports an address that a guest cannot have in a subnet. libvirt accepts any.
func checkAddress(text, cidr, gateway string) error {
	address, errAddress := netip.ParseAddr(text)
	subnet, errSubnet := netip.ParsePrefix(cidr)
	switch {
	case errAddress != nil || errSubnet != nil || !subnet.Addr().Is4():
		return nil //nolint:nilerr // not known yet, or reported by its own check
	case !subnet.Contains(address):
		return fmt.Errorf("%s is outside the subnet %s", address, subnet)
	case address == subnet.Addr() || address == lastAddress(subnet):
		return fmt.Errorf("%s is the network or broadcast address of %s", address, subnet)
	case text == gateway:
		return fmt.Errorf("%s is the host's own address in %s", address, subnet)
	}
	return nil
}

// CheckReservable reports why the network cannot give a guest an address.
func (n Network) CheckReservable(address, gateway string) error {
	if !n.DHCP || n.CIDR == "" {
		return fmt.Errorf("network %q has no DHCP, so it cannot reserve %s", n.Name, address)
	}
	if err := checkAddress(address, n.CIDR, gateway); err != nil {
		return fmt.Errorf("%w of network %q", err, n.Name)
	}
	return nil
}

// Usable returns the addresses that another machine can reach, IPv4 first.
func Usable(addresses []string) []string {
	var v4, v6 []string
	for _, text := range addresses {
		switch address, err := netip.ParseAddr(text); {
		case err != nil || !address.IsGlobalUnicast():
		case address.Is4():
			v4 = append(v4, text)
		default:
			v6 = append(v6, text)
		}
	}
	return append(v4, v6...)
}

// Hides reports whether only the hypervisor can connect to the network's guests.
func (n Network) Hides() bool { return n.CIDR != "" && (n.Mode == "nat" || n.Mode == Isolated) }

// Gateway is the address that the host takes in a new subnet.
func (n Network) Gateway() string {
	subnet, err := ParseCIDR(n.CIDR)
	if err != nil {
		return ""
	}
	return subnet.Addr().Next().String()
}

// CheckAddresses reports what is wrong among the addresses. Empty values are not known yet.
func (n Network) CheckAddresses() error {
	var problems []error
	for _, address := range append(each(n.Reservations, func(r Reservation) string { return r.Address }), n.DHCPRange.Start, n.DHCPRange.End) {
		problems = append(problems, checkAddress(address, n.CIDR, n.Gateway()))
	}
	start, errStart := netip.ParseAddr(n.DHCPRange.Start)
	if end, errEnd := netip.ParseAddr(n.DHCPRange.End); errStart == nil && errEnd == nil && end.Less(start) {
		problems = append(problems, errors.New("dhcp_range ends before it starts"))
	}
	return errors.Join(append(problems,
		distinct("reservations", n.Reservations, func(r Reservation) string { return r.MAC }),
		distinct("reservations", n.Reservations, func(r Reservation) string { return r.Address }),
		distinct("reservations", n.Reservations, func(r Reservation) string { return r.Hostname }),
		distinct("dns_entries", n.DNSEntries, func(e DNSEntry) string { return e.Address }),
	)...)
}

func distinct[T any](attribute string, items []T, key func(T) string) error {
	seen := map[string]bool{}
	for _, item := range items {
		value := key(item)
		if value != "" && seen[value] {
			return fmt.Errorf("%s has %s twice", attribute, value)
		}
		seen[value] = true
	}
	return nil
}

// Restarts returns the attributes whose change from live takes a restart of the network.
func (n Network) Restarts(live Network) []string {
	return changed(nil,
		change{"mode", n.Mode != live.Mode},
		change{"cidr", n.CIDR != live.CIDR},
		change{"ipv6_cidr", n.IPv6CIDR != live.IPv6CIDR},
		change{"dns_forwarders", !slices.Equal(n.Forwarders, live.Forwarders)},
		change{"domain", n.Domain != live.Domain},
		change{"bridge", n.Bridge != "" && n.Bridge != live.Bridge},
		change{"mtu", n.MTU != 0 && n.MTU != live.MTU},
		change{"dhcp", n.CIDR != "" && n.DHCP != live.DHCP},
		change{"dhcp_range", n.DHCPRange != Range{} && n.DHCPRange != live.DHCPRange},
		change{"boot_file", n.BootFile != "" && n.BootFile != live.BootFile},
	)
}

// Declared returns live with only the entries that n declares, in n's order.
// Domains and operators add entries of their own.
func (n Network) Declared(live Network) Network {
	reservations, entries := live.Reservations, live.DNSEntries
	live.Reservations, live.DNSEntries = nil, nil
	for _, declared := range n.Reservations {
		if i := slices.IndexFunc(reservations, func(r Reservation) bool { return r.MAC == declared.MAC }); i >= 0 {
			live.Reservations = append(live.Reservations, reservations[i])
		}
	}
	for _, declared := range n.DNSEntries {
		if i := slices.IndexFunc(entries, func(e DNSEntry) bool { return e.Address == declared.Address }); i >= 0 {
			live.DNSEntries = append(live.DNSEntries, entries[i])
		}
	}
	return live
}

// WithAdded returns n with the entries of next that neither n nor before has.
func (n Network) WithAdded(next, before Network) Network {
	reservations, entries := slices.Concat(n.Reservations, before.Reservations), slices.Concat(n.DNSEntries, before.DNSEntries)
	n.Reservations = slices.Concat(n.Reservations, slices.DeleteFunc(slices.Clone(next.Reservations), func(added Reservation) bool {
		return slices.ContainsFunc(reservations, func(r Reservation) bool { return r.MAC == added.MAC })
	}))
	n.DNSEntries = slices.Concat(n.DNSEntries, slices.DeleteFunc(slices.Clone(next.DNSEntries), func(added DNSEntry) bool {
		return slices.ContainsFunc(entries, func(e DNSEntry) bool { return e.Address == added.Address })
	}))
	return n
}

// Rival returns the reservation that stands in the way of another.
func (n Network) Rival(wanted Reservation) (Reservation, bool) {
	for _, r := range n.Reservations {
		if r != wanted && (r.MAC == wanted.MAC || r.Address == wanted.Address || r.Hostname != "" && r.Hostname == wanted.Hostname) {
			return r, true
		}
	}
	return Reservation{}, false
}
