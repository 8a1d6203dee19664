package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	gossh "golang.org/x/crypto/ssh"
)

// Script is a user's program, and its environment. Both travel on standard input, so no process list shows them.
type Script struct {
	Text        string
	Environment map[string]string
	// Merged sends standard error to the output too.
	Merged bool
}

// UnixText undoes a Windows editor: a byte order mark hides "#!", and a shell takes a CR for part of a word.
func UnixText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// The braces have the shell read all of it first. Standard input then only closes
// when the provider gives up, which ends the script: no hang-up does, without a terminal.
// The command is put together before the user's variables are set, and none can reach "$@".
const launcher = `{
script=$(umask 077; mktemp) || exit
trap 'rm -f "$script"' EXIT
trap 'exit 143' TERM
printf %%s %s >"$script" || exit
exec 3<&0
{ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
watcher=$!
set -- %s
program=$(command -v "$1") && shift && set -- "$program" "$@"
set -- "$@" "$script"
(%sexec "$@") </dev/null 3<&- %s
status=$?
kill "$watcher"
exit "$status"
}
`

func (s Script) launch() string {
	text, interpreter := UnixText(s.Text), []string{"sh"}
	// The file is not run by itself, because /tmp may be mounted noexec.
	if rest, named := strings.CutPrefix(strings.TrimLeft(text, " \t\n"), "#!"); named {
		line, _, _ := strings.Cut(rest, "\n")
		if words := strings.Fields(line); len(words) > 0 {
			interpreter = words
		}
	}
	var exports strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		fmt.Fprintf(&exports, "export %s\n", shellescape.Quote(name+"="+s.Environment[name]))
	}
	redirect := ""
	if s.Merged {
		redirect = "2>&1"
	}
	return fmt.Sprintf(launcher, shellescape.Quote(text), shellescape.QuoteCommand(interpreter), exports.String(), redirect)
}

// CheckVariable refuses the variables with which bash runs something else than its script, or nothing at all.
func CheckVariable(name string) error {
	if name == "BASH_ENV" || name == "SHELLOPTS" {
		return fmt.Errorf("%s can keep bash from running a script, which would then pass for a success: use `.` or `set` in the script", name)
	}
	return nil
}

// Execute runs a script until it ends, ctx ends or output fails.
func (p *Pool) Execute(ctx context.Context, target Target, script Script, output io.Writer) error {
	for name := range script.Environment {
		if err := CheckVariable(name); err != nil {
			return err
		}
	}
	conn, err := p.Start(ctx, target, "sh -s")
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go func() { _, _ = io.WriteString(conn, script.launch()) }() // a failure shows in the reading
	if _, err = io.Copy(output, conn); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// Exited reports whether err is a script's own failure, and not that of the way to it.
func Exited(err error) bool {
	_, exited := errors.AsType[*gossh.ExitError](err)
	return exited
}

// Output returns what a script prints. More than mostMiB is an error.
func (p *Pool) Output(ctx context.Context, target Target, script Script, mostMiB int) (string, error) {
	output := &bounded{mostMiB: mostMiB}
	err := p.Execute(ctx, target, script, output)
	return output.text.String(), err
}

// ErrTooLong is output past its limit.
var ErrTooLong = errors.New("the output is longer than the limit")

type bounded struct {
	text    strings.Builder
	mostMiB int
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > b.mostMiB<<20 {
		return 0, fmt.Errorf("%w of %d MiB", ErrTooLong, b.mostMiB)
	}
	return b.text.Write(data)
}
