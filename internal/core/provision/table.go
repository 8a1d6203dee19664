// Package provision is Ironic's provision-state machine, and the way through it
// to a goal. It does no I/O, so a plan and an apply reach the same decisions.
package provision

import (
	"fmt"
	"maps"
	"slices"
)

// State is a node's provision_state.
type State string

// The provision states of Ironic.
const (
	Enroll         State = "enroll"
	Verifying      State = "verifying"
	Manageable     State = "manageable"
	Inspecting     State = "inspecting"
	InspectWait    State = "inspect wait"
	InspectFailed  State = "inspect failed"
	Cleaning       State = "cleaning"
	CleanWait      State = "clean wait"
	CleanHold      State = "clean hold"
	CleanFailed    State = "clean failed"
	Available      State = "available"
	Adopting       State = "adopting"
	AdoptFailed    State = "adopt failed"
	Deploying      State = "deploying"
	DeployWait     State = "wait call-back"
	DeployHold     State = "deploy hold"
	DeployFailed   State = "deploy failed"
	Active         State = "active"
	Deleting       State = "deleting"
	Error          State = "error"
	Rescuing       State = "rescuing"
	RescueWait     State = "rescue wait"
	Rescue         State = "rescue"
	RescueFailed   State = "rescue failed"
	Unrescuing     State = "unrescuing"
	UnrescueFailed State = "unrescue failed"
	Servicing      State = "servicing"
	ServiceWait    State = "service wait"
	ServiceHold    State = "service hold"
	ServiceFailed  State = "service failed"
)

// activity says who ends a state.
type activity int

const (
	resting activity = iota // a verb does
	failed                  // a verb does, and the last one went wrong
	busy                    // Ironic does
	held                    // an operator does
)

// occupancy says what is on the machine's disks.
type occupancy int

const (
	vacant     occupancy = iota
	installing           // an instance on its way to active
	running              // an instance that has been active
	broken               // what a failed deploy, rebuild or undeploy left
)

type verbs map[Verb]State

type row struct {
	activity  activity
	occupancy occupancy
	verbs     verbs
	// Where a busy state leads.
	success, failure State
}

// table is that of Ironic 39. Ironic 29 takes no abort in DeployWait or ServiceFailed, and 21 has no holds and no servicing.
var table = map[State]row{
	Enroll:     {resting, vacant, verbs{VerbManage: Verifying}, "", ""},
	Verifying:  {busy, vacant, nil, Manageable, Enroll},
	Manageable: {resting, vacant, verbs{VerbProvide: Cleaning, VerbClean: Cleaning, VerbInspect: Inspecting, VerbAdopt: Adopting}, "", ""},
	Available:  {resting, vacant, verbs{VerbManage: Manageable, VerbDeploy: Deploying}, "", ""},

	Inspecting:    {busy, vacant, nil, Manageable, InspectFailed},
	InspectWait:   {busy, vacant, verbs{VerbAbort: InspectFailed}, Manageable, InspectFailed},
	InspectFailed: {failed, vacant, verbs{VerbManage: Manageable, VerbInspect: Inspecting}, "", ""},

	Cleaning:    {busy, vacant, nil, Available, CleanFailed},
	CleanWait:   {busy, vacant, verbs{VerbAbort: CleanFailed}, Cleaning, CleanFailed},
	CleanHold:   {held, vacant, verbs{VerbAbort: CleanFailed, VerbUnhold: CleanWait}, "", ""},
	CleanFailed: {failed, vacant, verbs{VerbManage: Manageable}, "", ""},

	Adopting:    {busy, installing, nil, Active, AdoptFailed},
	AdoptFailed: {failed, vacant, verbs{VerbManage: Manageable, VerbAdopt: Adopting}, "", ""},

	Deploying:    {busy, installing, nil, Active, DeployFailed},
	DeployWait:   {busy, installing, verbs{VerbAbort: DeployFailed, VerbUndeploy: Deleting}, Deploying, DeployFailed},
	DeployHold:   {held, installing, verbs{VerbAbort: DeployFailed, VerbUnhold: DeployWait}, "", ""},
	DeployFailed: {failed, broken, verbs{VerbDeploy: Deploying, VerbRebuild: Deploying, VerbUndeploy: Deleting}, "", ""},
	Active:       {resting, running, verbs{VerbRebuild: Deploying, VerbUndeploy: Deleting, VerbRescue: Rescuing, VerbService: Servicing}, "", ""},

	Deleting: {busy, vacant, nil, Cleaning, Error},
	Error:    {failed, broken, verbs{VerbRebuild: Deploying, VerbUndeploy: Deleting}, "", ""},

	Rescuing:       {busy, running, nil, Rescue, RescueFailed},
	RescueWait:     {busy, running, verbs{VerbAbort: RescueFailed, VerbUndeploy: Deleting}, Rescuing, RescueFailed},
	Rescue:         {resting, running, verbs{VerbRescue: Rescuing, VerbUnrescue: Unrescuing, VerbUndeploy: Deleting}, "", ""},
	RescueFailed:   {failed, running, verbs{VerbRescue: Rescuing, VerbUnrescue: Unrescuing, VerbUndeploy: Deleting}, "", ""},
	Unrescuing:     {busy, running, nil, Active, UnrescueFailed},
	UnrescueFailed: {failed, running, verbs{VerbRescue: Rescuing, VerbUnrescue: Unrescuing, VerbUndeploy: Deleting}, "", ""},

	Servicing:     {busy, running, nil, Active, ServiceFailed},
	ServiceWait:   {busy, running, verbs{VerbAbort: ServiceFailed, VerbUndeploy: Deleting}, Servicing, ServiceFailed},
	ServiceHold:   {held, running, verbs{VerbAbort: ServiceFailed, VerbUnhold: ServiceWait, VerbService: Servicing}, "", ""},
	ServiceFailed: {failed, running, verbs{VerbAbort: Active, VerbRescue: Rescuing, VerbService: Servicing, VerbUndeploy: Deleting}, "", ""},
}

// UnknownStateError is a state that the table lacks.
type UnknownStateError struct{ State State }

func (e UnknownStateError) Error() string {
	return fmt.Sprintf("this provider does not know the provision state %q, and will not guess how to move the node out of that state", e.State)
}

// States lists every known state.
func States() []State { return slices.Sorted(maps.Keys(table)) }

// Known reports whether the table has s. The other predicates are false if not.
func (s State) Known() bool {
	_, ok := table[s]
	return ok
}

// After returns the state that verb leads to, if s accepts it.
func (s State) After(verb Verb) (State, bool) {
	next, ok := table[s].verbs[verb]
	return next, ok
}

// Verbs lists the verbs that s accepts.
func (s State) Verbs() []Verb { return slices.Sorted(maps.Keys(table[s].verbs)) }

// Outcomes returns where a busy state leads.
func (s State) Outcomes() (success, failure State) { return table[s].success, table[s].failure }

// Busy reports whether Ironic leaves s by itself.
func (s State) Busy() bool { return table[s].activity == busy }

// Failed reports whether s is where a failed operation ends.
func (s State) Failed() bool { return table[s].activity == failed }

// Held reports whether a hold step has paused the node until an operator ends that.
func (s State) Held() bool { return table[s].activity == held }

// Deployed reports whether an instance, whole or not, is on the machine.
func (s State) Deployed() bool { return table[s].occupancy != vacant }

// Running reports whether the machine holds an instance whose deploy succeeded.
func (s State) Running() bool { return table[s].occupancy == running }

// Broken reports whether a deploy, rebuild or undeploy failed.
func (s State) Broken() bool { return table[s].occupancy == broken }

// Idle reports whether the node rests without an instance.
func (s State) Idle() bool { return s == Enroll || s == Manageable || s == Available }
