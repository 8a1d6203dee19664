package ironic

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
)

// list reads every page of a collection. Ironic's next links drop the filters,
// so only their marker is used.
func list[T any](ctx context.Context, c *Client, path, collection string, filters url.Values) ([]T, error) {
	query := url.Values{}
	maps.Copy(query, filters)
	var all []T
	for {
		var page map[string]json.RawMessage
		if err := c.get(ctx, path, query, &page); err != nil {
			return nil, err
		}
		var items []T
		if err := decode(page[collection], &items); err != nil || items == nil {
			return nil, fmt.Errorf("the answer to GET %s is not a list of %s", path, collection)
		}
		all = append(all, items...)

		var next string
		if _ = json.Unmarshal(page["next"], &next); next == "" {
			return all, nil
		}
		link, err := url.Parse(next)
		if err != nil || link.Query().Get("marker") == query.Get("marker") {
			return nil, fmt.Errorf("the list of %s has a next link that leads nowhere: %q", collection, next)
		}
		query.Set("marker", link.Query().Get("marker"))
	}
}
