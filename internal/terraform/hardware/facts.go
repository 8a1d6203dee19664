package hardware

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// capacity is what ironic_inventory and ironic_introspection have in common.
type capacity struct {
	CPUArch  types.String `tfsdk:"cpu_arch"`
	CPUCount types.Int64  `tfsdk:"cpu_count"`
	MemoryMB types.Int64  `tfsdk:"memory_mb"`
}

func withCapacity(others attributes) attributes {
	others["cpu_arch"] = text("The CPU architecture, such as `x86_64`.")
	others["cpu_count"] = number("The number of logical CPUs.")
	others["memory_mb"] = number("The installed memory in MiB. If inspection could not read that figure, the memory that the kernel reported.")
	return others
}

// facts is the typed part of an inventory.
type facts struct {
	capacity
	CPUModel     types.String `tfsdk:"cpu_model"`
	Hostname     types.String `tfsdk:"hostname"`
	BMCAddress   types.String `tfsdk:"bmc_address"`
	BootMode     types.String `tfsdk:"boot_mode"`
	SystemVendor *vendor      `tfsdk:"system_vendor"`
	Interfaces   []nic        `tfsdk:"interfaces"`
	Disks        []disk       `tfsdk:"disks"`
}

type vendor struct {
	Manufacturer types.String `tfsdk:"manufacturer"`
	ProductName  types.String `tfsdk:"product_name"`
	SerialNumber types.String `tfsdk:"serial_number"`
}

type nic struct {
	Name        types.String `tfsdk:"name"`
	MACAddress  types.String `tfsdk:"mac_address"`
	IPv4Address types.String `tfsdk:"ipv4_address"`
	IPv6Address types.String `tfsdk:"ipv6_address"`
	HasCarrier  types.Bool   `tfsdk:"has_carrier"`
}

type disk struct {
	Name       types.String `tfsdk:"name"`
	SizeBytes  types.Int64  `tfsdk:"size_bytes"`
	Rotational types.Bool   `tfsdk:"rotational"`
	Model      types.String `tfsdk:"model"`
	Serial     types.String `tfsdk:"serial"`
	WWN        types.String `tfsdk:"wwn"`
	ByPath     types.String `tfsdk:"by_path"`
}

func readFacts(inventory report) facts {
	cpu, memory, system := inventory.part("cpu"), inventory.part("memory"), inventory.part("system_vendor")
	f := facts{
		capacity:     capacity{cpu.text("architecture"), cpu.number("count"), memory.number("physical_mb")},
		CPUModel:     cpu.text("model_name"),
		Hostname:     inventory.text("hostname"),
		BMCAddress:   values.Text(cmp.Or(inventory.address("bmc_address"), inventory.address("bmc_v6address"))),
		BootMode:     inventory.part("boot").text("current_boot_mode"),
		SystemVendor: &vendor{system.text("manufacturer"), system.text("product_name"), system.text("serial_number")},
		Interfaces:   []nic{},
		Disks:        []disk{},
	}
	// Without DMI tables, as on many ARM machines, the agent knows only the kernel's figure.
	if total := memory.number("total").ValueInt64(); f.MemoryMB.ValueInt64() == 0 && total > 0 {
		f.MemoryMB = types.Int64Value(total >> 20)
	}
	for _, r := range inventory.parts("interfaces", "name", "mac_address") {
		f.Interfaces = append(f.Interfaces, nic{
			r.text("name"), values.Text(values.Lower(r.plain("mac_address"))),
			values.Text(r.address("ipv4_address")), values.Text(r.address("ipv6_address")), r.truth("has_carrier"),
		})
	}
	for _, r := range inventory.parts("disks", "name", "serial") {
		f.Disks = append(f.Disks, disk{
			r.text("name"), r.number("size"), r.truth("rotational"), r.text("model"), r.text("serial"), r.text("wwn"), r.text("by_path"),
		})
	}
	return f
}
