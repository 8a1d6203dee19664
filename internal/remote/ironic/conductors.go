package ironic

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

// Conductor is one that has registered, and may have stopped since.
type Conductor struct {
	Hostname string `json:"hostname"`
	Alive    bool   `json:"alive"`
}

// Conductors lists those of every group.
func (c *Client) Conductors(ctx context.Context) ([]Conductor, error) {
	return list[Conductor](ctx, c, &pager{path: "conductors", collection: "conductors", query: url.Values{}})
}

// IsForbidden reports whether the user lacks a role.
func IsForbidden(err error) bool { return says(err, http.StatusForbidden, "") }

// MayComeUp reports whether a Connector's error is one that an Ironic which is still starting could cause.
func MayComeUp(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errNotIronic) || isServerError(err)
}
