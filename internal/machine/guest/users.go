package guest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"libvirt.org/go/libvirtxml"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

// use tells the domains that need something. libvirt does not check.
type use func(libvirt.Definitions) bool

// inAnyDefinition counts what a domain runs with, will start with, or can go back to.
func inAnyDefinition(has func(*libvirtxml.Domain) bool) use {
	return func(domain libvirt.Definitions) bool { return slices.ContainsFunc(domain.All, has) }
}

func opens(volume libvirt.Volume) use {
	return inAnyDefinition(func(definition *libvirtxml.Domain) bool {
		return slices.Contains(pathOf(volume).Files(definition), volume.Path)
	})
}

func pathOf(volume libvirt.Volume) blueprint.Paths {
	return blueprint.Paths{{Pool: volume.Pool, Name: volume.Name}: volume.Path}
}

// users names the domains for which uses holds.
func (h Hypervisor) users(ctx context.Context, uses use) (names []string, err error) {
	domains, err := h.Host.AllDomains(ctx)
	for _, domain := range slices.DeleteFunc(domains, func(domain libvirt.Definitions) bool { return !uses(domain) }) {
		name := "domain " + domain.Stored.Name
		if m, _ := blueprint.DomainMarker(domain.Stored); m.Unfinished {
			name += " (an unfinished create: if no Terraform state has this domain, import it)"
		}
		names = append(names, name)
	}
	return names, err
}

var (
	// yielding holds shutdown timeouts by yielder.
	yielding sync.Map
	// anyYields saves most runs a reading of every domain.
	anyYields atomic.Bool
)

// yielder has the token because a create may take the domain over, and the UUID because a clone has the same token.
type yielder struct{ uuid, token string }

// Yield lets this process stop or remove a spared domain that stands in the way of a change
// to its volumes, networks or pool. It is not in the Terraform state by then, so no later plan could.
func (d *Domain) Yield(shutdownSeconds uint) {
	yielding.Store(yielder{d.Definition.UUID, d.Marker.Token}, shutdownSeconds)
	anyYields.Store(true)
}

// clearAway applies a step to the domains that yield, and for which uses holds.
func (h Hypervisor) clearAway(ctx context.Context, uses use, step func(*Domain, context.Context, uint) error) error {
	if !anyYields.Load() {
		return nil
	}
	domains, err := h.Host.AllDomains(ctx)
	for _, domain := range domains {
		m, _ := blueprint.DomainMarker(domain.Stored)
		if shutdownSeconds, yields := yielding.Load(yielder{domain.Stored.UUID, m.Token}); yields && uses(domain) {
			d := &Domain{Domain: libvirt.Domain{Definition: domain.Stored}, Marker: m, on: h}
			if err := libvirt.IgnoreNotFound(step(d, ctx, shutdownSeconds.(uint))); err != nil {
				return fmt.Errorf("the unfinished domain %s is in the way: %w", domain.Stored.Name, err)
			}
		}
	}
	return err
}
