package ironic

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

// Conductor is one that has registered, and may have stopped since.
type Conductor struct {
	Hostname string `json:"hostname"`
	Alive    bool   `json:"alive"`
}

// Conductors makes one attempt to list those of every group.
func (c *Client) Conductors(ctx context.Context) (all []Conductor, _ error) {
	for pages := (&pager{path: "conductors", collection: "conductors", query: url.Values{}}); !pages.ended; {
		page, err := nextPage[Conductor](ctx, pages, c.getOnce)
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
	}
	return all, nil
}

// IsForbidden reports whether the user lacks a role.
func IsForbidden(err error) bool { return openstack.Says(err, http.StatusForbidden, "") }

// MayComeUp reports whether a Connector's error is one that an Ironic which is still starting could cause.
func MayComeUp(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errNotIronic) || isServerError(err)
}
