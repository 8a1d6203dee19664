// Package registration decides, from one answer of a registry, which hosts have joined and why the others have not.
package registration

import (
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
)

// Goal is how far a service must have got. Each includes the one before.
type Goal string

// The values of `until`.
const (
	Registered Goal = "registered"
	Up         Goal = "up"
	Mapped     Goal = "mapped"
)

// Service is one entry of a registry. Its zero flags mean that all is well.
type Service struct {
	Host string
	// Down and Disabled say why, if it is.
	Down, Disabled string
	Unmapped       bool
}

// Listing is one answer of a registry.
type Listing struct {
	Services []Service
	// Gap says which part of the registry did not answer. A host may be there, so it is not absent.
	Gap string
	// Note is a likely cause of all hosts being absent.
	Note string
}

// Missing is a host that has not reached the goal.
type Missing struct{ Host, Why string }

// Verdict holds each host once, as the user spells it, in order.
type Verdict struct {
	Registered []string
	Missing    []Missing
	Note       string
}

// Judge fails if the listing has a gap that one of the hosts may be in.
func Judge(hosts []string, goal Goal, listing Listing) (Verdict, error) {
	// A host that has moved is listed in two cells.
	faults := map[string][]string{}
	for _, service := range listing.Services {
		name, found := Key(service.Host), service.faults(goal)
		if known, listed := faults[name]; !listed || len(found) < len(known) {
			faults[name] = found
		}
	}

	hosts = distinct(hosts)
	others := lookAlikes(listing.Services, hosts)
	verdict := Verdict{Note: listing.Note}
	for _, host := range hosts {
		switch found, listed := faults[Key(host)]; {
		case listed && len(found) == 0:
			verdict.Registered = append(verdict.Registered, host)
		case listed:
			verdict.Missing = append(verdict.Missing, Missing{host, strings.Join(found, ", ")})
		case listing.Gap != "":
			return Verdict{}, errors.New(listing.Gap)
		case len(others[stem(host)]) > 0:
			verdict.Missing = append(verdict.Missing, Missing{host, "absent, but the registry has " + excerpt.Names(others[stem(host)])})
		default:
			verdict.Missing = append(verdict.Missing, Missing{host, "absent"})
		}
	}
	return verdict, nil
}

func (s Service) faults(goal Goal) (faults []string) {
	if goal != Registered && s.Down != "" {
		faults = append(faults, "down ("+s.Down+")")
	}
	if goal != Registered && s.Disabled != "" {
		faults = append(faults, "disabled ("+s.Disabled+")")
	}
	if goal == Mapped && s.Unmapped {
		faults = append(faults, "unmapped (run nova-manage cell_v2 discover_hosts --by-service)")
	}
	return faults
}

// Total is the number of hosts.
func (v Verdict) Total() int { return len(v.Registered) + len(v.Missing) }

// MissingHosts returns their names.
func (v Verdict) MissingHosts() (hosts []string) {
	for _, missing := range v.Missing {
		hosts = append(hosts, missing.Host)
	}
	return hosts
}

// Headline counts the missing hosts.
func (v Verdict) Headline() string {
	if len(v.Missing) == 1 {
		return fmt.Sprintf("1 of %d hosts is missing", v.Total())
	}
	return fmt.Sprintf("%d of %d hosts are missing", len(v.Missing), v.Total())
}

// Report has a line for each missing host, and names no other.
func (v Verdict) Report() string {
	var lines []string
	for _, missing := range v.Missing {
		lines = append(lines, "- "+missing.Host+": "+missing.Why)
	}
	if v.Note != "" {
		lines = append(lines, "", v.Note)
	}
	return strings.Join(lines, "\n")
}
