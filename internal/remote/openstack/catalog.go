package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// Interfaces are those that a catalog can have.
var Interfaces = []string{"public", "internal", "admin"}

// Endpoint returns the override or the catalog's URL for a type of service, such as "baremetal". It fails with an *Error.
func (s *Session) Endpoint(ctx context.Context, service string) (string, error) {
	if override := s.cloud.settings[service+"_endpoint_override"]; override != "" {
		return override, nil
	}
	if s.URL == "" {
		return "", &Error{message: fmt.Sprintf("%v, so there is no catalog to find the %s endpoint in", s.cloud.needs("auth_url"), service)}
	}
	known := s.current.Load()
	if address, err := s.choose(known.catalog, service); err == nil {
		return address, nil
	}
	// The service may have been registered since the token was issued.
	if err := s.Renew(ctx, known.token); err != nil {
		return "", err
	}
	return s.choose(s.current.Load().catalog, service)
}

// ForgetCatalog makes the next Endpoint ask Keystone again.
func (s *Session) ForgetCatalog() {
	known := s.current.Load()
	s.current.CompareAndSwap(known, &grant{token: known.token})
}

func (s *Session) choose(catalog []tokens.CatalogEntry, service string) (string, error) {
	// Older settings say "publicURL".
	wanted := strings.TrimSuffix(strings.ToLower(cmp.Or(s.cloud.Interface, "public")), "url")
	byRegion := map[string]string{}
	var services, others []string
	for _, entry := range catalog {
		services = append(services, entry.Type)
		if entry.Type != service && !slices.Contains(gophercloud.ServiceTypeAliases[service], entry.Type) {
			continue
		}
		for _, endpoint := range entry.Endpoints {
			region := cmp.Or(endpoint.RegionID, endpoint.Region)
			if endpoint.Interface == wanted && (s.cloud.Region == "" || strings.EqualFold(region, s.cloud.Region)) {
				byRegion[region] = cmp.Or(byRegion[region], endpoint.URL)
			}
			others = append(others, endpoint.Interface+" in "+cmp.Or(region, "no region"))
		}
	}

	var problem string
	switch addresses := slices.Compact(slices.Sorted(maps.Values(byRegion))); {
	case len(addresses) == 1:
		return addresses[0], nil
	case len(addresses) > 1:
		problem = fmt.Sprintf("has %s endpoints in several regions: set `region` to one of %s", service, listed(slices.Collect(maps.Keys(byRegion))))
	case len(others) > 0:
		problem = fmt.Sprintf("has no %s endpoint that is %s in %s: set `region` and `interface` to one that it has (%s)",
			service, wanted, cmp.Or(s.cloud.Region, "any region"), listed(others))
	case len(services) > 0:
		setting := service + "_endpoint_override"
		if service == "baremetal" {
			setting = "url"
		}
		problem = fmt.Sprintf("has no %s endpoint: register one, or set `%s` (its services are %s)", service, setting, listed(services))
	default:
		problem = fmt.Sprintf("is empty, as it is for a token with no scope: give a project or a system scope in %s", s.cloud.Source)
	}
	return "", &Error{message: fmt.Sprintf("the catalog of the Keystone at %s %s", s.URL, problem)}
}

func listed(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
