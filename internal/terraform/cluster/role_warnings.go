package cluster

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
)

// forecast is what a plan expects of a role.
type forecast struct {
	settings
	members role.Members
	// tasks are those that limit and skip allow, and held the others.
	tasks, held role.Tasks
	batches     []rollout.Batch
	halt        *rollout.Halt
}

func (s settings) forecast(known role.Members) forecast {
	f := forecast{settings: s, members: s.Enlist(known)}
	f.held = s.Decide(f.members)
	f.tasks = s.Allowed(f.held)
	f.batches, f.halt = s.Forecast(f.members, f.held)
	for name := range f.tasks {
		delete(f.held, name)
	}
	return f
}

// lines returns the value of `rollout`. It must not use the words that pipelines look for in warnings.
func (f forecast) lines() []any {
	lines := []any{}
	for i, batch := range f.batches {
		var parts []string
		for _, work := range rollout.Works {
			var names []string
			for _, m := range batch {
				if m.Work == work {
					names = append(names, f.members[m.Name].Key)
				}
			}
			if len(names) > 0 {
				parts = append(parts, fmt.Sprintf("%s %s", work, strings.Join(names, ", ")))
			}
		}
		lines = append(lines, fmt.Sprintf("%d: %s", i+1, strings.Join(parts, "; ")))
	}
	return lines
}

// warn puts the role's name into each summary: Terraform folds warnings that share one.
func (s settings) warn(diags *diag.Diagnostics, summary, format string, args ...any) {
	diags.AddWarning(s.subject()+summary, fmt.Sprintf(format, args...))
}

func (s settings) subject() string {
	return "Role " + strings.ReplaceAll(s.ID(), role.Unknown, "(known after apply)")
}

// announce names every member whose disks or service the plan touches.
func (f forecast) announce(diags *diag.Diagnostics) {
	list := func(summary, detail string, applies func(*role.Member, role.Task) bool) {
		var lines []string
		for _, m := range f.members.Sorted() {
			if task, has := f.tasks[m.Name]; has && applies(m, task) {
				lines = append(lines, describeTask(m, task))
			}
		}
		if len(lines) > 0 {
			f.warn(diags, summary, "%s\n\n%s", strings.Join(lines, "\n"), detail)
		}
	}
	list(": this plan erases disks", "All data on these machines is lost.", func(_ *role.Member, t role.Task) bool { return t.Erases })
	list(": this plan reinstalls members", "The image overwrites their root disks. Other disks are kept.",
		func(_ *role.Member, t role.Task) bool { return t.Harm == impact.Installs })
	list(": this plan reinstalls nodes of the pool, and erases disks if a deploy fails", "The image overwrites the root disk of each node that they take. "+
		"A node that fails every attempt is cleaned and quarantined, and the member takes another. A deploy that has finished is not repeated.",
		func(_ *role.Member, t role.Task) bool { return t.Harm.Erases() })
	list(": this plan restarts members", "They keep their disks.", func(_ *role.Member, t role.Task) bool { return t.Work == rollout.Restart })
	evicted := func(m *role.Member, t role.Task) bool {
		return (t.Work == rollout.Remove || t.Work == rollout.Replace) && m.Entered && m.Holder == "" && m.Status == rollout.Unreachable && f.Scripts.Evict != ""
	}
	if len(f.Wanted) > 0 || len(among(f.members, func(m *role.Member) bool { return m.Status == rollout.Ready })) > 0 {
		list(": this plan removes unreachable members", "Unless they answer by then, evict runs for them on a ready member, in place of teardown.", evicted)
	} else {
		list(": this plan removes members with no script", "No member can be reached. Unless one answers by then, neither teardown nor evict runs.", evicted)
	}
	for _, m := range among(f.members, func(m *role.Member) bool { return f.tasks[m.Name].Refusal != "" }) {
		f.warn(diags, ": "+m.Key+" cannot take this change", "The apply fails for it: %s.", f.tasks[m.Name].Refusal)
	}
	for _, m := range f.members.Sorted() {
		if err := m.Obstacle(f.tasks[m.Name]); err != nil {
			f.warn(diags, ": "+m.Key+" cannot take this change now", "Unless this apply changes that first, it fails for %s", err)
		}
	}
	if f.halt != nil && len(f.tasks) > 0 {
		f.warn(diags, " cannot finish this rollout", "Unless its members recover first, the apply stops after %d batches: %s.\n\n%s", len(f.batches), f.halt, advice(f.halt))
	}
	if held := among(f.members, func(m *role.Member) bool { return f.held[m.Name].Work != rollout.None && !f.Policy.Skip[m.Name] }); len(held) > 0 {
		f.warn(diags, ": limit holds back work", "These members stay as they are: %s.", role.Names(held))
	}
}

func describeTask(m *role.Member, task role.Task) string {
	line := "- " + m.Key
	if machine := m.Machine.Name(); machine != "" {
		line += " on " + machine
	}
	line += ": " + string(task.Work)
	if task.Why != "" {
		line += " (" + task.Why + ")"
	}
	return line
}

func advice(halt *rollout.Halt) string {
	switch halt.Reason {
	case rollout.NoQuorum:
		return "Repair, replace or remove the members that are not ready first. To go on without a majority, as a role of one or two must, set quorum = false."
	case rollout.BatchFailed:
		return "The other members were not touched. Correct the change or take it back, and apply again. If the machines are to blame, name them in skip."
	}
	return "Repair them and apply again, which retries only those. Or name them in skip, or raise max_fail_percentage."
}

// troubles says why members are degraded. Those that fail alike share an entry.
func troubles(degraded []*role.Member) string {
	const most = 10
	var order []string
	alike := map[string][]*role.Member{}
	for _, m := range degraded {
		text := fmt.Sprintf("(%s): %s", m.Status, m.LastError)
		alike[text] = append(alike[text], m)
		if len(alike[text]) == 1 {
			order = append(order, text)
		}
	}
	var entries []string
	var rest []*role.Member
	for i, text := range order {
		if i < most {
			entries = append(entries, role.Names(alike[text])+" "+text)
		} else {
			rest = append(rest, alike[text]...)
		}
	}
	if len(rest) > 0 {
		entries = append(entries, "See last_error in members for "+role.Names(rest)+".")
	}
	return strings.Join(entries, "\n\n")
}
