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
	if override := s.cloud.settings.override(service); override != "" {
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

// wish is what the settings ask of a service's entry in the catalog.
type wish struct {
	kind, name, region string
	// interfaces are in the order of preference.
	interfaces []string
}

func (c Cloud) wish(service string) wish {
	s := c.settings
	w := wish{
		kind: cmp.Or(s.of(service, "service_type"), service), name: s.of(service, "service_name"),
		region: cmp.Or(c.Region, s.of(service, "region_name"), s["region_name"]),
	}
	for name := range strings.SplitSeq(cmp.Or(c.Interface, s.of(service, "interface", "endpoint_type"), s["interface"], "public"), ",") {
		w.interfaces = append(w.interfaces, strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), "url")) // older settings say "publicURL"
	}
	return w
}

func (w wish) isFor(entry tokens.CatalogEntry) bool {
	return (entry.Type == w.kind || slices.Contains(gophercloud.ServiceTypeAliases[w.kind], entry.Type)) && (w.name == "" || entry.Name == w.name)
}

func (s *Session) choose(catalog []tokens.CatalogEntry, service string) (string, error) {
	wanted := s.cloud.wish(service)
	var services, others []string
	var endpoints []tokens.Endpoint
	for _, entry := range catalog {
		services = append(services, entry.Type)
		if wanted.isFor(entry) {
			endpoints = append(endpoints, entry.Endpoints...)
		}
	}
	byRegion := map[string]string{}
	for i := 0; i < len(wanted.interfaces) && len(byRegion) == 0; i++ {
		for _, endpoint := range endpoints {
			region := cmp.Or(endpoint.RegionID, endpoint.Region)
			if endpoint.Interface == wanted.interfaces[i] && (wanted.region == "" || strings.EqualFold(region, wanted.region)) {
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
		problem = fmt.Sprintf("has no %s endpoint that is %s in %s: set `region` and `interface` to those of an endpoint that exists (%s)",
			service, strings.Join(wanted.interfaces, " or "), cmp.Or(wanted.region, "any region"), listed(others))
	case len(services) > 0 && (wanted.name != "" || wanted.kind != service):
		problem = fmt.Sprintf("has no service that fits %[1]s_service_type and %[1]s_service_name in %s (its types are %s)", service, s.cloud.Source, listed(services))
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
