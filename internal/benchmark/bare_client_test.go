package benchmark

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// bareClient drives all machines at once, with the fewest requests that do the job: it checks
// nothing, keeps no marker, and watches all machines through one short list.
type bareClient struct {
	lab.API
	// settled has the state of each node that was unlocked in the last list.
	settled sync.Map
	// writes bounds those under way to the provider's most: more would only time out in Ironic's backlog.
	writes chan struct{}
}

type bareWork func(c *bareClient, ctx context.Context, machine int) error

const barePause = 500 * time.Millisecond

// driveAll returns how long it took to do work for each machine.
func driveAll(ctx context.Context, url string, machines int, work bareWork) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	c, began := &bareClient{API: lab.API{URL: url}, writes: make(chan struct{}, 32)}, time.Now()
	go c.watch(ctx)
	failures := make([]error, machines)
	var group sync.WaitGroup
	for i := range machines {
		group.Go(func() { failures[i] = work(c, ctx, i) })
	}
	group.Wait()
	return time.Since(began), errors.Join(failures...)
}

func (c *bareClient) watch(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(barePause) {
		page, _ := c.Do(ctx, http.MethodGet, "nodes?fields=name,provision_state,reservation", nil)
		nodes, _ := page["nodes"].([]any)
		for _, item := range nodes {
			if node := item.(lab.Object); node["reservation"] == nil {
				c.settled.Store(node["name"], node["provision_state"])
			}
		}
	}
}

func (c *bareClient) write(ctx context.Context, method, path string, body any) (lab.Object, error) {
	c.writes <- struct{}{}
	defer func() { <-c.writes }()
	return c.Do(ctx, method, path, body)
}

func (c *bareClient) enrollAndDeploy(ctx context.Context, i int) error {
	name := fmt.Sprint("m-", i)
	node, err := c.write(ctx, http.MethodPost, "nodes", lab.Object{"name": name, "driver": "sim", "resource_class": "rack", "driver_info": hardware})
	if err == nil {
		_, err = c.write(ctx, http.MethodPost, "ports", lab.Object{"node_uuid": node["uuid"], "address": fmt.Sprintf("52:54:00:00:%02x:%02x", i>>8, i&0xff)})
	}
	if err == nil {
		err = c.move(ctx, name, lab.Object{"target": "manage"}, "manageable")
	}
	if err == nil {
		err = c.move(ctx, name, lab.Object{"target": "provide"}, "available")
	}
	if err != nil {
		return err
	}
	return c.deploy(ctx, i)
}

func (c *bareClient) deploy(ctx context.Context, i int) error {
	name := fmt.Sprint("m-", i)
	if _, err := c.write(ctx, http.MethodPatch, "nodes/"+name, []lab.Object{
		{"op": "add", "path": "/instance_uuid", "value": uuid.NewString()},
		{"op": "add", "path": "/instance_info", "value": lab.Object{"image_source": "http://127.0.0.1/os.qcow2"}},
	}); err != nil {
		return err
	}
	return c.move(ctx, name, lab.Object{"target": "active", "configdrive": lab.Object{"meta_data": lab.Object{"hostname": name}}}, "active")
}

func (c *bareClient) move(ctx context.Context, name string, verb lab.Object, goal string) error {
	for {
		_, err := c.write(ctx, http.MethodPut, "nodes/"+name+"/states/provision", verb)
		if err == nil {
			break
		}
		// A lock, or one of Ironic's limits on concurrent work.
		if refusal, ok := errors.AsType[*lab.StatusError](err); !ok || refusal.Status < http.StatusConflict {
			return err
		}
		time.Sleep(6 * barePause)
	}
	for ; ctx.Err() == nil; time.Sleep(barePause / 25) {
		if state, _ := c.settled.Load(name); state == goal {
			return nil
		}
	}
	return fmt.Errorf("%s did not reach %q", name, goal)
}
