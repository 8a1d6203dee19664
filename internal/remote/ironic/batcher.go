package ironic

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// What reads cost Ironic, as measured on 21.4. Only their ratios count.
const (
	getCost        = 13 * time.Millisecond
	pageCost       = 16 * time.Millisecond
	listedNodeCost = 550 * time.Microsecond
)

const (
	// gatherPause lets readers that set out together find each other.
	gatherPause = 10 * time.Millisecond
	// A poll comes later the longer a node has been busy, the more nodes are, and the more it costs Ironic.
	shortestPoll = 250 * time.Millisecond
	longestPoll  = 3 * time.Second
	pollPerNode  = 15 * time.Millisecond
	pollPerCost  = 10
	// congestedPoll is how many times later a poll comes while writes wait for Ironic. What the poll finds would only join their queue.
	congestedPoll = 3
	listTimeout   = 20 * time.Second
)

// batcher has readers of nodes share a list, where that costs Ironic less than their GETs.
// Every list begins after its readers have asked.
type batcher struct {
	client *Client
	// spaced is set if its readers poll.
	spaced bool
	// costs has what a list last cost, by resource class. Ironic has no other way to tell how many nodes it holds.
	costs *sync.Map

	mu sync.Mutex
	// open is the round that readers join, and last the one before it.
	open, last *round
}

type round struct {
	readers int
	// class is the one that all readers share, if any.
	class string
	pause time.Duration
	nodes listed
	done  chan struct{}
}

// BatchedRead is Node for one of many that are read at once. The result may be Listed. The resource class is only a hint.
func (c *Client) BatchedRead(ctx context.Context, ident, class string) (*Node, error) {
	return c.shared.readers.read(ctx, c, ident, class, gatherPause)
}

// Poll is BatchedRead after a pause, for a node that has been busy for some time.
func (c *Client) Poll(ctx context.Context, node *Node, busyFor time.Duration) (*Node, error) {
	return c.shared.waiters.read(ctx, c, node.UUID, node.ResourceClass, min(max(busyFor/16, shortestPoll), longestPoll))
}

func (g *batcher) read(ctx context.Context, c *Client, ident, class string, pause time.Duration) (*Node, error) {
	r := g.join(ctx, class, pause)
	limit, cancel := halfOf(ctx, pause)
	defer cancel()
	if err := wait.For(limit, r.done); ctx.Err() != nil {
		return nil, &wait.ExpiredError{Cause: ctx.Err()}
	} else if err == nil {
		if node := r.nodes.node(ident); node != nil {
			return node, nil
		}
	}
	return c.Node(ctx, ident)
}

// halfOf leaves a reader half of its time for a GET, should a list hang.
func halfOf(ctx context.Context, pause time.Duration) (context.Context, context.CancelFunc) {
	limit := listTimeout
	if deadline, bounded := ctx.Deadline(); bounded {
		limit = time.Until(deadline) / 2
	}
	return context.WithTimeout(ctx, pause+limit)
}

func (g *batcher) join(ctx context.Context, class string, pause time.Duration) *round {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = &round{class: class, pause: pause, nodes: listed{}, done: make(chan struct{})}
		go g.run(context.WithoutCancel(ctx), g.open, g.last)
	}
	r := g.open
	r.readers, r.pause = r.readers+1, min(r.pause, pause)
	if r.class != class {
		r.class = ""
	}
	return r
}

func (g *batcher) run(ctx context.Context, r, before *round) {
	defer close(r.done)
	if before != nil {
		<-before.done
	}
	began := time.Now()
	for left := gatherPause; left > 0; left = g.closeIfDue(r, began) {
		time.Sleep(min(left, shortestPoll))
	}

	budget, known := time.Duration(r.readers)*getCost, g.listCost(r.class)
	if budget <= known {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	cost, whole := r.list(ctx, g.client, budget)
	if !whole {
		cost = 2 * max(cost, known)
	}
	g.costs.Store(r.class, cost)
}

func (g *batcher) listCost(class string) time.Duration {
	stored, _ := g.costs.LoadOrStore(class, 3*getCost)
	return stored.(time.Duration)
}

// spacing leaves Ironic most of its time for the work that the readers wait for.
func (g *batcher) spacing(r *round) time.Duration {
	if !g.spaced {
		return 0
	}
	readers := time.Duration(r.readers)
	spacing := min(max(readers*pollPerNode, pollPerCost*min(readers*getCost, g.listCost(r.class))), longestPoll)
	if g.client.shared.writes.congested() {
		return congestedPoll * spacing
	}
	return spacing
}

// closeIfDue returns how much longer the round stays open.
func (g *batcher) closeIfDue(r *round, began time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	left := max(r.pause, g.spacing(r)) - time.Since(began)
	if left <= 0 {
		g.open, g.last = nil, r
	}
	return left
}

// list gives up when it has cost as much as the readers' own GETs would.
func (r *round) list(ctx context.Context, c *Client, budget time.Duration) (cost time.Duration, whole bool) {
	pages := c.nodePager(nil)
	if r.class != "" {
		pages = c.nodePager(url.Values{"resource_class": {r.class}})
	}
	for !pages.ended && cost+pageCost < budget {
		pages.query.Set("limit", strconv.Itoa(int((budget-cost-pageCost)/listedNodeCost)+1))
		documents, err := nextPage[json.RawMessage](ctx, pages, c.getOnce)
		if err != nil {
			break
		}
		r.nodes.add(documents)
		cost += pageCost + time.Duration(len(documents))*listedNodeCost
	}
	return cost, pages.ended
}
