package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"text/template"
)

// Nova is Debian's python3-nova and python3-placement, with one cell, and computes that have the fake driver.
type Nova struct {
	// Root is where the API listens, without its version.
	Root string

	keystone *Keystone
	dir      string
	// control is where assets/nova_in_one.py takes orders.
	control string
	servers []*server
}

// StartNova returns once the API answers. It has no computes yet, and is not in the catalog.
func StartNova(ctx context.Context, keystone *Keystone) (*Nova, error) {
	dir, err := os.MkdirTemp("", "nova-lab-")
	if err != nil {
		return nil, err
	}
	nova := &Nova{keystone: keystone, dir: dir}
	if err := nova.start(ctx); err != nil {
		nova.Close()
		return nil, err
	}
	return nova, nil
}

func (n *Nova) start(ctx context.Context) error {
	root := n.keystone.root
	port, noPort := freePort()
	placementPort, noPlacementPort := freePort()
	controlPort, noControlPort := freePort()
	if err := errors.Join(noPort, noPlacementPort, noControlPort); err != nil {
		return err
	}
	n.Root, n.control = fmt.Sprintf("http://127.0.0.1:%d", port), fmt.Sprintf("http://127.0.0.1:%d", controlPort)

	var config bytes.Buffer
	settings := Object{"Dir": n.dir, "Port": port, "PlacementPort": placementPort, "Keystone": n.keystone, "Unpacked": root}
	if err := template.Must(template.ParseFS(assets, "assets/nova.conf")).Execute(&config, settings); err != nil {
		return err
	}
	program, _ := assets.ReadFile("assets/nova_in_one.py")
	if err := writeFiles(n.dir, map[string]string{"nova.conf": config.String(), "placement.conf": config.String(), "nova_in_one.py": string(program)}); err != nil {
		return err
	}

	roots := []string{fmt.Sprintf("http://127.0.0.1:%d", placementPort), n.control}
	for _, args := range [][]string{
		{root.program("placement-api"), "--host", "127.0.0.1", "--port", strconv.Itoa(placementPort)},
		{"nova_in_one.py", strconv.Itoa(controlPort)},
	} {
		cmd := exec.CommandContext(context.WithoutCancel(ctx), root.python(), args...)
		cmd.Dir = n.dir
		cmd.Env = append(os.Environ(), "OS_PLACEMENT_CONFIG_DIR="+n.dir, "EVENTLET_NO_GREENDNS=yes")
		server, err := startServer(n.dir, filepath.Base(args[0]), cmd)
		if err != nil {
			return err
		}
		n.servers = append(n.servers, server)
	}
	for i, server := range n.servers {
		if err := server.await(ctx, func() bool {
			_, _, err := n.keystone.send(ctx, http.MethodGet, roots[i], nil)
			return err == nil
		}); err != nil {
			return err
		}
	}
	// The first request takes seconds, which no test's deadline should have to hold.
	_, err := n.Do(ctx, http.MethodGet, "os-services", nil)
	return err
}

// Close stops Nova and removes its files.
func (n *Nova) Close() {
	for _, server := range n.servers {
		server.stop()
	}
	_ = os.RemoveAll(n.dir)
}

// Do sends one request to a path below /v2.1/, as the admin.
func (n *Nova) Do(ctx context.Context, method, path string, body any) (Object, error) {
	answer, _, err := n.keystone.send(ctx, method, n.Root+"/v2.1/"+path, body)
	return answer, err
}

// StartCompute returns after the compute's first heartbeat. One named *-ironic has no hypervisor.
func (n *Nova) StartCompute(ctx context.Context, host string) error {
	return n.order(ctx, "start", host)
}

// StopCompute makes a compute down at once.
func (n *Nova) StopCompute(ctx context.Context, host string) error { return n.order(ctx, "stop", host) }

// CrashCompute registers a compute that never reports.
func (n *Nova) CrashCompute(ctx context.Context, host string) error {
	return n.order(ctx, "crash", host)
}

// DiscoverHosts maps all computes to the cell.
func (n *Nova) DiscoverHosts(ctx context.Context) error { return n.order(ctx, "discover", "") }

// BreakCell takes the table of services out of the cell's database.
func (n *Nova) BreakCell(ctx context.Context) error {
	return n.order(ctx, "sql", "ALTER TABLE services RENAME TO lost")
}

// MendCell undoes BreakCell.
func (n *Nova) MendCell(ctx context.Context) error {
	return n.order(ctx, "sql", "ALTER TABLE lost RENAME TO services")
}

func (n *Nova) order(ctx context.Context, method, argument string) error {
	_, _, err := n.keystone.send(ctx, http.MethodPost, n.control+"/"+method+"/"+url.PathEscape(argument), nil)
	return err
}
