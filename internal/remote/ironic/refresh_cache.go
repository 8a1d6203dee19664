package ironic

import (
	"context"
	"encoding/json"

	"golang.org/x/sync/semaphore"
)

// readsPerDoubling is how many reads it takes to double the pages that a refreshCache may list.
const readsPerDoubling = 8

// refreshCache serves the refreshes of one plan, which Terraform sends only ten at a time.
// It cannot know how many will follow, so it lists more pages as more have come.
type refreshCache struct {
	pages *pager
	// turn guards the rest.
	turn           *semaphore.Weighted
	reads, fetched int
	found          listed
}

func newRefreshCache(kind Kind) *refreshCache {
	return &refreshCache{pages: newPager(kind, nil), turn: semaphore.NewWeighted(1), found: listed{}}
}

// find returns what the pages so far hold of the keys.
func (s *refreshCache) find(ctx context.Context, c *Client, keys ...string) listed {
	ctx, cancel := halfOf(ctx, 0)
	defer cancel()
	if s.turn.Acquire(ctx, 1) != nil {
		return nil
	}
	defer s.turn.Release(1)

	s.reads++
	found := listed{}
	for _, key := range keys {
		for s.found[key] == nil && !s.pages.ended && s.fetched < 1<<min(s.reads/readsPerDoubling, 16)-1 {
			documents, err := nextPage[json.RawMessage](ctx, s.pages, c.getOnce)
			s.found.add(documents)
			s.fetched, s.pages.ended = s.fetched+1, s.pages.ended || err != nil
		}
		found[key] = s.found[key]
	}
	return found
}

// Recall is Node for a refresh. The result may be Listed, and then is from any time since the plan began.
func (c *Client) Recall(ctx context.Context, uuid string) (*Node, error) {
	if node := c.shared.nodes.find(ctx, c, uuid).node(uuid); node != nil {
		return node, nil
	}
	return c.Node(ctx, uuid)
}

// RecallPorts is Recall for a node's ports, by MAC. It returns nil unless it knows them all.
func (c *Client) RecallPorts(ctx context.Context, nodeUUID string, macs []string) map[string]Record {
	found, ports := c.shared.ports.find(ctx, c, macs...), map[string]Record{}
	for _, mac := range macs {
		var port Record
		if json.Unmarshal(found[mac], &port) != nil || port.Text("node_uuid") != nodeUUID {
			return nil
		}
		ports[mac] = port
	}
	return ports
}
