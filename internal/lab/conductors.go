package lab

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

const addDeadConductors = `
import sqlite3, sys
with sqlite3.connect(sys.argv[1], timeout=60) as database:
    database.executemany(
        """insert or ignore into conductors (hostname, online, updated_at, drivers, conductor_group, version)
        select ?, 0, '2000-01-01 00:00:00', drivers, conductor_group, version from conductors limit 1""",
        zip(sys.argv[2:]))
`

// AddDeadConductors records conductors that have stopped long ago. The live one cannot stop, because the API is in its process.
func (i *Ironic) AddDeadConductors(ctx context.Context, hosts ...string) error {
	args := append([]string{"-c", addDeadConductors, filepath.Join(i.Dir, "ironic.db")}, hosts...)
	if out, err := exec.CommandContext(ctx, python, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot add conductors: %w\n%s", err, out)
	}
	return nil
}
