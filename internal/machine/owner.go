package machine

import (
	"sync"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
)

// Owner is the workspace that this run of the provider works for.
type Owner struct {
	// ID is the provider's owner_id.
	ID       string
	creating sync.Map
}

// claim returns a new claim on an identity. It fails if this run has made one
// already: unfinished work would otherwise pass for that of an earlier run.
func (o *Owner) claim(kind, identity string) (claim marker.Claim, first bool) {
	_, again := o.creating.LoadOrStore([2]string{kind, identity}, true)
	return o.newClaim(true), !again
}

func (o *Owner) newClaim(unfinished bool) marker.Claim {
	return marker.Claim{Token: uuid.NewString(), Owner: o.ID, Unfinished: unfinished}
}
