package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
)

// conductorSet is what an Ironic with Conductors has beside its API.
type conductorSet struct {
	database   *server
	conductors map[string]*server
}

// prepare starts Debian's MariaDB. It opens no port, and only the lab's user can reach its socket, so it needs no accounts.
func (c *conductorSet) prepare(ctx context.Context, dir string) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	// A directory is a database.
	if err := os.MkdirAll(filepath.Join(dir, "mariadb", "ironic"), 0o700); err != nil {
		return err
	}
	socket := filepath.Join(dir, "mariadb.sock")
	cmd := exec.Command("/usr/sbin/mariadbd", "--no-defaults", "--user="+me.Username, "--datadir="+dir+"/mariadb", "--socket="+socket,
		"--skip-networking", "--skip-grant-tables", "--character-set-server=utf8", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync")
	if c.database, err = startServer(dir, "mariadb", cmd); err != nil {
		return fmt.Errorf("%w\nThe lab needs `internal/lab/install.sh mariadb`, which make test-labs runs", err)
	}
	c.conductors = map[string]*server{}
	return c.database.await(ctx, func() bool {
		_, err := os.Stat(socket)
		return err == nil
	})
}

// startConductors names each conductor by a loopback address, which the API's port makes unique to this lab.
// All keep the default JSON-RPC port: on any other, Ironic 29 never releases the locks of a dead conductor.
func (i *Ironic) startConductors(ctx context.Context) error {
	for n := range i.Conductors {
		host := fmt.Sprintf("127.%d.%d.%d", i.Port/256, i.Port%256, n+1)
		if err := writeFiles(i.Dir, map[string]string{host + ".conf": fmt.Sprintf("[DEFAULT]\nhost = %s\n[json_rpc]\nhost_ip = %[1]s\n", host)}); err != nil {
			return err
		}
		conductor, err := startServer(i.Dir, host, i.command(context.WithoutCancel(ctx), "ironic.cmd.conductor", "--config-file", host+".conf"))
		if err != nil {
			return err
		}
		i.conductors[host] = conductor
	}
	return nil
}

// KillConductor kills one of the Conductors, as a crash would. A node that it has locked has its name as reservation.
func (i *Ironic) KillConductor(host string) { i.conductors[host].stop() }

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
