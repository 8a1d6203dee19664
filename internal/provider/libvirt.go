package provider

import (
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
)

var errNoLibvirtURI = errors.New("the provider does not know where libvirt is: set `libvirt_uri` in the provider block, " +
	"`uri` in the resource, or LIBVIRT_DEFAULT_URI, for example to \"qemu:///system\"")

// hypervisors returns Backend.Libvirt. A LIBVIRT_DEFAULT_URI that is meant for
// other programs fails only the resources that would use it.
func (m model) hypervisors(logins *ssh.Pool, known bool) func(string) (*libvirt.Host, error) {
	pool := &libvirt.Pool{SSH: logins}
	return func(text string) (*libvirt.Host, error) {
		if !known {
			return nil, backend.ErrUnknownConfig
		}
		source := "uri"
		if strings.TrimSpace(text) == "" {
			source, text = "LIBVIRT_DEFAULT_URI", orEnv(m.LibvirtURI, "LIBVIRT_DEFAULT_URI")
		}
		if strings.TrimSpace(text) == "" {
			return nil, errNoLibvirtURI
		}
		uri, err := libvirt.ParseURI(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		return pool.Host(uri), nil
	}
}
