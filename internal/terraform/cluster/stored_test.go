package cluster_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/role"
)

const theRole = "ironic_cluster_role.r"

// withDefaults adds each default whose attribute the lines do not set.
func withDefaults(lines []string, defaults ...string) string {
	unset := slices.DeleteFunc(defaults, func(fallback string) bool {
		attribute, _, _ := strings.Cut(fallback, "=")
		return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, attribute) })
	})
	return strings.Join(append(unset, lines...), "\n")
}

func web(lines ...string) string {
	return offline.Block(`resource "ironic_cluster_role" "r"`, withDefaults(lines, `cluster = "lab"`, `name = "web"`))
}

func image(name string) string { return fmt.Sprintf("instance_info = { image_source = %q }", name) }

// pool installs the image "one", unless the fields say otherwise.
func pool(fields ...string) string {
	return "baremetal = {\n" + withDefaults(fields, `resource_class = "small"`, image("one")) + "\n}"
}

func digest(json string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(json))) }

// onHost is a ready member of a role with no setup.
func onHost(name string) *role.Member {
	return &role.Member{
		Member: marker.Member{Claim: marker.Claim{Token: "token"}, Cluster: "lab", Role: "web", Name: name, Setup: digest("{}"), Entered: true, Joined: true},
		Key:    name, Status: rollout.Ready, Machine: role.Machine{State: role.Running},
	}
}

// onNode is one that runs the image "one".
func onNode(name, node string, edits ...func(*role.Member)) *role.Member {
	m := onHost(name)
	m.Machine.ID = "id-of-" + node
	m.Machine.Node = &role.NodeFacts{
		Snapshot: plan.Snapshot{UUID: m.Machine.ID, Name: node, Instance: "i", Node: provision.Node{State: provision.Active, WasActive: true, Claimed: true}},
		Image:    digest(`{"instance_info":{"image_source":"one"}}`),
	}
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func adopted(m *role.Member) { m.Machine.Node.Node.Adopted = true }

// stored is a role as an apply of these lines has left it.
func stored(t offline.T, members []*role.Member, lines ...string) *offline.Workspace {
	return store(offline.New(t), members, lines...)
}

func store(w *offline.Workspace, members []*role.Member, lines ...string) *offline.Workspace {
	byName := role.Members{}
	for i, m := range members {
		m.Index, byName[m.Name] = i+1, m
	}
	attributes := withDefaults(lines, `cluster = "lab"`, `name = "web"`, `id = "lab/web"`, `claim_id = "token"`, `incomplete = false`, `rollout = []`)
	return w.Store(theRole, attributes, map[string]any{"members": byName})
}

func of(members ...*role.Member) []*role.Member { return members }
