// Package catalog decides which endpoints of a Keystone service are a resource's own, and how they change.
// The resource owns the places, each an interface in a region, that its state names. Others may own the rest.
package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Endpoint has an ID only if it is from Keystone.
type Endpoint struct {
	ID        string `json:"id,omitempty"`
	Interface string `json:"interface"`
	Region    string `json:"region_id,omitempty"`
	URL       string `json:"url"`
	Enabled   bool   `json:"enabled"`
}

// Place is how messages name an endpoint.
func (e Endpoint) Place() string { return e.Interface + " in " + cmp.Or(e.Region, "no region") }

// SamePlace reports whether a client could not choose between the two.
func (e Endpoint) SamePlace(other Endpoint) bool {
	return e.Interface == other.Interface && strings.EqualFold(e.Region, other.Region)
}

// SameURL reports whether the two have the same place and URL.
func (e Endpoint) SameURL(other Endpoint) bool { return e.SamePlace(other) && e.URL == other.URL }

// InPlaces returns the endpoints that share a place with one of the others.
func InPlaces(endpoints, others []Endpoint) []Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(e Endpoint) bool { return !slices.ContainsFunc(others, e.SamePlace) })
}

// Changes are in the order that leaves clients an endpoint throughout.
type Changes struct {
	Create, Update, Delete []Endpoint
	// Foreign endpoints stay as they are.
	Foreign []Endpoint
}

// TakenError is someone else's endpoint in a wanted place.
type TakenError struct{ Endpoint }

func (e TakenError) Error() string {
	return fmt.Sprintf("the service already has an endpoint that is %s, with the URL %s, and this resource does not manage that endpoint", e.Place(), e.URL)
}

// Plan takes live to want. It deletes only what owned shows, as the plan did, and exact copies of what is wanted.
func Plan(live, owned, want []Endpoint) (changes Changes, err error) {
	rest := slices.Clone(live)
	for _, wanted := range want {
		index := slices.IndexFunc(rest, wanted.SameURL)
		if index < 0 {
			index = slices.IndexFunc(rest, func(e Endpoint) bool { return wanted.SamePlace(e) && slices.ContainsFunc(owned, e.SameURL) })
		}
		if index < 0 {
			index = slices.IndexFunc(rest, wanted.SamePlace)
			if index >= 0 && !slices.ContainsFunc(owned, wanted.SamePlace) {
				return Changes{}, TakenError{rest[index]}
			}
		}
		if index < 0 {
			changes.Create = append(changes.Create, wanted)
			continue
		}
		if found := rest[index]; found.URL != wanted.URL || found.Enabled != wanted.Enabled {
			found.URL, found.Enabled = wanted.URL, wanted.Enabled
			changes.Update = append(changes.Update, found)
		}
		rest = slices.Delete(rest, index, index+1)
	}
	for _, left := range rest {
		if slices.ContainsFunc(owned, left.SameURL) || slices.ContainsFunc(want, left.SameURL) {
			changes.Delete = append(changes.Delete, left)
		} else {
			changes.Foreign = append(changes.Foreign, left)
		}
	}
	return changes, nil
}

// Region returns a region's id as Keystone spells it.
func Region(name string, regions []string) (string, error) {
	if name == "" || slices.Contains(regions, name) {
		return name, nil
	}
	if index := slices.IndexFunc(regions, func(id string) bool { return strings.EqualFold(id, name) }); index >= 0 {
		return regions[index], nil
	}
	return "", fmt.Errorf("there is no region %q: correct the name, or make the region with `openstack region create`. The regions are: %s",
		name, cmp.Or(strings.Join(slices.Sorted(slices.Values(regions)), ", "), "none"))
}
