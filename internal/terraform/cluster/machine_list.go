package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/machinelist"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

type machineList struct{}

// NewMachineList returns provider::ironic::machine_list.
func NewMachineList() function.Function { return machineList{} }

func (machineList) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "machine_list"
}

// Definition returns a dynamic value: a typed map would need the same properties of every machine.
func (machineList) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "The machines of a CSV, YAML, Bifrost or TripleO list",
		MarkdownDescription: "Parses a list of machines, and returns the machines keyed by name. " +
			"Each machine has `roles`, and the `ironic_node` arguments `driver`, `driver_info`, `driver_secrets`, `ports`, `properties` and `extra`. " +
			"A mistake, or a machine that is listed twice, is an error that names the row. [Lists of machines](../guides/machine-lists.md) describes the formats.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "text", MarkdownDescription: fmt.Sprintf("The text of the list, with at most %d MiB and %d machines. "+
				"Pass `file(...)` directly, or a sensitive value. "+
				"If you pass another variable or local, Terraform prints the start of its value with any error, which may reveal a password.", machinelist.MaxMiB, machinelist.MaxMachines)},
			function.StringParameter{Name: "format", MarkdownDescription: "The list's format: `csv`, `yaml`, `bifrost` or `instackenv`."},
		},
		Return: function.DynamicReturn{},
	}
}

func (machineList) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text, format string
	resp.Error = req.Arguments.Get(ctx, &text, &format)
	if resp.Error != nil {
		return
	}
	machines, err := machinelist.Parse(text, format)
	if errors.Is(err, machinelist.ErrFormat) {
		resp.Error = function.NewArgumentFuncError(1, err.Error())
		return
	}
	if err != nil {
		// Terraform adds the last full stop.
		resp.Error = function.NewArgumentFuncError(0, "the list of machines cannot be used:\n\n"+strings.TrimSuffix(err.Error(), "."))
		return
	}
	byName := declared.Object{}
	for _, machine := range machines {
		byName[machine.Name] = machine.Object()
	}
	resp.Error = resp.Result.Set(ctx, values.Dynamic(ctx, byName))
}
