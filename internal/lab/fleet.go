package lab

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Stock fills an empty Ironic with the available nodes m-0 and so on, of the resource class "rack".
// Each has these knobs, and the port 52:54:00:00:<its number>.
func (i *Ironic) Stock(ctx context.Context, nodes int, knobs Object) error {
	node, err := i.Do(ctx, http.MethodPost, "nodes", Object{"name": "m-0", "driver": "sim", "resource_class": "rack", "driver_info": knobs})
	if err == nil {
		_, err = i.Do(ctx, http.MethodPost, "ports", Object{"node_uuid": node["uuid"], "address": "52:54:00:00:00:00"})
	}
	if err == nil {
		err = i.Move(ctx, "m-0", "manage", "manageable")
	}
	if err == nil {
		err = i.Move(ctx, "m-0", "provide", "available")
	}
	if err != nil {
		return err
	}
	clone := exec.CommandContext(ctx, python, filepath.Join(i.Dir, "clone_node.py"), filepath.Join(i.Dir, "ironic.db"), strconv.Itoa(nodes))
	if out, err := clone.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot copy the node: %w\n%s", err, out)
	}
	return nil
}
