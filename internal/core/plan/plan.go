// Package plan decides what an apply does to a machine, from the prior state, the
// configuration and the last refresh. It does no I/O and knows no Terraform types.
//
// A setting that is known only after apply is planned with each value that it
// can take, and the impacts are united. So no plan made later can find more harm.
package plan

import (
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
)

// Maybe lists the values that a setting can turn out to have. An empty one has the zero value.
type Maybe[T any] []T

// Is returns a setting that is known.
func Is[T any](value T) Maybe[T] { return Maybe[T]{value} }

// Either returns a flag that is known only after apply.
func Either() Maybe[bool] { return Maybe[bool]{false, true} }

// Flag returns Either if the flag is unknown.
func Flag(value, unknown bool) Maybe[bool] {
	if unknown {
		return Either()
	}
	return Is(value)
}

// Vary returns each case once for each value of a setting.
func Vary[C, T any](cases []C, setting Maybe[T], set func(*C, T)) []C {
	if len(setting) == 0 {
		return cases
	}
	varied := make([]C, 0, len(cases)*len(setting))
	for _, each := range cases {
		for _, value := range setting {
			set(&each, value)
			varied = append(varied, each)
		}
	}
	return varied
}

// Snapshot is a node as the last refresh or apply saw it. Plans rest on it and
// not on a new read, so that the plan that apply makes again comes out the same.
type Snapshot struct {
	UUID string         `json:"uuid,omitempty"`
	Name string         `json:"name"`
	Node provision.Node `json:"node"`
	// At is the node's provision_updated_at.
	At       string `json:"at,omitempty"`
	Instance string `json:"instance,omitempty"`
	// Foreign is set when another create has taken the node over.
	Foreign bool       `json:"foreign,omitempty"`
	Disks   disks.Node `json:"disks,omitzero"`
}

// Impact returns what route does to this very instance.
func (s Snapshot) Impact(route provision.Route) impact.Impact {
	result := impact.Impact{
		Harm: route.Harm, Instance: s.Instance, Vacant: !s.Node.State.Deployed(),
		Subject: "Node " + s.Name, Certain: route.Certain, Route: route.String(),
		// Without cleaning, the data of earlier instances stays on the disks, and someone may count on that.
		HoldsData: s.Node.WasActive || s.Node.Adopted || s.Node.SkipsCleaning,
	}
	if !s.Node.State.Busy() {
		result.Seen = s.At
	}
	return result
}

// Result is the plan for one node.
type Result struct {
	Impact impact.Impact
	// Route is empty while Undecided.
	Route provision.Route
	// Undecided is set when the route depends on values that are known only after apply.
	Undecided bool
	// Parts are the undeploy and the deploy of a replacement. Each has a warning of its own.
	Parts []impact.Impact
	// Notices are the warnings other than the impact's own.
	Notices []impact.Notice
}

// Warnings returns all that the plan has to say.
func (r Result) Warnings() (all []impact.Notice) {
	parts := r.Parts
	if parts == nil {
		parts = []impact.Impact{r.Impact}
	}
	for _, part := range parts {
		if warning, harmful := part.Warning(); harmful {
			all = append(all, warning)
		}
	}
	return append(all, r.Notices...)
}

// result words a route. aim completes "cannot be".
func (s Snapshot) result(route provision.Route, err error, aim string) Result {
	result := Result{Impact: s.Impact(route), Route: route}
	switch {
	case err != nil:
		result.Notices = s.notice(" is in an unknown state", "The apply fails for this node: %s. Upgrade the provider.", err)
	case route.Refusal != "":
		result.Notices = s.refusal(aim, route.Refusal)
	}
	return result
}

func (s Snapshot) refusal(aim string, why provision.Refusal) []impact.Notice {
	cause, advice := why.Explain(s.Node)
	return s.notice(" cannot be "+aim, "The node is in %q, and %s. Unless that changes first, the apply fails for this node.\n\n%s", s.Node.State, cause, advice)
}

func (s Snapshot) notice(summary, format string, args ...any) []impact.Notice {
	return []impact.Notice{{Summary: "Node " + s.Name + summary, Detail: fmt.Sprintf(format, args...)}}
}

// unite plans each way in which the unknown values can turn out.
func unite[C any](cases []C, plan func(C) Result) Result {
	united := plan(cases[0])
	for _, each := range cases[1:] {
		other := plan(each)
		united.Impact = united.Impact.Or(other.Impact)
		if united.Undecided || other.Undecided || !united.Route.Equal(other.Route) {
			united = Result{Impact: united.Impact, Undecided: true}
		}
	}
	return united
}

// assumeUnlocked finds the route as if protection and maintenance were lifted, which
// the same apply may do, and keeps the refusal that holds until then.
func assumeUnlocked(node provision.Node, find func(provision.Node) (provision.Route, error)) (provision.Route, error) {
	now, _ := find(node)
	node.Protected, node.Maintenance = false, provision.NoMaintenance
	route, err := find(node)
	route.Refusal = now.Refusal
	return route, err
}
