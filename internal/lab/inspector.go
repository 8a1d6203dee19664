package lab

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	"golang.org/x/crypto/bcrypt"
)

// Inspector is Debian's python3-ironic-inspector, behind HTTP basic auth. It
// boots nothing: whoever starts an introspection also posts the ramdisk's data.
type Inspector struct {
	API

	dir    string
	root   unpacked
	server *server
}

// StartInspector returns once an inspector for the nodes of ironic answers.
func StartInspector(ctx context.Context, ironic *Ironic, password string) (*Inspector, error) {
	root, err := Bookworm.find(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "inspector-lab-")
	if err != nil {
		return nil, err
	}
	inspector := &Inspector{dir: dir, root: root}
	err = inspector.prepare(ctx, ironic, password)
	if err == nil {
		err = inspector.start(ctx)
	}
	if err != nil {
		inspector.Close()
		return nil, err
	}
	return inspector, nil
}

func (i *Inspector) prepare(ctx context.Context, ironic *Ironic, password string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	i.API = API{URL: fmt.Sprintf("http://127.0.0.1:%d", port), password: password}
	var config bytes.Buffer
	settings := Object{"Dir": i.dir, "Port": port, "Ironic": ironic, "Username": Username}
	if err := template.Must(template.ParseFS(assets, "assets/inspector.conf")).Execute(&config, settings); err != nil {
		return err
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{"inspector.conf": config.Bytes(), "htpasswd": fmt.Appendf(nil, "%s:%s\n", Username, hash)} {
		if err := os.WriteFile(filepath.Join(i.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	if out, err := i.command(ctx, "dbsync", "upgrade").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot make the inspector's database: %w\n%s", err, out)
	}
	return nil
}

func (i *Inspector) command(ctx context.Context, module string, args ...string) *exec.Cmd {
	main := fmt.Sprintf("from ironic_inspector.cmd.%s import main; main()", module)
	cmd := exec.CommandContext(ctx, i.root.python(), append([]string{"-c", main, "--config-file", "inspector.conf"}, args...)...)
	cmd.Dir = i.dir
	return cmd
}

func (i *Inspector) start(ctx context.Context) (err error) {
	if i.server, err = startServer(i.dir, "inspector", i.command(context.WithoutCancel(ctx), "all")); err != nil {
		return err
	}
	return i.server.await(ctx, func() bool {
		_, err := i.Do(ctx, http.MethodGet, "introspection", nil)
		return err == nil
	})
}

// Close stops the inspector and removes its files.
func (i *Inspector) Close() {
	if i.server != nil {
		i.server.stop()
	}
	_ = os.RemoveAll(i.dir)
}
