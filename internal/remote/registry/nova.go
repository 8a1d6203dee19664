package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/nova"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

// Nova lists the services of one binary.
type Nova struct {
	Session func() (*openstack.Session, error)
	Binary  string
}

// List implements Registry.
func (n Nova) List(ctx context.Context, goal registration.Goal) (listing registration.Listing, err error) {
	defer func() { err = outageIf(openstack.MayPass(err), err) }()
	session, err := n.Session()
	if err != nil {
		return listing, err
	}
	client, err := nova.New(ctx, session)
	if err != nil {
		return listing, err
	}
	services, err := client.Services(ctx)
	if err != nil {
		return listing, err
	}
	if len(services) == 0 {
		// A working Nova lists at least its conductor.
		return listing, &Outage{errors.New(`Nova answered {"services": []}, as it does when the database of a cell with no mapped hosts is broken`)}
	}
	listing = n.read(services)
	if goal == registration.Mapped {
		err = markUnmapped(ctx, client, listing.Services)
	}
	if err != nil && listing.Gap != "" {
		err = fmt.Errorf("%s; then %w", listing.Gap, err)
	}
	return listing, err
}

func (n Nova) read(services []nova.Service) (listing registration.Listing) {
	var binaries []string
	for _, service := range services {
		binaries = append(binaries, service.Binary)
		if service.InBrokenCell() {
			listing.Gap = `Nova answered with services whose status is "UNKNOWN": the database of a cell is broken or out of its reach`
		} else if service.Binary == n.Binary {
			listing.Services = append(listing.Services, describe(service))
		}
	}
	if len(listing.Services) == 0 {
		listing.Note = fmt.Sprintf("Nova has no %s on any host. Its binaries are: %s.", n.Binary, excerpt.Names(binaries))
	}
	return listing
}

func describe(service nova.Service) registration.Service {
	found := registration.Service{Host: service.Host}
	switch {
	case service.ForcedDown:
		found.Down = "forced down"
	case service.UpdatedAt == "":
		// Nova calls it up, even if it died at once.
		found.Down = "it has registered, but never reported"
	case service.State != "up":
		seconds, _, _ := strings.Cut(service.UpdatedAt, ".")
		found.Down = "its record last changed at " + seconds + " UTC"
	}
	if service.Status != "enabled" {
		found.Disabled = cmp.Or(service.DisabledReason, "no reason is recorded")
	}
	return found
}

func markUnmapped(ctx context.Context, client *nova.Client, services []registration.Service) error {
	mapped, err := client.HypervisorHosts(ctx)
	if err != nil {
		return err
	}
	for i, service := range services {
		// An Ironic compute has no hypervisor until it is given a node.
		if !mapped[service.Host] && strings.HasSuffix(service.Host, "-ironic") {
			if mapped[service.Host], err = client.IsMapped(ctx, service.Host); err != nil {
				return err
			}
		}
		services[i].Unmapped = !mapped[service.Host]
	}
	return nil
}
