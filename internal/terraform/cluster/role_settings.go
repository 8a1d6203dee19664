package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/call"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

var roleTimeouts = map[string]attribute.Duration{
	"create": {Default: 12 * time.Hour, Of: "The first rollout"},
	"update": {Default: 12 * time.Hour, Of: "A later rollout"},
	"delete": {Default: 12 * time.Hour, Of: "The removal of all members"},
	"read":   {Default: call.ReadTimeout, Of: "How long a refresh waits for the machines' server, and then for the members"},
	"member": {Default: call.WriteTimeout, Of: "One member's machine coming up, and again its scripts"},
	"script": {Default: 10 * time.Minute, Of: "One script, all tries of `check`, or the wait for a new host that exists already to answer"},
}

// settings is a configuration, plan or state.
type settings struct {
	role.Spec
	// opaque is set while it cannot be told who the members are, or what becomes of them.
	opaque, mayHaveMachines bool
	// keys has the name of each key of instances, and triggered those in member_triggers.
	keys      map[string]string
	triggered map[string]bool
	budget    *float64
	timeouts  map[string]string
}

// configured is the attributes as JSON has them.
type configured struct {
	role.Scripts
	Cluster, Name, Domain string
	Vars, Timeouts        map[string]string
	Size                  int
	Instances             map[string]role.Wanted
	BareMetal             *role.BareMetal
	Libvirt               *role.Guests
	Quorum                bool
	Limit, Skip           []string

	Budget   *float64          `json:"max_fail_percentage"`
	Triggers map[string]string `json:"member_triggers"`
}

var computed = []string{"id", "members", "ready_members", "degraded_members", "rollout", "incomplete", "claim_id"}

// assume returns the attributes with role.Unknown for what is known only after apply.
// They are opaque if that decides who the members are, or is not text.
func assume(raw tftypes.Value) (given declared.Object, opaque bool) {
	given = values.Attributes(raw)
	for _, name := range computed {
		delete(given, name)
	}
	var standIn func(name string, value any) any
	standIn = func(name string, value any) any {
		switch value := value.(type) {
		case declared.Object:
			for key, item := range value {
				value[key] = standIn(name+"."+key, item)
			}
		case []any:
			for i, item := range value {
				value[i] = standIn(name+".*", item)
			}
		case values.Unknown:
			switch {
			case textMaps.MatchString(name):
				return declared.Object{role.Unknown: role.Unknown}
			case textLists.MatchString(name):
				return []any{role.Unknown}
			case texts.MatchString(name):
				return role.Unknown
			}
			opaque = true
			return nil
		}
		return value
	}
	standIn("", given)
	return given, opaque
}

var (
	textMaps  = regexp.MustCompile(`^\.(vars|environment|environment_wo|timeouts|instances\..*\.vars)$`)
	textLists = regexp.MustCompile(`^\.(groups|baremetal\.(traits|candidate_nodes)|libvirt\.ssh_authorized_keys)$`)
	texts     = regexp.MustCompile(`^\.(domain|setup|check|drain|teardown|evict|environment_wo_version)$|` +
		`^\.(vars|environment|environment_wo|timeouts|groups|member_triggers)\.|` +
		`^\.instances\..*\.(address|node|uri|user_data|network_data|vars\..*)$|` +
		`^\.baremetal\.(resource_class|traits|candidate_nodes|instance_info|user_data|on_change)|` +
		`^\.libvirt\.(pool|base_volume|network|type|user_data|ssh_authorized_keys|on_change)`)
)

// decode returns the clean settings.
func decode(raw tftypes.Value) (s settings) {
	var given declared.Object
	given, s.opaque = assume(raw)
	all := values.Attributes(raw)
	s.mayHaveMachines = all["baremetal"] != nil || all["libvirt"] != nil
	var c configured
	text, _ := json.Marshal(given)
	_ = json.Unmarshal(text, &c) // the schema has checked the types

	s.Cluster, s.Name, s.Domain = values.Lower(c.Cluster), values.Lower(c.Name), clean(blueprint.ParseHostname, c.Domain)
	s.Scripts, s.budget, s.timeouts = cleanScripts(c.Scripts), c.Budget, c.Timeouts
	if version := given["environment_wo_version"]; version != nil {
		s.Scripts.Version = values.AsText(version)
	}
	s.MemberTimeout, s.ScriptTimeout = s.timeout("member"), s.timeout("script")
	s.Policy = rollout.Policy{Quorum: c.Quorum, Limit: nameSet(c.Limit), Skip: nameSet(c.Skip)}
	s.Policy.Serial, _ = parseSerial(given["serial"])
	if c.BareMetal != nil {
		s.BareMetal = cleanBareMetal(*c.BareMetal, given["baremetal"].(declared.Object))
	}
	if c.Libvirt != nil {
		s.Guests = cleanGuests(*c.Libvirt)
	}
	s.decodeMembers(c)
	return s
}

func (s *settings) decodeMembers(c configured) {
	instances := map[string]role.Wanted{}
	maps.Copy(instances, c.Instances)
	for i := range min(c.Size, values.MaxHosts) {
		instances[fmt.Sprintf("%s-%02d", s.Name, i+1)] = role.Wanted{}
	}
	triggers := map[string]string{}
	s.Wanted, s.keys, s.triggered = map[string]role.Wanted{}, map[string]string{}, map[string]bool{}
	for key, trigger := range c.Triggers {
		name := clean(parseMemberName, key)
		triggers[name], s.triggered[name] = trigger, true
	}
	for key, w := range instances {
		name, vars := clean(parseMemberName, key), map[string]string{}
		maps.Copy(vars, c.Vars)
		maps.Copy(vars, w.Vars)
		w.Key, w.Vars, w.Trigger = key, vars, triggers[name]
		w.Address, w.Node, w.URI = clean(values.ParseAddress, w.Address), identity.NameOrUUID(w.Node), strings.TrimSpace(w.URI)
		w.UserData, w.NetworkData = ssh.UnixText(w.UserData), clean(parseNetworkData, w.NetworkData)
		s.Wanted[name], s.keys[key] = w, name
	}
}

// clean returns text as parse spells it, or else as it is.
func clean(parse func(string) (string, error), text string) string {
	if parsed, err := parse(text); err == nil {
		return parsed
	}
	return strings.TrimSpace(text)
}

func each(all []string, spell func(string) string) (spelt []string) {
	for _, text := range all {
		if text != role.Unknown {
			text = spell(text)
		}
		spelt = append(spelt, text)
	}
	return spelt
}

func nameSet(names []string) (set map[string]bool) {
	if names != nil {
		set = map[string]bool{}
	}
	for _, name := range names {
		set[clean(parseMemberName, name)] = true
	}
	return set
}

func cleanScripts(s role.Scripts) role.Scripts {
	for _, text := range []*string{&s.Setup, &s.Check, &s.Drain, &s.Teardown, &s.Evict} {
		*text = strings.TrimSpace(ssh.UnixText(*text))
	}
	return s
}

func cleanBareMetal(b role.BareMetal, given declared.Object) *role.BareMetal {
	const attempts, spares = 3, 2
	b.ResourceClass, b.Traits, b.Candidates = strings.TrimSpace(b.ResourceClass), each(b.Traits, values.Upper), each(b.Candidates, identity.NameOrUUID)
	b.UserData, b.OnChange, b.MaxAttempts = ssh.UnixText(b.UserData), cmp.Or(values.Lower(b.OnChange), "rebuild"), cmp.Or(b.MaxAttempts, attempts)
	if given["max_spares"] == nil {
		b.MaxSpares = spares
	}
	document, err := values.Parsed(given["instance_info"])
	if b.InstanceInfo, _ = document.(declared.Object); err != nil {
		b.InstanceInfo = declared.Object{role.Unknown: role.Unknown}
	}
	maps.DeleteFunc(b.InstanceInfo, func(_ string, value any) bool { return value == nil })
	return &b
}

func cleanGuests(g role.Guests) *role.Guests {
	const memoryMiB = 1024
	g.Pool, g.Base, g.Network = strings.TrimSpace(g.Pool), strings.TrimSpace(g.Base), strings.TrimSpace(g.Network)
	g.VCPU, g.MemoryMiB, g.OnChange, g.Keys = cmp.Or(g.VCPU, 1), cmp.Or(g.MemoryMiB, memoryMiB), values.Lower(g.OnChange), each(g.Keys, strings.TrimSpace)
	return &g
}

func (s settings) timeout(name string) time.Duration {
	given, _ := values.ParseDuration(s.timeouts[name])
	return cmp.Or(given, roleTimeouts[name].Default)
}

func (s settings) hasMachines() bool { return s.BareMetal != nil || s.Guests != nil }

// source names the attribute that gives the machines.
func (s settings) source() string {
	switch {
	case s.BareMetal != nil:
		return "baremetal"
	case s.Guests != nil:
		return "libvirt"
	}
	return "instances"
}

// secrets leaves out values so short that masking them would garble every message.
func (s settings) secrets() (secrets []string) {
	const shortest = 4
	add := func(texts ...string) {
		for _, text := range texts {
			if len(text) >= shortest {
				secrets = append(secrets, text)
			}
		}
	}
	for _, environment := range []map[string]string{s.Scripts.Environment, s.Scripts.EnvironmentWO} {
		for _, value := range environment {
			add(value)
		}
	}
	if s.BareMetal != nil {
		add(append(declared.Secrets(s.BareMetal.InstanceInfo), s.BareMetal.UserData)...)
	}
	return secrets
}
