package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/blueprint"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func checkVariable(name string) error {
	switch {
	case !variableName.MatchString(name):
		return fmt.Errorf("%q is not a variable's name: it takes letters, digits and underscores, and no digit first", name)
	case slices.Contains(role.Variables, name):
		return fmt.Errorf("the provider sets %s itself: choose another name", name)
	}
	return ssh.CheckVariable(name)
}

func checkTemplate(text string) error {
	if err := values.CheckScript(text); err != nil {
		return err
	}
	_, err := role.ParseTemplate(text)
	return err
}

// parseID returns <cluster>/<name> in the one spelling that counts.
func parseID(text string) (string, error) {
	parts := strings.Split(strings.Trim(values.Lower(text), "/"), "/")
	if len(parts) != 2 {
		return "", fmt.Errorf("%q is not <cluster>/<name>", text)
	}
	return strings.Join(parts, "/"), nil
}

func parseMemberName(text string) (string, error) {
	name, err := blueprint.ParseHostname(text)
	if err != nil || strings.Contains(name, "_") {
		return "", fmt.Errorf("%q is not a hostname: it takes letters, digits, hyphens and dots", text)
	}
	return name, nil
}

// parseNetworkData returns JSON in the one spelling that counts.
func parseNetworkData(text string) (string, error) {
	document, err := values.Parsed(text)
	if _, isObject := document.(declared.Object); err != nil || document == nil {
		return "", err
	} else if !isObject {
		return "", errors.New("it must be the JSON text of an object, as jsonencode({ ... }) gives")
	}
	encoded, err := json.Marshal(document)
	return string(encoded), err
}

// parseSerial passes over entries that are not known yet.
func parseSerial(ctx context.Context, serial types.Dynamic) (rollout.Serial, error) {
	value, err := values.JSON(ctx, serial)
	if err != nil {
		return nil, err
	}
	items, isList := value.([]any)
	if !isList && value != nil {
		items = []any{value}
	}
	var entries []string
	for _, item := range items {
		if item != (values.Unknown{}) {
			entries = append(entries, values.AsText(item))
		}
	}
	return rollout.ParseSerial(entries)
}

type serialCheck struct{ values.Undescribed }

func (serialCheck) ValidateDynamic(ctx context.Context, req validator.DynamicRequest, resp *validator.DynamicResponse) {
	_, err := parseSerial(ctx, req.ConfigValue)
	values.Reject(&resp.Diagnostics, req.Path, err)
}

func reject(diags *diag.Diagnostics, at path.Path, format string, args ...any) {
	values.Reject(diags, at, fmt.Errorf(format, args...))
}

func (*roleResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	diags := &resp.Diagnostics
	s := decode(ctx, req.Config, nil, diags)
	m := s.model
	switch {
	case diags.HasError():
	case isSet(m.Size) && isSet(m.Instances), m.Size.IsNull() && m.Instances.IsNull():
		reject(diags, path.Root("size"), "give either size or instances")
	case isSet(m.BareMetal) && isSet(m.Libvirt):
		reject(diags, path.Root("libvirt"), "a role has one source of machines: give either baremetal or libvirt")
	case !m.EnvironmentWOVersion.IsNull() && m.EnvironmentWO.IsNull():
		reject(diags, path.Root("environment_wo_version"), "it needs environment_wo")
	}
	s.checkScripts(diags)
	if pool, has := s.Source.(*role.BareMetal); has && pool.UserData != "" && pool.UserDataTemplate != "" && pool.UserData != role.Unknown && pool.UserDataTemplate != role.Unknown {
		reject(diags, path.Root("baremetal").AtName("user_data_template"), "give either user_data or user_data_template")
	}
	if diags.HasError() || s.opaque {
		return
	}
	s.checkGuests(diags)
	if _, err := parseMemberName(s.Name); isSet(m.Size) && len(s.Wanted) > 0 && err != nil {
		reject(diags, path.Root("name"), "with size, the members' hostnames are made from name, and %w", err)
	}
	names := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.keys)) {
		if other, twice := names[s.keys[key]]; twice {
			reject(diags, path.Root("instances"), "%q and %q are the same hostname", other, key)
		}
		names[s.keys[key]] = key
	}
	s.checkMembers(diags)
}

func (s settings) checkScripts(diags *diag.Diagnostics) {
	given := map[role.Script]bool{}
	for key, place := range textMap(s.model.RunOn) {
		script, at := role.Script(values.Lower(key)), path.Root("run_on").AtMapKey(key)
		switch {
		case key == role.Unknown:
		case !slices.Contains(role.ScriptNames, script):
			reject(diags, at, "%q is not a script: use one of %v", key, role.ScriptNames)
		case given[script]:
			reject(diags, at, "%s is given twice", script)
		case place != role.Unknown && strings.TrimSpace(place) != "":
			_, err := role.ParsePlace(script, place)
			values.Reject(diags, at, err)
		}
		given[script] = true
	}
	for name := range s.Scripts.Variables {
		_, isSecret := s.Scripts.Environment[name]
		_, isWriteOnly := s.Scripts.EnvironmentWO[name]
		switch at := path.Root("variables").AtMapKey(name); {
		case name == role.Unknown:
		case isSecret || isWriteOnly:
			reject(diags, at, "%s is in environment or environment_wo too: set each variable in only one place", name)
		case name == ssh.InputDir || name == ssh.OutputDir || name == ssh.RebootFile:
			reject(diags, at, "the provider sets %s itself: choose another name", name)
		}
	}
	// Roles from before these variables existed may use their names.
	for _, name := range []string{ssh.InputDir, ssh.OutputDir} {
		if _, isSet := s.Scripts.Environment[name]; isSet && s.Scripts.Bootstrap+s.Scripts.BeforeJoin != "" {
			reject(diags, path.Root("environment").AtMapKey(name), "with bootstrap or before_join, the provider sets %s itself: choose another name", name)
		}
	}
}

func (s settings) checkMembers(diags *diag.Diagnostics) {
	pool, _ := s.Source.(*role.BareMetal)
	onLibvirt := !s.model.Libvirt.IsNull()
	taken, vifs := map[[2]string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.Wanted)) {
		w := s.Wanted[name]
		at := path.Root("instances").AtMapKey(w.Key).AtName
		once := func(attribute, value, what string) {
			key := [2]string{attribute, strings.ToLower(value)}
			if other, twice := taken[key]; twice && value != "" && value != role.Unknown {
				reject(diags, at(attribute), "%s has the same %s", other, what)
			}
			taken[key] = w.Key
		}
		needs := func(attribute string, isSet, isMet bool, what string) {
			if isSet && !isMet {
				reject(diags, at(attribute), "it needs %s", what)
			}
		}
		once("node", w.Node, "node, and a node holds one member")
		needs("node", w.Node != "" && w.Node != role.Unknown, pool != nil, "baremetal")
		needs("vifs", slices.ContainsFunc(w.VIFs, func(vif marker.VIF) bool { return vif.ID != "" }), pool != nil, "baremetal")
		values.Reject(diags, at("vifs"), attribute.CheckVIFs(w.VIFs, vifs))
		needs("adopt", w.Adopt, w.Node != "", "node")
		needs("uri", w.URI != "" && w.URI != role.Unknown, onLibvirt, "libvirt")
		needs("extra_addresses", len(w.ExtraAddresses) > 0 && w.ExtraAddresses[0] != role.Unknown, onLibvirt, "libvirt")
		needs("user_data", w.UserData != "" && w.UserData != role.Unknown, s.Source.Installs(), "baremetal or libvirt")
		needs("network_data", w.NetworkData != "" && w.NetworkData != role.Unknown, s.Source.Installs(), "baremetal or libvirt")
		if document, _ := values.Parsed(w.NetworkData); pool != nil {
			object, _ := document.(declared.Object)
			values.Reject(diags, at("network_data"), declared.NoNetplan(object))
		}
		if onLibvirt && w.Address != "" && w.Address != role.Unknown {
			_, err := blueprint.ParseIPv4(w.Address)
			values.Reject(diags, at("address"), err)
			once("address", w.Address+" "+w.URI, "address")
		}
		if pool != nil && w.Node == "" && pool.ResourceClass == "" && len(pool.Candidates) == 0 {
			reject(diags, path.Root("baremetal").AtName("resource_class"), "%s has no node, so the pool needs a resource_class or candidate_nodes", w.Key)
		}
		if diags.HasError() {
			return
		}
	}
}

// checkNames takes the members that are leaving too. A name outlasts the member that it named, so it must not fail
// every later plan. Only a new name in skip or maintenance does: misspelt, it would let the member that was meant be touched.
func (s settings) checkNames(members role.Members, before rollout.Policy, diags *diag.Diagnostics) {
	for attribute, names := range map[string]map[string]bool{"limit": s.Policy.Limit, "skip": s.Policy.Skip, "maintenance": s.Policy.Maintenance, "member_triggers": s.triggered} {
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if members[name] != nil {
				continue
			}
			const most = 20
			all := members.Sorted()
			problem := fmt.Sprintf("%q is not a member. The role has %d: %s", name, len(all), role.Names(all[:min(most, len(all))]))
			if len(all) > most {
				problem += fmt.Sprintf(" and %d more", len(all)-most)
			}
			if attribute == "skip" && !before.Skip[name] || attribute == "maintenance" && !before.Maintenance[name] {
				reject(diags, path.Root(attribute), "%s", problem)
			} else {
				s.warn(diags, ": "+attribute+" names no member", "%s: %s.", attribute, problem)
			}
		}
	}
}
