package ironic

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
)

// Port is a port as Ironic shows it.
type Port declared.Object

func (p Port) text(field string) string {
	text, _ := p[field].(string)
	return text
}

// UUID returns the port's own UUID.
func (p Port) UUID() string { return p.text("uuid") }

// NodeUUID returns the UUID of the port's node.
func (p Port) NodeUUID() string { return p.text("node_uuid") }

// Address returns the MAC, in lower case.
func (p Port) Address() string { return p.text("address") }

// Ports lists the ports that match filters, such as node or address.
func (c *Client) Ports(ctx context.Context, filters url.Values) ([]Port, error) {
	return list[Port](ctx, c, "ports/detail", "ports", filters)
}

// CreatePort makes one attempt. A repeat is safe, since a MAC is unique: it gives IsDuplicate.
func (c *Client) CreatePort(ctx context.Context, port Port) error {
	return c.send(ctx, request{method: http.MethodPost, path: "ports", body: port, status: http.StatusCreated})
}

// PatchPort makes one attempt at a JSON patch.
func (c *Client) PatchPort(ctx context.Context, uuid string, ops []declared.Op) error {
	return c.send(ctx, request{method: http.MethodPatch, path: join("ports", uuid), body: ops, status: http.StatusOK})
}

// DeletePort makes one attempt. A port that is gone already is no error.
func (c *Client) DeletePort(ctx context.Context, uuid string) error {
	err := c.send(ctx, request{method: http.MethodDelete, path: join("ports", uuid), status: http.StatusNoContent})
	if errors.Is(markNotFound(err, "Port", uuid), ErrNotFound) {
		return nil
	}
	return err
}
