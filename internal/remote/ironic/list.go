package ironic

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

// pager walks a collection. Ironic's next links drop the filters, so only their marker is used.
type pager struct {
	path, collection string
	query            url.Values
	ended            bool
}

func newPager(kind Kind, filters url.Values) *pager {
	query := url.Values{}
	maps.Copy(query, filters)
	return &pager{path: kind.collection + "/detail", collection: kind.collection, query: query}
}

type getter func(ctx context.Context, path string, query url.Values, into any) error

func nextPage[T any](ctx context.Context, p *pager, get getter) (items []T, _ error) {
	var page map[string]json.RawMessage
	if err := get(ctx, p.path, p.query, &page); err != nil {
		return nil, err
	}
	if err := openstack.Decode(page[p.collection], &items); err != nil || items == nil {
		return nil, fmt.Errorf("the answer to GET %s is not a list of %s", p.path, p.collection)
	}
	var next string
	_ = json.Unmarshal(page["next"], &next)
	if next == "" {
		p.ended = true
		return items, nil
	}
	marker := ""
	if link, err := url.Parse(next); err == nil {
		// The link of a node's history has two markers, and the last is the true one.
		for _, value := range link.Query()["marker"] {
			marker = value
		}
	}
	if marker == "" || marker == p.query.Get("marker") {
		return nil, fmt.Errorf("the list of %s has a link to its next page that the provider cannot follow: %q", p.collection, next)
	}
	p.query.Set("marker", marker)
	return items, nil
}

// mostRestarts bounds how often a list begins again because the last item of a page was deleted.
const mostRestarts = 10

// list reads every page of a collection.
func list[T any](ctx context.Context, c *Client, pages *pager) (all []T, _ error) {
	for restarts := 0; !pages.ended; {
		items, err := nextPage[T](ctx, pages, c.get)
		if marker := pages.query.Get("marker"); marker != "" && restarts < mostRestarts && openstack.Says(err, http.StatusNotFound, marker) {
			// Ironic finds a page by the item before it.
			pages.query.Del("marker")
			all, restarts = nil, restarts+1
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// listed keeps documents as text by what names them, so that each reader decodes a copy of its own.
type listed map[string]json.RawMessage

func (l listed) add(documents []json.RawMessage) {
	for _, document := range documents {
		var names struct{ UUID, Name, Address string }
		_ = json.Unmarshal(document, &names) // one that does not fit is read by itself
		l[names.UUID], l[names.Name], l[names.Address] = document, document, document
	}
	delete(l, "")
}

// node returns nil for one that the list lacks.
func (l listed) node(ident string) *Node {
	node := &Node{}
	if json.Unmarshal(l[ident], node) != nil {
		return nil
	}
	node.Listed = true
	return node
}
