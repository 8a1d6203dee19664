// Package blueprint is what libvirt's objects should be: their settings, the
// checks on those, and how they are read from XML and written into it.
//
// Settings carry the names of the resources' attributes as JSON tags. A change
// edits the definition that exists, so what no setting covers stays as it is.
package blueprint

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
)

const maxNameBytes = 200

var (
	unprintable = regexp.MustCompile(`[\pC/]`)
	hostname    = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?(\.[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?)*$`)
)

// ParseName accepts the name of a pool, volume, network or domain, which becomes a file's name too.
func ParseName(text string) (string, error) {
	name := strings.TrimSpace(text)
	switch {
	case name == "" || name == "." || name == "..":
		return "", fmt.Errorf("%q is not a name", text)
	case len(name) > maxNameBytes:
		return "", fmt.Errorf("it is longer than the limit of %d bytes", maxNameBytes)
	case unprintable.MatchString(name):
		return "", fmt.Errorf("%q is not a name: it cannot hold a slash or a control character", text)
	}
	return name, nil
}

// ParseHostname accepts a DNS name, with or without dots.
func ParseHostname(text string) (string, error) {
	name := strings.TrimSuffix(keyword(text), ".")
	if len(name) > 253 || !hostname.MatchString(name) {
		return "", fmt.Errorf("%q is not a DNS name: use only letters, digits, hyphens and dots", text)
	}
	return name, nil
}

// ParseMAC accepts a MAC that a NIC can have.
func ParseMAC(text string) (string, error) {
	mac, err := net.ParseMAC(strings.TrimSpace(text))
	switch {
	case err != nil || len(mac) != 6:
		return "", fmt.Errorf("%q is not a MAC address: write six pairs of hex digits, such as \"52:54:00:aa:00:01\"", text)
	case mac[0]&1 == 1:
		return "", fmt.Errorf("%q is a multicast MAC address: its first byte must be even, as in \"52:54:00:aa:00:01\"", text)
	}
	return mac.String(), nil
}

// ParseIP accepts an IPv4 or IPv6 address.
func ParseIP(text string) (string, error) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil || address.Zone() != "" {
		return "", fmt.Errorf("%q is not an IP address: write the address without a prefix length or a port, such as \"192.0.2.10\"", text)
	}
	return address.String(), nil
}

// ParseIPv4 accepts an address that DHCP can give to a MAC.
func ParseIPv4(text string) (string, error) {
	address, err := ParseIP(text)
	if strings.Contains(address, ":") {
		return "", errors.New("only IPv4 addresses are supported here")
	}
	return address, err
}

func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// clean returns text as parse spells it, or else as it is.
func clean(parse func(string) (string, error), text string) string {
	if parsed, err := parse(text); err == nil {
		return parsed
	}
	return strings.TrimSpace(text)
}

// digest is stored in markers: computing it differently would restart every guest.
func digest(parts ...string) string {
	encoded, _ := json.Marshal(parts)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
