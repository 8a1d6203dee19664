package keystone

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/catalog"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
)

// ErrForeign is a service that another create has taken over.
var ErrForeign = errors.New("another workspace or resource has taken the service over")

// Entry is one resource's hold on a service. Its methods keep it true, also when they fail.
type Entry struct {
	Client *Client
	// ID is empty until the service is known to exist.
	ID string
	// Claim has no token after an import.
	Claim marker.Claim
	// Owned are the endpoints that the resource has made or imported.
	Owned []catalog.Endpoint

	// posts counts the tries to make the service.
	posts int
}

// Want is a configuration.
type Want struct {
	Settings
	Endpoints []catalog.Endpoint
}

// Create makes the service, or takes over the one that an unfinished create has left.
func (e *Entry) Create(ctx context.Context, want Want) error {
	return retry(ctx, func() (err error) {
		if want.Endpoints, err = e.Client.inRegions(ctx, want.Endpoints); err != nil {
			return err
		}
		if err = e.acquire(ctx, want); err != nil {
			return err
		}
		if err = e.converge(ctx, want); err != nil {
			return err
		}
		return e.dropTwins(ctx, want.Name)
	})
}

// Update writes what differs.
func (e *Entry) Update(ctx context.Context, want Want) error {
	return retry(ctx, func() (err error) {
		if want.Endpoints, err = e.Client.inRegions(ctx, want.Endpoints); err != nil {
			return err
		}
		return e.converge(ctx, want)
	})
}

// inRegions comes before any write, so that a misspelt region changes nothing.
func (c *Client) inRegions(ctx context.Context, endpoints []catalog.Endpoint) ([]catalog.Endpoint, error) {
	regions, err := list[struct{ ID string }](ctx, c, "regions", nil)
	var ids []string
	for _, region := range regions {
		ids = append(ids, region.ID)
	}
	for i := 0; err == nil && i < len(endpoints); i++ {
		endpoints[i].Region, err = catalog.Region(endpoints[i].Region, ids)
	}
	return endpoints, err
}

func (c *Client) named(ctx context.Context, name string) ([]Service, error) {
	services, err := c.services(ctx)
	return slices.DeleteFunc(services, func(s Service) bool { return !strings.EqualFold(s.Name, name) }), err
}

func taken(service Service) error {
	return fmt.Errorf("the catalog already has a service named %q, of type %q. Choose another name, "+
		"or manage the one that exists with: terraform import <address> %s", service.Name, service.Type, service.ID)
}

func (e *Entry) acquire(ctx context.Context, want Want) error {
	if e.ID != "" {
		return nil
	}
	// A service whose create lost its answer is found here, as unfinished work.
	found, err := e.Client.named(ctx, want.Name)
	if err != nil {
		return err
	}
	for _, service := range found {
		if !service.claim().ResumableBy(e.Claim.Owner) {
			return taken(service)
		}
	}
	var id string
	if len(found) > 0 {
		id = found[0].ID
		live, err := e.Client.endpoints(ctx, id)
		if err != nil {
			return err
		}
		e.Owned = slices.DeleteFunc(live, func(endpoint catalog.Endpoint) bool { return !slices.ContainsFunc(found[0].Declared, endpoint.SameURL) })
	} else {
		e.posts++
	}
	service := Service{Settings: want.Settings, Marker: marker.Encode(e.Claim), Declared: slices.Concat(e.Owned, want.Endpoints)}
	id, err = e.Client.write(ctx, "service", id, service)
	if err == nil {
		e.ID = id
	}
	return err
}

// dropTwins removes what a create that was given up has made after all.
func (e *Entry) dropTwins(ctx context.Context, name string) error {
	if e.posts < 2 {
		return nil
	}
	found, err := e.Client.named(ctx, name)
	for _, service := range found {
		if service.ID != e.ID && service.claim().Token == e.Claim.Token && err == nil {
			err = e.Client.remove(ctx, "service", service.ID)
		}
	}
	return err
}

// observe fails for a service that is no longer this resource's.
func (e *Entry) observe(ctx context.Context) (Service, []catalog.Endpoint, error) {
	service, err := e.Client.service(ctx, e.ID)
	if err != nil {
		return service, nil, err
	}
	if service.claim().Foreign(e.Claim.Token) {
		return service, nil, ErrForeign
	}
	endpoints, err := e.Client.endpoints(ctx, e.ID)
	return service, endpoints, err
}

func (e *Entry) converge(ctx context.Context, want Want) error {
	service, live, err := e.observe(ctx)
	if err != nil {
		return err
	}
	changes, err := catalog.Plan(live, e.Owned, want.Endpoints)
	if err != nil {
		return fmt.Errorf("%w. To manage that endpoint, first apply it with the URL that it has now. "+
			"Or take over all the service's endpoints with: terraform state rm <address>; terraform import <address> %s", err, e.ID)
	}
	if !strings.EqualFold(service.Name, want.Name) {
		if others, err := e.Client.named(ctx, want.Name); err != nil {
			return err
		} else if len(others) > 0 {
			return taken(others[0])
		}
	}
	if err := e.apply(ctx, changes); err != nil {
		return err
	}

	wanted := Service{Settings: want.Settings}
	if claim := service.claim(); claim.Unfinished {
		claim.Unfinished = false
		wanted.Marker, wanted.Declared = marker.Encode(claim), []catalog.Endpoint{}
	}
	if service.Settings != wanted.Settings || wanted.Marker != nil {
		_, err = e.Client.write(ctx, "service", e.ID, wanted)
	}
	return err
}

func (e *Entry) apply(ctx context.Context, changes catalog.Changes) error {
	for _, endpoint := range changes.Create {
		// It is owned from now on, because it may exist though no answer comes.
		if !slices.ContainsFunc(e.Owned, endpoint.SamePlace) {
			e.Owned = append(e.Owned, endpoint)
		}
		// The region goes as region_id: the older field `region` makes one that does not exist.
		fields := struct {
			catalog.Endpoint
			ServiceID string `json:"service_id"`
		}{endpoint, e.ID}
		if _, err := e.Client.write(ctx, "endpoint", "", fields); err != nil {
			return err
		}
	}
	for _, endpoint := range changes.Update {
		if _, err := e.Client.write(ctx, "endpoint", endpoint.ID, map[string]any{"url": endpoint.URL, "enabled": endpoint.Enabled}); err != nil {
			return err
		}
	}
	for _, endpoint := range changes.Delete {
		if err := e.Client.remove(ctx, "endpoint", endpoint.ID); err != nil {
			return err
		}
	}
	return nil
}

// StoredClaim reads the claim on the service.
func (e *Entry) StoredClaim(ctx context.Context) (claim marker.Claim, err error) {
	err = retry(ctx, func() error {
		service, err := e.Client.service(ctx, e.ID)
		claim = service.claim()
		return err
	})
	return claim, err
}

// Delete leaves a service that has endpoints of others, which would go with it, and returns those.
// The next create of its name takes such a service over, as that of a replacement must.
func (e *Entry) Delete(ctx context.Context) (foreign []catalog.Endpoint, err error) {
	err = retry(ctx, func() error {
		service, live, err := e.observe(ctx)
		if err != nil {
			return err
		}
		changes, _ := catalog.Plan(live, e.Owned, nil) // with nothing wanted, nothing is taken
		foreign = changes.Foreign
		if len(foreign) > 0 {
			if err := e.leave(ctx, service); err != nil {
				return err
			}
			return e.apply(ctx, changes)
		}
		return e.Client.remove(ctx, "service", e.ID)
	})
	return foreign, err
}

// KeepForResume leaves the service for the next create. A last write whose answer was lost may have marked it as finished.
func (e *Entry) KeepForResume(ctx context.Context) error {
	return retry(ctx, func() error {
		service, _, err := e.observe(ctx)
		if err != nil || service.claim().ResumableBy(e.Claim.Owner) {
			return err
		}
		return e.leave(ctx, service)
	})
}

func (e *Entry) leave(ctx context.Context, service Service) error {
	claim := e.Claim.KeptFor(e.Claim.Owner)
	_, err := e.Client.write(ctx, "service", e.ID, Service{Settings: service.Settings, Marker: marker.Encode(claim), Declared: slices.Concat(service.Declared, e.Owned)})
	return err
}
