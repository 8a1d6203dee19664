package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Move is a change of a node's provision state. From is empty for its creation, and To for its deletion.
type Move struct {
	Node, UUID, From, To, Target string
	// Image and Member are from instance_info. Ironic stores the config drive, which names the member, during the deploy.
	Image, Member string
}

// Journal returns the moves since the last call, from Ironic's own database. The first call begins the journal.
func (i *Ironic) Journal(ctx context.Context) (moves []Move, err error) {
	cmd := exec.CommandContext(ctx, python, "-IS", "journal.py", fmt.Sprint(i.journaled))
	cmd.Dir = i.Dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal: %w\n%s", err, out)
	}
	err = json.Unmarshal(out, &moves)
	i.journaled += len(moves)
	return moves, err
}

// Break fails a machine's next attempts at one of simhw's operations. It needs no node, and no lock on one.
func (i *Ironic) Break(node, op string, attempts int) error {
	return writeFiles(filepath.Join(i.Dir, "broken"), map[string]string{node + "." + op: strings.Repeat("x", attempts)})
}

// Mend takes back every Break.
func (i *Ironic) Mend() error { return os.RemoveAll(filepath.Join(i.Dir, "broken")) }
