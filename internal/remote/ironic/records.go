package ironic

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

// Kind is a collection of Ironic's objects.
type Kind struct {
	// Noun is what Ironic's messages call one.
	Noun       string
	collection string
}

// The kinds.
var (
	nodes           = Kind{"Node", "nodes"}
	Ports           = Kind{"Port", "ports"}
	Portgroups      = Kind{"Portgroup", "portgroups"}
	Allocations     = Kind{"Allocation", "allocations"}
	DeployTemplates = Kind{"Deploy template", "deploy_templates"}
	Runbooks        = Kind{"Runbook", "runbooks"}
	InspectionRules = Kind{"Rule", "inspection_rules"}
)

// Record is an object other than a node, as Ironic shows it.
type Record declared.Object

// UnmarshalJSON refuses JSON that is none of Ironic's objects, such as a proxy's.
func (r *Record) UnmarshalJSON(text []byte) error {
	*r = nil
	if err := openstack.Decode(text, (*declared.Object)(r)); err != nil {
		return err
	}
	if r.Text("uuid") == "" {
		return errors.New("the answer is not one of Ironic's objects")
	}
	return nil
}

// Text returns a text field, or "" if it is null.
func (r Record) Text(field string) string {
	text, _ := r[field].(string)
	return text
}

// Object returns an object field, or nil if it is null.
func (r Record) Object(field string) declared.Object {
	object, _ := r[field].(declared.Object)
	return object
}

func (c *Client) read(ctx context.Context, kind Kind, ident string, into any) error {
	return c.markNotFound(ctx, c.get(ctx, join(kind.collection, ident), nil, into), kind, ident)
}

// Get reads an object by name or UUID.
func (c *Client) Get(ctx context.Context, kind Kind, ident string) (record Record, err error) {
	err = c.read(ctx, kind, ident, &record)
	return record, err
}

// List returns the ports or port groups that match filters, such as node or address.
func (c *Client) List(ctx context.Context, kind Kind, filters url.Values) ([]Record, error) {
	return list[Record](ctx, c, newPager(kind, filters))
}

// Create makes an object under the caller's UUID, which makes it safe to
// repeat. With an error, mayExist says whether an attempt may have got through.
func (c *Client) Create(ctx context.Context, kind Kind, uuid string, fields declared.Object) (record Record, mayExist bool, err error) {
	mayExist, err = c.create(ctx, kind, uuid, fields, &record, func(err error) error { return err })
	return record, mayExist, err
}

func (c *Client) create(ctx context.Context, kind Kind, uuid string, fields declared.Object, into any, explain func(error) error) (mayExist bool, err error) {
	fields["uuid"] = uuid
	err = Retry(ctx, func() error {
		err := c.throttled(ctx, kind.collection, nil, func() error {
			return c.send(ctx, openstack.Request{Method: http.MethodPost, Path: kind.collection, Body: fields}, http.StatusCreated, into)
		})
		if IsDuplicate(err) && mayExist {
			if readErr := c.read(ctx, kind, uuid, into); !errors.Is(readErr, ErrNotFound) {
				return readErr
			}
			mayExist = false
		}
		mayExist = mayExist || !Rejected(err)
		return explain(err)
	})
	return mayExist, err
}

// Patch makes one attempt at a JSON patch, unless that is empty.
func (c *Client) Patch(ctx context.Context, kind Kind, uuid string, ops []declared.Op) error {
	if len(ops) == 0 {
		return nil
	}
	err := c.send(ctx, openstack.Request{Method: http.MethodPatch, Path: join(kind.collection, uuid), Body: ops}, http.StatusOK, nil)
	return c.exchange(ctx, kind, uuid, ops, err)
}

// SetRunbookTraits makes one attempt to replace them.
func (c *Client) SetRunbookTraits(ctx context.Context, uuid string, traits []any) error {
	request := openstack.Request{Method: http.MethodPut, Path: join(Runbooks.collection, uuid, "traits"), Body: declared.Object{"traits": traits}}
	return c.send(ctx, request, http.StatusNoContent, nil)
}

// Delete makes one attempt. An object that is gone already is no error.
func (c *Client) Delete(ctx context.Context, kind Kind, uuid string) error {
	err := c.send(ctx, openstack.Request{Method: http.MethodDelete, Path: join(kind.collection, uuid)}, http.StatusNoContent, nil)
	err = c.markNotFound(ctx, err, kind, uuid)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
