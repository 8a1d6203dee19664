package disks

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

func hint(key string, value any) Hint { return HintOf(declared.Object{key: value}) }

func step(kind, name string, priority any) any {
	return declared.Object{"interface": kind, "step": name, "priority": priority}
}

func TestOtherDisksAreKeptOnlyWhereThatIsKnown(t *testing.T) {
	root, data := hint("serial", "root-disk"), hint("serial", "data-disk")
	pinned := Node{Installed: Root{Hint: root}, Hint: root}
	same := func(h Hint) Node { return Node{Installed: Root{Hint: h}, Hint: h} }
	templates := func(trait string) any {
		return map[string]any{
			"CUSTOM_RAID1": []any{step("raid", "apply_configuration", json.Number("95"))},
			"CUSTOM_VMX":   []any{step("bios", "apply_configuration", json.Number("150"))},
			"CUSTOM_403":   declared.Unknown{},
		}[trait]
	}
	traits := func(names ...any) declared.Object { return declared.Object{"traits": names} }
	for name, tc := range map[string]struct {
		node               Node
		install            Install
		erasure, assurance string
	}{
		"the same serial":              {node: pinned, assurance: Kept},
		"the same serial, respelt":     {node: pinned, install: Install{NodeHint: hint("serial", " ROOT-Disk")}, assurance: Kept},
		"the same wwn":                 {node: same(hint("wwn", "0x5000c500a1b2c3d4")), assurance: Kept},
		"a hint that was moved":        {node: Node{Installed: Root{Hint: root}, Hint: data}, erasure: "hint has changed"},
		"a hint that this plan moves":  {node: pinned, install: Install{NodeHint: data}, erasure: "hint has changed"},
		"a hint that this plan drops":  {node: pinned, install: Install{NodeHint: NoHint}, erasure: "to no hint"},
		"a first hint":                 {node: Node{Installed: Root{Hint: NoHint}, Hint: root}, erasure: "from no hint"},
		"a hint that is not known yet": {node: pinned, install: Install{NodeHint: hint("serial", declared.Unknown{})}, erasure: "known only after apply"},
		"a hint in instance_info": {
			node: pinned, install: Install{InstanceInfo: declared.Object{"root_device": declared.Object{"serial": "data-disk"}}}, erasure: "data-disk",
		},
		"an operator's hint in instance_info": {node: Node{Installed: Root{Hint: root}, Hint: root, InstanceHint: data}, erasure: "data-disk"},
		"an instance_info that is not known":  {node: pinned, install: Install{InstanceInfo: declared.Unknown{}}, erasure: "cannot be read yet"},
		"an image that is not known":          {node: pinned, install: Install{InstanceInfo: declared.Object{"image_source": declared.Unknown{}}}, assurance: Kept},

		"no hint":             {node: same(NoHint), assurance: "smallest disk of 4 GiB"},
		"a device name":       {node: same(hint("name", "/dev/sda")), assurance: "To pin the root disk"},
		"a RAID volume's wwn": {node: same(hint("wwn", "0x61866da04f380d00")), assurance: "To pin the root disk"},
		"one of two serials":  {node: same(hint("serial", "<or> a <or> b")), assurance: "To pin the root disk"},
		"an adopted machine":  {node: Node{Installed: Root{Hint: root, Assumed: true}, Hint: root}, assurance: "no record"},
		"an old snapshot":     {node: Node{Hint: root}, assurance: "no record"},

		"a RAID step":            {node: pinned, install: Install{Steps: []any{step("raid", "apply_configuration", "95")}}, erasure: "raid.apply_configuration"},
		"an erase step":          {node: pinned, install: Install{Steps: []any{step("deploy", "erase_devices_metadata", "95")}}, erasure: "from deploy_steps"},
		"a site's own step":      {node: pinned, install: Install{Steps: []any{step("deploy", "make_lvm", "95")}}, erasure: "deploy.make_lvm"},
		"a step that is off":     {node: pinned, install: Install{Steps: []any{step("raid", "apply_configuration", json.Number("0"))}}, assurance: Kept},
		"a BIOS step":            {node: pinned, install: Install{Steps: []any{step("bios", "factory_reset", "150")}}, assurance: Kept},
		"steps that are unknown": {node: pinned, install: Install{Steps: declared.Unknown{}}, erasure: "cannot be read yet"},
		"one unknown step":       {node: pinned, install: Install{Steps: []any{declared.Unknown{}}}, erasure: "cannot be read yet"},

		"a RAID template":           {node: pinned, install: Install{InstanceInfo: traits("custom_raid1")}, erasure: "the deploy template CUSTOM_RAID1"},
		"an allocation's trait":     {node: Node{Installed: Root{Hint: root}, Hint: root, Traits: []string{"CUSTOM_RAID1"}}, erasure: "CUSTOM_RAID1"},
		"a template that is hidden": {node: pinned, install: Install{InstanceInfo: traits("CUSTOM_403")}, erasure: "cannot be read yet"},
		"gentle traits":             {node: pinned, install: Install{InstanceInfo: traits("CUSTOM_VMX", "CUSTOM_GPU")}, assurance: Kept},
	} {
		t.Run(name, func(t *testing.T) {
			tc.install.Template = templates
			reach := tc.install.Reach(tc.node, true)
			if tc.erasure != "" {
				require.NotEmpty(t, reach.Erasures)
				require.Contains(t, reach.Erasures[0], tc.erasure)
				require.Empty(t, reach.Assurance)
				return
			}
			require.Empty(t, reach.Erasures)
			require.Contains(t, reach.Assurance, tc.assurance)
			require.Equal(t, tc.assurance == Kept, reach.Assurance == Kept)
		})
	}
}

// Markers hold hints in this form: another would make every rebuild warn of a moved root disk.
func TestAHintIsStoredInOneSpelling(t *testing.T) {
	require.EqualValues(t, `{"rotational":"false","size":">= 100"}`, HintOf(declared.Object{"size": ">= 100", "rotational": false}))
	require.Equal(t, hint("size", "50"), hint("size", json.Number("50")))
	require.Equal(t, NoHint, HintOf(nil))
}

func TestDerivedTellsIronicsKeysFromTheUsers(t *testing.T) {
	converted := declared.Object{"image_checksum": nil, "image_os_hash_value": "of the raw copy"}
	require.True(t, Converted(converted))
	require.Subset(t, Derived(converted), []string{"image_checksum", "image_os_hash_value", "image_disk_format"})

	require.NotContains(t, Derived(declared.Object{"image_checksum": "the user's"}), "image_checksum")
	require.NotContains(t, Derived(declared.Object{"image_os_hash_value": "the user's"}), "image_os_hash_value")

	oci := declared.Object{"oci_image_manifest_url": "oci://registry.example.org/os@sha256:1", "image_checksum": nil, "image_os_hash_value": "raw"}
	require.False(t, Converted(oci))
	require.Subset(t, Derived(oci), []string{"image_checksum", "image_request_authorization_secret", "oci_image_manifest_url"})
}
