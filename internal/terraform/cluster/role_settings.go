package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/disks"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/outputs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/identity"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/lifecycle"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

var roleTimeouts = map[string]attribute.Duration{
	"create": {Default: 12 * time.Hour, Of: "How long the first rollout may take"},
	"update": {Default: 12 * time.Hour, Of: "How long each later rollout may take"},
	"delete": {Default: 12 * time.Hour, Of: "How long the removal of all members may take"},
	"read":   {Default: lifecycle.ReadTimeout, Of: "How long a refresh waits for Ironic or the hypervisors. The refresh then waits as long again for the members"},
	"member": {Default: lifecycle.WriteTimeout, Of: "How long one member's machine may take to come up. The member's scripts then get as long again, all together"},
	"login":  {Default: 3 * time.Minute, Of: "How long a newly installed machine may keep refusing the SSH login"},
	"script": {Default: 10 * time.Minute, Of: "How long one script may run. All tries of `check` count as one script. " +
		"This also limits the wait for an existing host to answer when the host is added"},
}

// settings is a configuration, plan or state.
type settings struct {
	role.Spec
	model roleModel
	// opaque is set while it cannot be told who the members are, or what becomes of them.
	opaque bool
	// keys has the name of each key of instances, and triggered those in member_triggers.
	keys      map[string]string
	triggered map[string]bool
}

// document is a configuration, plan or state.
type document interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

// decode returns the clean settings. The backend is nil before the provider is configured.
func decode(ctx context.Context, from document, on *backend.Backend, diags *diag.Diagnostics) (s settings) {
	diags.Append(from.Get(ctx, &s.model)...)
	m, d := s.model, &decoder{}
	d.needs(m.Cluster, m.Name, m.Instances, m.Triggers, m.Budget, m.Quorum, m.RefreshCheck, m.RunOn)
	s.Cluster, s.Name, s.Domain = text(m.Cluster, values.Lower), text(m.Name, values.Lower), text(m.Domain, spelling(blueprint.ParseHostname))
	s.MemberTimeout, s.ScriptTimeout, s.LoginTimeout = s.timeout("member"), s.timeout("script"), s.timeout("login")
	s.Scripts, s.Policy = m.scripts(), d.policy(ctx, m, on)
	s.RebootTrigger, s.Policy.Founder = text(m.RebootTrigger, asTyped), s.Scripts.NeedsFounder()
	s.Login, s.Scripts.Become = d.login(m.SSH)
	switch {
	case !m.BareMetal.IsNull():
		s.Source = d.bareMetal(ctx, m.BareMetal, on)
		d.needs(m.Libvirt)
	case !m.Libvirt.IsNull():
		s.Source = d.guests(m.Libvirt, on)
	default:
		s.Source = role.Hosts{}
	}
	s.decodeMembers(d)
	s.opaque = d.opaque
	return s
}

func (m roleModel) scripts() role.Scripts {
	script := func(typed string) string { return strings.TrimSpace(ssh.UnixText(typed)) }
	s := role.Scripts{
		Setup: text(m.Setup, script), Check: text(m.Check, script), Drain: text(m.Drain, script), Teardown: text(m.Teardown, script), Evict: text(m.Evict, script),
		Bootstrap: text(m.Bootstrap, script), BeforeJoin: text(m.BeforeJoin, script), Undrain: text(m.Undrain, script), RunOn: map[role.Script]role.Place{},
		Variables: textMap(m.Variables), Environment: textMap(m.Environment), EnvironmentWO: textMap(m.EnvironmentWO), RefreshCheck: m.RefreshCheck.ValueBool(),
		SkipsCloudInit: m.WaitForCloudInit.Equal(types.BoolValue(false)),
	}
	for key, typed := range textMap(m.RunOn) {
		script := role.Script(values.Lower(key))
		s.RunOn[script], _ = role.ParsePlace(script, typed) // checkScripts has reported any error
		if typed == role.Unknown {
			s.RunOn[script] = role.Unknown
		}
	}
	if !m.EnvironmentWOVersion.IsNull() {
		s.Version = m.EnvironmentWOVersion.String() // an unknown one equals no number
	}
	return s
}

// login leaves out what is not known yet: a plan logs in with the settings of the state.
func (d *decoder) login(value types.Object) (config ssh.Config, become *bool) {
	var m sshModel
	values.Unpack(value, &m)
	trimmed := func(value types.String) string { return strings.TrimSpace(value.ValueString()) }
	return ssh.Config{User: trimmed(m.User), Port: int(m.Port.ValueInt64()), PrivateKey: trimmed(m.PrivateKey), JumpHost: trimmed(m.JumpHost)}, m.Become.ValueBoolPointer()
}

// outputs is nil until bootstrap has succeeded.
func (m roleModel) outputs() outputs.Files {
	if !isSet(m.Outputs) {
		return nil
	}
	return textMap(m.Outputs)
}

func (d *decoder) policy(ctx context.Context, m roleModel, on *backend.Backend) rollout.Policy {
	policy := rollout.Policy{Quorum: m.Quorum.ValueBool(), Limit: d.names(m.Limit), Skip: d.names(m.Skip), Budget: rollout.Budget(m.Budget.ValueFloat64())}
	policy.Maintenance = d.names(m.Maintenance)
	if m.Budget.IsNull() && on != nil {
		policy.Budget = rollout.Budget(on.MaxFailPercentage)
	}
	d.opaque = d.opaque || !values.Known(ctx, m.Serial)
	policy.Serial, _ = parseSerial(ctx, m.Serial) // its validator has reported any error
	return policy
}

func (s *settings) decodeMembers(d *decoder) {
	instances := map[string]instanceModel{}
	for key, value := range s.model.Instances.Elements() {
		var instance instanceModel
		d.object(value.(types.Object), &instance)
		instances[key] = instance
	}
	for i := range min(d.whole(s.model.Size, 0), values.MaxHosts) {
		instances[fmt.Sprintf("%s-%02d", s.Name, i+1)] = instanceModel{}
	}
	triggers := map[string]string{}
	s.Wanted, s.keys, s.triggered = map[string]role.Wanted{}, map[string]string{}, map[string]bool{}
	for key, trigger := range textMap(s.model.Triggers) {
		triggers[memberName(key)], s.triggered[memberName(key)] = trigger, true
	}
	for key, m := range instances {
		name, vars := memberName(key), textMap(s.model.Vars)
		maps.Copy(vars, textMap(m.Vars))
		d.needs(m.Adopt)
		s.keys[key] = name
		s.Wanted[name] = role.Wanted{
			Key: key, Vars: vars, Trigger: triggers[name], Address: text(m.Address, spelling(values.ParseAddress)), Port: d.whole(m.Port, 0),
			Node: text(m.Node, identity.NameOrUUID), Adopt: m.Adopt.ValueBool(), URI: text(m.URI, strings.TrimSpace),
			UserData: text(m.UserData, ssh.UnixText), NetworkData: text(m.NetworkData, spelling(parseNetworkData)), VIFs: attribute.ReadVIFs(m.VIFs),
			ExtraAddresses: texts(m.ExtraAddresses, spelling(blueprint.ParseIPv4)),
		}
	}
}

// spelling returns text as parse spells it, or else as it is.
func spelling(parse func(string) (string, error)) func(string) string {
	return func(text string) string {
		if parsed, err := parse(text); err == nil {
			return parsed
		}
		return strings.TrimSpace(text)
	}
}

var memberName = spelling(parseMemberName)

func (d *decoder) bareMetal(ctx context.Context, value types.Object, on *backend.Backend) *role.BareMetal {
	const attempts, spares = 3, 2
	var m bareMetalModel
	d.object(value, &m)
	info, _ := values.Document(ctx, m.InstanceInfo) // its validator has reported any error
	if object, isKnown := info.(declared.Object); isKnown {
		maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
	}
	steps, _ := values.Document(ctx, m.DeploySteps)
	field := func(value types.String) role.Field { return role.Field(text(value, spelling(role.ParseField))) }
	wanted, vague := hardware.Settings{Firmware: attribute.ReadFirmware(m.Firmware)}, !values.Known(ctx, m.Firmware, m.BIOSSettings)
	if bios, _ := values.Document(ctx, m.BIOSSettings); !vague {
		wanted.BIOS, _ = shape.ParseBIOS(bios)
	}
	return &role.BareMetal{
		Hardware: wanted, VagueHardware: vague,
		DeploySteps: shape.PlannedSteps(steps), SpreadBy: field(m.SpreadBy), AddressFrom: field(m.AddressFrom), Abandon: values.Keyword(m.OnUndeployFailure) == "abandon",
		UserDataTemplate: text(m.UserDataTemplate, ssh.UnixText), NetworkDataTemplate: text(m.NetworkDataTemplate, ssh.UnixText),
		ResourceClass: text(m.ResourceClass, strings.TrimSpace), Traits: texts(m.Traits, values.Upper), Candidates: texts(m.Candidates, identity.NameOrUUID),
		InstanceInfo: info, UserData: text(m.UserData, ssh.UnixText), OnChange: cmp.Or(text(m.OnChange, values.Lower), "rebuild"),
		MaxAttempts: d.whole(m.MaxAttempts, attempts), MaxSpares: d.whole(m.MaxSpares, spares),
		Planned:  func(uuid string) (string, disks.Hint) { return on.Planned(uuid).Name, on.Planned(uuid).RootDevice },
		Template: on.Templates(ctx),
	}
}

func (s settings) timeout(name string) time.Duration {
	return cmp.Or(duration(s.model.Timeouts, name), roleTimeouts[name].Default)
}

// duration returns an entry of `timeouts`, or 0.
func duration(timeouts types.Object, name string) time.Duration {
	entry, _ := timeouts.Attributes()[name].(types.String)
	given, _ := values.ParseDuration(entry.ValueString())
	return given
}

// secrets leaves out values so short that masking them would garble every message.
func (s settings) secrets() []string {
	const shortest = 4
	secrets := slices.Concat(s.Source.Secrets(), slices.Collect(maps.Values(s.Scripts.Environment)), slices.Collect(maps.Values(s.Scripts.EnvironmentWO)))
	for _, w := range s.Wanted {
		secrets = append(secrets, w.UserData)
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return len(secret) < shortest })
}
