// Package backend is what the provider block hands to every resource.
package backend

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// ErrUnknownConfig means that the provider block depends on values known only after apply.
var ErrUnknownConfig = errors.New("the provider block depends on values that are not known yet")

// Backend holds the lazy clients.
type Backend struct {
	// Ironic connects on the first call.
	Ironic func(context.Context) (*ironic.Client, error)
	Owner  *machine.Owner
}

// User is embedded by a resource to be configured with the Backend.
type User struct{ *Backend }

// Configure implements resource.ResourceWithConfigure.
func (u *User) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	u.Backend, _ = req.ProviderData.(*Backend)
}
