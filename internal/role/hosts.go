package role

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Hosts is the Source of machines that exist already.
type Hosts struct{}

// Attribute implements Source.
func (Hosts) Attribute() string { return "instances" }

// Installs implements Source.
func (Hosts) Installs() bool { return false }

// Secrets implements Source.
func (Hosts) Secrets() []string { return nil }

func (Hosts) vary(w Wanted, _ *Member) []Wanted      { return []Wanted{w} }
func (Hosts) decide(Spec, Wanted, *Member) Task      { return Task{} }
func (Hosts) assess(Wanted, *Member, *Task)          {}
func (Hosts) installs(Wanted, *Member) (_, _ string) { return "", "" }
func (Hosts) address(m *Member) string               { return m.FQDN }
func (Hosts) place(Spec, *Member) string             { return "" }
func (Hosts) settle(Spec, *Member)                   {}
func (Hosts) driver(r *Role) driver                  { return hosts{r} }

// hosts keep their markers in files: on the hosts, or on this computer if the role does not log in to them.
type hosts struct{ *Role }

// marks reports whether the role has work that a killed apply must not repeat or forget.
func (h hosts) marks() bool {
	return h.Scripts.Bootstrap+h.Scripts.Setup+h.Scripts.Undrain+h.RebootTrigger != ""
}

const hostMarkers = ".terraform-provider-ironic"

func (h hosts) file(m *Member) string { return ssh.InHome(hostMarkers + "/" + h.fileName(m)) }

// fileName is a stored format. It holds owner_id, so that two workspaces can share a host.
func (h hosts) fileName(m *Member) string {
	owner := digest(declared.Object{"owner": h.Owner.ID()})
	cluster, role, name := m.FirstNames()
	return fmt.Sprintf("%s,%s,%s,%.8s", cluster, role, name, owner)
}

func (h hosts) run(ctx context.Context, m *Member, script string) (string, error) {
	target := h.target(m)
	target.Local = !h.logsIn()
	output, err := h.SSH.Output(ctx, target, ssh.Script{Text: script}, 1)
	if err != nil && !ssh.Exited(err) {
		err = unreachableError{err}
	}
	return output, err
}

// unreadableError is a marker that is there, and cannot be read. Taken for none, it would be overwritten.
type unreadableError struct{ error }

// marker returns the zero value if the host has none.
func (h hosts) marker(ctx context.Context, m *Member) (mark marker.Member, _ error) {
	// A login script may print something first.
	const begins = "the marker begins:"
	text, err := h.run(ctx, m, fmt.Sprintf("echo %s; if [ -e %s ]; then cat %[2]s; fi", begins, h.file(m)))
	if errors.As(err, new(unreachableError)) {
		return mark, err
	}
	if err == nil {
		_, text, _ = strings.Cut(text, begins)
		mark, err = marker.Parse[marker.Member](text)
	}
	if err != nil {
		return mark, unreadableError{fmt.Errorf("cannot read %s on the member's host: %w. To go on without that file, delete it", h.file(m), err)}
	}
	return mark, nil
}

// probe takes in what a killed apply had no time to store, or notices that another state has the host now.
func (h hosts) probe(ctx context.Context, m *Member) error {
	if !h.marks() {
		return h.Role.probe(ctx, m)
	}
	mark, err := h.marker(ctx, m)
	if err != nil {
		return err
	}
	m.Holder = ""
	switch {
	case !h.logsIn() && (mark.Name == "" || mark.At < m.At):
		// Another computer has applied since, so the Terraform state knows better.
	case mark.Name == "":
		// An imported host has no marker yet, nor has one that was ready under another owner_id or with no setup.
		if m.Token != "" && m.Owner == h.Owner.ID() && m.Setup != digest(nil) {
			m.Setup = ""
			m.setPhase(min(m.Phase(), rollout.Entered))
		}
	case h.owns(m, mark):
		known := *m
		m.Member = h.asKnown(mark)
		m.keepDrain(known)
	default:
		m.lose(errGone)
		m.Holder = "the host " + h.Address(m)
	}
	return nil
}

func (h hosts) admit(ctx context.Context, m *Member, _ Task) error {
	if !h.marks() || m.Status == rollout.Unreachable {
		return nil
	}
	mark, err := h.marker(ctx, m)
	switch {
	case errors.As(err, new(unreadableError)):
		return err
	case mark.Name != "" && !h.owns(m, mark) && (h.logsIn() || mark.At >= m.At):
		return errTakenOver
	}
	return nil
}

func (h hosts) discover(ctx context.Context, known Members) (found []*Member, unseen map[string]error, _ error) {
	if !h.marks() {
		return nil, nil, nil
	}
	var mu sync.Mutex
	unseen = map[string]error{}
	Together(known.Sorted(), func(m *Member) {
		// A host that does not answer now fails in its own turn.
		mark, err := h.marker(ctx, m)
		mu.Lock()
		defer mu.Unlock()
		if errors.As(err, new(unreadableError)) {
			unseen[m.Name] = err
		} else if member := h.found(mark, Machine{State: Running}); member != nil {
			found = append(found, member)
		}
	})
	return h.withoutEvicted(ctx, found, known), unseen, nil
}

func (hosts) connect(context.Context) error { return nil }

func (hosts) preflight(context.Context, Members, Tasks) error { return nil }

// provision refuses a host that was out of reach when the create looked for the role.
func (h hosts) provision(ctx context.Context, m *Member, _ Task) error {
	if !m.Entered && h.marks() {
		found, unseen, _ := h.discover(ctx, Members{m.Name: m})
		if unseen[m.Name] != nil {
			return unseen[m.Name]
		}
		if len(found) > 0 && (!found[0].Unfinished || h.Owner.SeesUnderWay(found[0].Member)) && !h.owns(m, found[0].Member) && found[0].Entered {
			return fmt.Errorf("the host is already a member of this role in another Terraform state. Take the role over with terraform import, or delete %s on the host", h.file(m))
		}
	}
	m.Machine = Machine{State: Running}
	return nil
}

// reboot is not called: a host is rebooted over SSH.
func (hosts) reboot(context.Context, *Member) error { return errors.ErrUnsupported }

func (h hosts) writeMarker(ctx context.Context, m *Member) error {
	mark := m.Member
	mark.Claim = h.Claim
	if h.marks() && m.Entered {
		// Renamed into place, so that a kill leaves no half of one.
		write := fmt.Sprintf(`mkdir -p "$HOME"/%s && printf '%%s\n' %s >%s.new && mv -f %[3]s.new %[3]s`, hostMarkers, shellescape.Quote(marker.Text(mark)), h.file(m))
		if _, err := h.run(ctx, m, write); err != nil {
			return fmt.Errorf("cannot record the member's progress in ~/%s on its host: %w", hostMarkers, err)
		}
	}
	m.Claim = h.Claim
	return nil
}

// erase leaves the marker on a host that does not answer: a dead host must be able to leave.
func (h hosts) erase(ctx context.Context, m *Member, _ impact.Impact) error {
	if !h.Scripts.Any() && !h.marks() {
		return nil
	}
	// A live host must lose it, even after an interrupt or a broken connection: a later create would take the host for ready.
	ctx, cancel := wait.CleanupContext(ctx, time.Minute)
	defer cancel()
	if m.Bootstrap != "" && h.Scripts.place(bootstrap) == onMember && h.logsIn() {
		if err := h.removeOutputs(ctx, m); err != nil {
			h.note("has left its outputs behind", "The file with the outputs of bootstrap holds secrets, and could not be deleted. Delete it by hand: %s", err)
		}
	}
	remove := fmt.Sprintf(`rm -f %s %[1]s.new; rmdir "$HOME"/%s`, h.file(m), hostMarkers)
	if _, err := h.run(ctx, m, remove); err != nil && !ssh.Exited(err) && m.Status != rollout.Unreachable {
		_, _ = h.run(ctx, m, remove)
	}
	return nil
}
