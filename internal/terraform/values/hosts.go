package values

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
)

// MaxHosts is the limit of one role, one registration and one read of facts.
const MaxHosts = 10000

// ParseAddress accepts an IP address, a DNS name or an alias of ssh_config.
func ParseAddress(text string) (string, error) {
	if address, err := netip.ParseAddr(strings.Trim(text, " \t\r\n[]")); err == nil {
		return address.String(), nil
	}
	name, err := blueprint.ParseHostname(text)
	if err != nil {
		return "", fmt.Errorf("%q is not an IP address or a hostname. A port goes in `port`, and a user in the provider's ssh", text)
	}
	return name, nil
}

// CheckScript accepts text that a shell can be given.
func CheckScript(text string) error {
	switch {
	case len(text) > MaxKiB<<10:
		return fmt.Errorf("it is larger than the limit of %d KiB", MaxKiB)
	case strings.Contains(text, "\x00"):
		return errors.New("it holds a NUL byte: is it saved as UTF-16?")
	}
	return nil
}
