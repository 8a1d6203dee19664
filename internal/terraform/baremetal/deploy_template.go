package baremetal

import (
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/attribute"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/backend"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/shape"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/terraform/values"
)

// NewDeployTemplate returns ironic_deploy_template.
func NewDeployTemplate() resource.Resource {
	return &Record{
		Name: "_deploy_template", kind: ironic.DeployTemplates,
		Description: "A named list of deploy steps. The steps run in each deployment whose `instance_info.traits` has the template's name. The node must have that trait too.",
		features:    func(declared.Object) []string { return []string{"a deploy template"} },
		remember: func(b *backend.Backend, planned declared.Object) {
			document, _ := values.Parsed(planned["steps"])
			b.RememberTemplate(values.Upper(ironic.Record(planned).Text("name")), shape.PlannedSteps(document))
		},
		Fields: RecordFields{
			"name": {Attribute: attribute.RequiredText("The template's name, which is also the trait that selects the template, such as `CUSTOM_RAID1`.", TraitValidators...), spell: values.Spelt(values.Upper)},
			"steps": {
				Attribute: schema.DynamicAttribute{
					Required: true, Validators: values.CheckDocument(checkTemplateSteps),
					MarkdownDescription: "The deploy steps, as a list or as JSON text. Each step has `interface`, `step`, `priority` and optional `args`.",
				},
				spell: values.Unordered(func(step any) any {
					if parsed, err := shape.ParseSteps([]any{step}); err == nil {
						return parsed[0]
					}
					return step
				}),
			},
			"extra": extraField(),
		},
	}
}

func checkTemplateSteps(document any) error {
	steps, err := shape.ParseSteps(document)
	if err == nil && len(steps) == 0 {
		return errors.New("it takes at least one step")
	}
	seen := map[[2]any]bool{}
	for _, item := range steps {
		step, _ := item.(declared.Object)
		_, knownInterface := step["interface"].(string)
		_, knownStep := step["step"].(string)
		key := [2]any{step["interface"], step["step"]}
		if knownInterface && knownStep && seen[key] {
			return fmt.Errorf("the step %s.%s is listed twice", key[0], key[1])
		}
		seen[key] = true
	}
	return err
}
