package offline_test

import (
	"slices"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/offline"
)

const (
	theNode       = "ironic_node.n"
	theLegacyNode = "ironic_node_v1.n"
	theRole       = "ironic_cluster_role.r"

	nodeUUID = "0b7a3c1e-6f0d-4d55-9a53-3f1f2f1d7c02"
	anImage  = `instance_info = { image_source = "http://127.0.0.1/one.qcow2", image_checksum = "sum-one" }`
)

var block = offline.Block

// withDefaults adds each default whose attribute the lines do not set.
func withDefaults(lines []string, defaults ...string) []string {
	return append(slices.DeleteFunc(defaults, func(fallback string) bool {
		attribute, _, _ := strings.Cut(fallback, "=")
		return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, attribute) })
	}), lines...)
}

func resource(address string, lines []string, defaults ...string) string {
	kind, name, _ := strings.Cut(address, ".")
	return block(`resource "`+kind+`" "`+name+`"`, withDefaults(lines, defaults...)...)
}

func provider(lines ...string) string { return block(`provider "ironic"`, lines...) }

func node(lines ...string) string {
	return resource(theNode, lines, `name = "m1"`, `driver = "ipmi"`)
}

func nodeV1(lines ...string) string {
	return resource(theLegacyNode, lines, `name = "m1"`, `driver = "ipmi"`)
}

func deployment(lines ...string) string {
	return resource("ironic_deployment.d", lines, `node_uuid = "`+nodeUUID+`"`, anImage)
}

func role(lines ...string) string {
	return resource(theRole, lines, `cluster = "lab"`, `name = "web"`)
}

func libvirtPool(lines ...string) string {
	return resource("ironic_libvirt_pool.p", lines, `name = "p"`, `path = "/srv/pool"`)
}

func volume(lines ...string) string {
	return resource("ironic_libvirt_volume.v", lines, `name = "v"`, `pool = "p"`)
}

func network(lines ...string) string {
	return resource("ironic_libvirt_network.n", lines, `name = "lab"`, `cidr = "192.0.2.0/24"`)
}

func domain(lines ...string) string {
	return resource("ironic_libvirt_domain.d", lines, `name = "g1"`, `memory_mib = 192`)
}
