package offline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"
)

// Result is what a validation or a plan gave.
type Result struct {
	Diagnostics []Diagnostic
	// Changes are by address. A resource whose plan failed has none.
	Changes map[string]Change

	t T
}

// Action is what a plan does with a resource.
type Action string

// The actions, as `terraform show -json` spells them, and Replace for its pair of delete and create.
const (
	NoOp    Action = "no-op"
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Change is the plan of one resource. Values are as encoding/json decodes them, or Unknown.
type Change struct {
	Action Action
	// Before is the state once it has been upgraded or moved.
	Before, After map[string]any
	// Private is the private state that the apply gets, by key.
	Private map[string]any
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	IsError bool
	// Address names the block, and Attribute the part of it, such as ports[0].address.
	Address, Attribute string
	Summary, Detail    string
}

func (d Diagnostic) String() string {
	severity := "Warning"
	if d.IsError {
		severity = "Error"
	}
	return fmt.Sprintf("%s: %s\n  with %s %s\n%s\n", severity, d.Summary, d.Address, d.Attribute, d.Detail)
}

// report records the diagnostics of a call, and returns whether the call succeeded.
func (r *Result) report(address string, diagnostics []*tfprotov6.Diagnostic) bool {
	for _, d := range diagnostics {
		r.Diagnostics = append(r.Diagnostics, Diagnostic{isError(d), address, pathText(d.Attribute), d.Summary, d.Detail})
	}
	return !slices.ContainsFunc(diagnostics, isError)
}

func isError(d *tfprotov6.Diagnostic) bool { return d.Severity == tfprotov6.DiagnosticSeverityError }

func pathText(path *tftypes.AttributePath) string {
	var text string
	for _, step := range path.Steps() {
		switch step := step.(type) {
		case tftypes.AttributeName:
			text += "." + string(step)
		case tftypes.ElementKeyString:
			text += fmt.Sprintf("[%q]", string(step))
		case tftypes.ElementKeyInt:
			text += fmt.Sprintf("[%d]", step)
		}
	}
	return strings.TrimPrefix(text, ".")
}

// String returns the diagnostics, much as the CLI prints them.
func (r Result) String() string {
	var text strings.Builder
	for _, d := range r.Diagnostics {
		fmt.Fprintln(&text, d)
	}
	return text.String()
}

// Failed reports whether there is an error.
func (r Result) Failed() bool {
	return slices.ContainsFunc(r.Diagnostics, func(d Diagnostic) bool { return d.IsError })
}

// Of returns the diagnostics of one resource alone.
func (r Result) Of(address string) Result {
	r.Diagnostics = slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d Diagnostic) bool { return d.Address != address })
	return r
}

// Succeeds requires that there is no error.
func (r Result) Succeeds() Result {
	r.t.Helper()
	require.False(r.t, r.Failed(), "%s", r)
	return r
}

// Fails requires an error, and then is Says.
func (r Result) Fails(phrases ...string) Result {
	r.t.Helper()
	require.True(r.t, r.Failed(), "there is no error:\n%s", r)
	return r.Says(phrases...)
}

// FailsOn requires an error on an attribute, or on a part of it, and then is Says.
func (r Result) FailsOn(attribute string, phrases ...string) Result {
	r.t.Helper()
	found := slices.ContainsFunc(r.Diagnostics, func(d Diagnostic) bool { return d.IsError && strings.HasPrefix(d.Attribute, attribute) })
	require.True(r.t, found, "there is no error on %s:\n%s", attribute, r)
	return r.Says(phrases...)
}

// Says requires each phrase in the diagnostics.
func (r Result) Says(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		require.True(r.t, r.has(phrase), "the diagnostics lack %q:\n%s", phrase, r)
	}
	return r
}

// Lacks requires that no phrase is in the diagnostics.
func (r Result) Lacks(phrases ...string) Result {
	r.t.Helper()
	for _, phrase := range phrases {
		require.False(r.t, r.has(phrase), "the diagnostics have %q:\n%s", phrase, r)
	}
	return r
}

func (r Result) has(phrase string) bool {
	return strings.Contains(strings.Join(strings.Fields(r.String()), " "), phrase)
}

// Harmless requires a plan that succeeds, and warns of no harm to a disk.
func (r Result) Harmless() Result {
	r.t.Helper()
	return r.Succeeds().Lacks("erases disks", "reinstalls")
}

// Does requires the action of one resource.
func (r Result) Does(action Action, address string) Result {
	r.t.Helper()
	change := r.Succeeds().Changes[address]
	if change.Action == Update && action == NoOp {
		require.Equal(r.t, change.Before, change.After, address)
	}
	require.Equal(r.t, action, change.Action, "%s\n%s", address, r)
	return r
}

// IsEmpty requires a plan that changes nothing.
func (r Result) IsEmpty() Result {
	r.t.Helper()
	for address := range r.Changes {
		r.Does(NoOp, address)
	}
	return r.Succeeds()
}
