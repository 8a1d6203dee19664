package cluster

import (
	"fmt"
	"slices"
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

// lines returns the value of `rollout`.
func (f forecast) lines() []any {
	lines := []any{}
	for i, batch := range f.batches {
		lines = append(lines, fmt.Sprintf("%d: %s", i+1, f.members.Describe(batch)))
		for _, m := range batch {
			if f.tasks[m.Name].Inherits {
				lines[i] = lines[i].(string) + takesOver(f.members[m.Name])
			}
		}
	}
	return lines
}

func takesOver(m *role.Member) string { return "; " + m.Key + " takes over its node" }

// inheritAsPlanned has a Create, which gets no private data, take over the nodes that the planned `rollout` says it does.
func (f forecast) inheritAsPlanned(planned any) {
	lines := fmt.Sprint(planned)
	for name, task := range f.tasks {
		task.Inherits = f.Wanted[name].Adopt && !f.members[name].Machine.Held() && strings.Contains(lines, takesOver(f.members[name]))
		f.tasks[name] = task
	}
}

// warn puts the role's name into each summary: Terraform folds warnings that share one.
func (s settings) warn(diags *diag.Diagnostics, summary, format string, args ...any) {
	diags.AddWarning(s.subject()+summary, fmt.Sprintf(format, args...))
}

// warnOfManyInstances names a cost that the provider cannot shed. Each instance has a sensitive attribute, user_data,
// and Terraform compares the path of each with that of every value in the role.
func (s settings) warnOfManyInstances(diags *diag.Diagnostics) {
	const most = 1000
	if count := len(s.model.Instances.Elements()); count > most {
		s.warn(diags, " has so many instances that Terraform is slow", "The role has %d instances, and Terraform's own time for each plan grows with the square of that number: "+
			"about two minutes for 2,000. Split the role into roles of at most %d instances, or use size, which has no such cost.", count, most)
	}
}

func (s settings) subject() string {
	return "Role " + strings.ReplaceAll(s.ID(), role.Unknown, "(known after apply)")
}

// announce names every member whose disks or service the plan touches.
func (f forecast) announce(diags *diag.Diagnostics) {
	var harms listing
	members := f.members.Sorted()
	for _, m := range members {
		task := f.tasks[m.Name]
		for _, each := range []impact.Impact{task.Erase, task.Install} {
			if each.Harm != impact.Harmless {
				harms.add(": this plan "+phrase(each), describeTask(m, each.Subject, task), append([]string{each.Explanation()}, each.Details...)...)
			}
		}
		leaves := task.Work == rollout.Remove || task.Work == rollout.Replace
		switch {
		case !leaves || !m.Entered || m.Holder != "" || !f.Evicts(m, task) || f.Scripts.Evict == "":
		case !f.Scripts.EvictsOnPeer():
			harms.add(": this plan removes unreachable members", describeTask(m, m.Machine.Name(), task), "Unless these members answer during the apply, evict runs for them in place of teardown.")
		case len(f.Wanted) > 0 || slices.ContainsFunc(members, func(m *role.Member) bool { return m.Status == rollout.Ready }):
			harms.add(": this plan removes unreachable members", describeTask(m, m.Machine.Name(), task),
				"Unless these members answer during the apply, evict runs for them on a ready member, in place of teardown.")
		default:
			harms.add(": this plan removes members with no script", describeTask(m, m.Machine.Name(), task),
				"No member can be reached. Unless a member answers during the apply, neither teardown nor evict runs. If the cluster needs those scripts' work, do it by hand.")
		}
	}
	for _, summary := range harms.summaries {
		detail := harms.detail(summary)
		if pool, onNodes := f.Source.(*role.BareMetal); onNodes && (strings.Contains(summary, "reinstalls") || strings.Contains(summary, "erases disks")) {
			detail += "\n\n" + pool.Policy()
		}
		f.warn(diags, summary, "%s", detail)
	}
	for _, m := range members {
		if refusal := f.tasks[m.Name].Refusal; refusal != "" {
			f.warn(diags, ": "+m.Key+" cannot take this change", "The apply will fail for this member: %s.", refusal)
		}
		for _, notice := range f.tasks[m.Name].Notices {
			f.warn(diags, ": "+notice.Summary, "%s", notice.Detail)
		}
		for _, obstacle := range f.tasks[m.Name].Obstacles {
			f.warn(diags, ": "+m.Key+" cannot take this change now", "%s.\n\n%s", obstacle.Summary, obstacle.Detail)
		}
	}
	if f.halt != nil && len(f.tasks) > 0 {
		f.warn(diags, " cannot finish this rollout", "Unless its members recover first, the apply stops after %d batches: %s.\n\n%s", len(f.batches), f.halt, advice(f.halt))
	}
	if held := among(f.members, func(m *role.Member) bool { return f.held[m.Name].Work != rollout.None && !f.Policy.Ignores(m.Name) }); len(held) > 0 {
		f.warn(diags, ": limit holds back work", "These members have changes waiting, but are not in limit, so they stay as they are: %s.", role.Names(held))
	}
}

// phrase is an impact's own, said of several members.
func phrase(of impact.Impact) string {
	installs := "reinstalls members"
	switch {
	case of.HoldsData:
	case strings.HasSuffix(of.Subject, role.Pool):
		installs = "installs new members, which reinstalls nodes of the pool"
	default:
		installs = "installs new members, which reinstalls their nodes"
	}
	return strings.NewReplacer("reinstalls it", installs, "restarts it", "restarts members").Replace(of.Phrase())
}

// listing gathers members under summaries. Those of which the same is said share a paragraph.
type listing struct {
	summaries []string
	groups    map[string][]*group
}

type group struct {
	lines []string
	text  string
}

func (l *listing) add(summary, line string, sentences ...string) {
	if l.groups == nil {
		l.groups = map[string][]*group{}
	}
	groups, text := l.groups[summary], strings.TrimSpace(strings.Join(sentences, " "))
	if groups == nil {
		l.summaries = append(l.summaries, summary)
	}
	if i := slices.IndexFunc(groups, func(g *group) bool { return g.text == text }); i >= 0 {
		groups[i].lines = append(groups[i].lines, line)
	} else {
		l.groups[summary] = append(groups, &group{[]string{line}, text})
	}
}

func (l *listing) detail(summary string) string {
	var paragraphs []string
	for _, g := range l.groups[summary] {
		paragraphs = append(paragraphs, strings.Join(g.lines, "\n"), g.text)
	}
	return strings.Join(paragraphs, "\n\n")
}

func describeTask(m *role.Member, machine string, task role.Task) string {
	line := "- " + m.Key
	if machine != "" {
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
		return "First repair, replace or remove the members that are not ready, and end any maintenance. To continue without a healthy majority, set quorum = false. " +
			"A role of one or two members can be changed only that way."
	case rollout.NoFounder:
		return "Fix that member's error, and apply again. If its machine is at fault, replace the member with member_triggers, or take the member out of the role. " +
			"Both erase a machine that the role has installed."
	case rollout.BatchFailed:
		return "The other members were not touched. Correct the change or take it back, and apply again. " +
			"If the machines are at fault and the change is not, list the failed members in skip."
	}
	return "Repair the failed and unreachable members, and apply again: only those members are retried. " +
		"To continue without them, list them in skip, or raise max_fail_percentage."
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
		entries = append(entries, "More members are not ready. For their errors, run terraform state show on the role, and read last_error of "+role.Names(rest)+".")
	}
	return strings.Join(entries, "\n\n")
}
