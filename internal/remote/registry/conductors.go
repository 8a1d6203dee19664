package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

// Conductors lists Ironic's.
type Conductors struct {
	Connect func(context.Context) (*ironic.Client, error)
}

// List implements Registry.
func (c Conductors) List(ctx context.Context, _ registration.Goal) (listing registration.Listing, err error) {
	client, err := c.Connect(ctx)
	if err != nil {
		return listing, outageIf(ironic.MayComeUp(err) || openstack.LoginMayPass(err), err)
	}
	conductors, err := client.Conductors(ctx)
	switch {
	case ironic.IsForbidden(err):
		return listing, fmt.Errorf("the user is not an admin: give credentials that may list Ironic's conductors (%w)", err)
	case err != nil:
		return listing, outageIf(!errors.As(err, new(*openstack.Error)) || openstack.LoginMayPass(err), err)
	}
	for _, conductor := range conductors {
		service := registration.Service{Host: conductor.Hostname}
		if !conductor.Alive {
			service.Down = "it has stopped reporting"
		}
		listing.Services = append(listing.Services, service)
	}
	return listing, nil
}
