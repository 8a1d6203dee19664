package plan

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the transcripts in testdata")

func seenIn(state provision.State, change func(*Snapshot)) Snapshot {
	const root = `{"serial":"root-disk"}`
	seen := Snapshot{
		Name: "m1", Node: provision.Node{State: state, WasActive: state.Running(), Claimed: state.Deployed()},
		Disks: disks.Node{Hint: root, Installed: disks.Root{Hint: root}},
	}
	if change != nil {
		change(&seen)
	}
	return seen
}

// The transcript is what users read. After a change, run go test -rewrite, and read the diff.
func TestWarningsOfNodesAndDeployments(t *testing.T) {
	active, available, manageable := seenIn(provision.Active, nil), Is(provision.ToAvailable), Is(provision.ToManageable)
	update := func(d Deployment) Result {
		_, result := d.Plan()
		return result
	}
	var transcript strings.Builder
	for _, tc := range []struct {
		story  string
		result Result
	}{
		{"a new node", Node{Seen: seenIn(provision.Enroll, nil), Target: available}.Plan()},
		{"a new node that is only managed", Node{Seen: seenIn(provision.Enroll, nil), Target: manageable}.Plan()},
		{"a dead BMC is tried again", Node{Seen: seenIn(provision.Enroll, nil), GivenUp: true, Target: available}.Plan()},
		{"a failed deploy is recovered", Node{Seen: seenIn(provision.DeployFailed, nil), PriorTarget: provision.ToAvailable, Target: manageable}.Plan()},
		{"a running node is to be manageable", Node{Seen: active, PriorTarget: provision.ToAvailable, Target: manageable}.Plan()},
		{"an adopted node, with allow_undeploy unknown", Node{
			Seen: seenIn(provision.Active, func(s *Snapshot) { s.Node.Adopted = true }), PriorTarget: provision.ToAvailable, Target: manageable, AllowUndeploy: Either(),
		}.Plan()},
		{"a running node is destroyed", Removal{AllowUndeploy: true}.Plan(active, false)},
		{"a first deploy", Install{}.Fresh(seenIn(provision.Available, nil))},
		{"a first deploy that quarantines", Install{Quarantine: Is(true)}.Fresh(seenIn(provision.Available, nil))},
		{"a first deploy on a node that is not known", Anywhere()},
		{"no change", update(Deployment{Seen: active})},
		{"a new image", update(Deployment{Seen: active, Outdated: true})},
		{"a new image, with no hint", update(Deployment{Seen: seenIn(provision.Active, func(s *Snapshot) { s.Disks = disks.Node{} }), Outdated: true})},
		{"a new image, and a moved hint", update(Deployment{Seen: seenIn(provision.Active, func(s *Snapshot) { s.Disks.Hint = `{"serial":"data-disk"}` }), Outdated: true})},
		{"a new image on a protected node", update(Deployment{Seen: seenIn(provision.Active, func(s *Snapshot) { s.Node.Protected = true }), Outdated: true})},
		{"a new image, by replacement", update(Deployment{Seen: active, Outdated: true, Replaces: Is(true)})},
		{"a new image, with on_change unknown", update(Deployment{Seen: active, Outdated: true, Replaces: Either()})},
		{"a deployment is destroyed", Undeploy(active)},
	} {
		fmt.Fprintf(&transcript, "# %s (loses data: %t)\n", tc.story, tc.result.Impact.LosesData())
		for _, warning := range tc.result.Warnings() {
			fmt.Fprintf(&transcript, "Warning: %s\n  %s\n", warning.Summary, strings.ReplaceAll(warning.Detail, "\n\n", "\n  "))
		}
		transcript.WriteString("\n")
	}
	const file = "testdata/nodes.txt"
	if *rewrite {
		require.NoError(t, os.WriteFile(file, []byte(transcript.String()), 0o600))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, string(want), transcript.String())
}

func TestEveryHarmHasItsPhraseInAWarning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		maybe := func(name string) Maybe[bool] {
			return rapid.SampledFrom([]Maybe[bool]{Is(false), Is(true), Either()}).Draw(t, name)
		}
		seen := seenIn(rapid.SampledFrom(provision.States()).Draw(t, "state"), func(s *Snapshot) {
			s.Node.SkipsCleaning, s.Node.Protected = rapid.Bool().Draw(t, "skips cleaning"), rapid.Bool().Draw(t, "protected")
			s.Disks.Hint = rapid.SampledFrom([]disks.Hint{s.Disks.Hint, disks.NoHint}).Draw(t, "hint")
		})
		install := Install{CleanBetweenAttempts: maybe("retry_via"), Quarantine: maybe("on_failure")}
		_, update := Deployment{Seen: seen, Install: install, Outdated: true, Replaces: maybe("on_change")}.Plan()
		node := Node{Seen: seen, Target: Maybe[provision.Target]{provision.ToAvailable, provision.ToManageable}, AllowUndeploy: maybe("allow_undeploy")}
		for _, result := range []Result{
			update, install.Fresh(seen), install.Resume(seen), install.Release(seen), Anywhere(), Undeploy(seen), node.Plan(), Removal{AllowUndeploy: true}.Plan(seen, true),
		} {
			says := func(phrase string) bool {
				return slices.ContainsFunc(result.Warnings(), func(n impact.Notice) bool { return strings.Contains(n.Summary, phrase) })
			}
			require.Equal(t, result.Impact.Harm.Erases(), says("erases disks"), "%+v", result)
			require.Equal(t, result.Impact.Harm.Any(impact.Installs), says("reinstalls"), "%+v", result)
			require.False(t, result.Impact.Harm.Erases() && strings.Contains(fmt.Sprint(result.Warnings()), disks.Kept), "%+v", result)
		}
	})
}
