package role

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/impact"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/outputs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// Source is where members' machines come from: *BareMetal, *Guests or Hosts. Its methods reach no server.
type Source interface {
	// Attribute names the attribute that chooses this source.
	Attribute() string
	// Installs reports whether the role installs and erases the machines. Their markers are then on a server.
	Installs() bool
	// Secrets returns the settings that no message may show.
	Secrets() []string

	// vary returns a member's settings once for each way in which the unknown ones can turn out.
	vary(w Wanted, m *Member) []Wanted
	// decide returns the work that a member's machine needs, if any.
	decide(s Spec, w Wanted, m *Member) Task
	// assess adds a task's impacts, or why it cannot be done.
	assess(w Wanted, m *Member, task *Task)
	// installs returns the digest of what a member is to be installed with, and of what it has been.
	installs(w Wanted, m *Member) (wanted, present string)
	// address returns where a member with no address of its own is reached, or "".
	address(m *Member) string
	// place returns the server that has a member's machine, or else the one that is to have it.
	place(s Spec, m *Member) string
	// settle records the settings that a member's machine meets already.
	settle(s Spec, m *Member)
	driver(r *Role) driver
}

// driver works on a Source's machines. Its methods keep the member that they
// are given true, also when they fail, and are safe for concurrent use.
type driver interface {
	// connect waits for the server of the machines, if they all have the same.
	connect(ctx context.Context) error
	// discover returns the machines that are marked as members of this role, whoever has claimed them.
	// It returns, by member, why it could not look for some.
	discover(ctx context.Context, known Members) (found []*Member, unseen map[string]error, err error)
	// probe fails if a refresh cannot log in to the member.
	probe(ctx context.Context, m *Member) error
	// preflight fails if the tasks cannot be worth beginning.
	preflight(ctx context.Context, members Members, tasks Tasks) error
	// foresee returns what a plan should say about the machines that members are to take, and notes in tasks which of them inherit one.
	foresee(ctx context.Context, members Members, tasks Tasks) []impact.Notice
	// identify fails if the host that answers at a new machine's address is another one.
	identify(ctx context.Context, m *Member) error
	// otherUsers returns whom to try on a new machine that refuses the configured user.
	otherUsers() []string
	// gateway returns the host through which a member is reached, or nil. The error says why there may be no way to the member at all.
	gateway(m *Member) (*ssh.Gateway, error)
	// evicted notes on peers that a member has left with its marker still on it.
	evicted(ctx context.Context, m *Member, peers []Member)
	// admit fails if the task is known to be in vain, before a script takes the member out of service for it.
	admit(ctx context.Context, m *Member, task Task) error
	// try fails if the member's new settings cannot be installed.
	try(ctx context.Context, m *Member, task Task) error
	// provision takes the member's machine to its settings, and gets one first if it has none.
	provision(ctx context.Context, m *Member, task Task) error
	// reboot restarts the machine of a member that the role does not log in to.
	reboot(ctx context.Context, m *Member) error
	// writeMarker stores the member's marker.
	writeMarker(ctx context.Context, m *Member) error
	// erase erases the machine, and gives it back.
	erase(ctx context.Context, m *Member, permit impact.Impact) error
}

// World is the provider's clients.
type World struct {
	Owner   *machine.Owner
	Ironic  func(context.Context) (*ironic.Client, error)
	Libvirt func(uri string) (*libvirt.Host, error)
	SSH     *ssh.Pool
	// Redact masks secrets.
	Redact func(string) string
}

// Role is one operation on a role.
type Role struct {
	Spec
	World
	Members Members
	// Claim is what this operation stamps on machines.
	Claim marker.Claim

	// Notes are what went wrong and fails no apply, by the summary of their warning.
	Notes map[string][]string
	// Outputs are what bootstrap has written. They are nil until it has succeeded.
	Outputs outputs.Files

	// Renamed is set while the markers still have the role's previous name.
	Renamed bool

	driver driver
	// nextOutputsName is for a file of outputs, if no member names one.
	nextOutputsName string
	// known has the markers in the Terraform state, by their FirstID.
	known map[string]marker.Member
	mu    sync.Mutex
	// secrets are from the files that scripts have written.
	secrets map[string]bool
}

func (r *Role) hide(files outputs.Files) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range files.Secrets() {
		r.secrets[secret] = true
	}
}

func (r *Role) redact(text string) string {
	r.mu.Lock()
	secrets := slices.Collect(maps.Keys(r.secrets))
	r.mu.Unlock()
	return r.Redact(declared.Redact(text, append(secrets, r.Outputs.Secrets()...)))
}

func (r *Role) note(summary, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Notes[summary] = append(r.Notes[summary], fmt.Sprintf(format, args...))
}

// New returns an operation. It has connected to nothing yet.
func New(spec Spec, world World, members Members, claim marker.Claim) *Role {
	r := &Role{Spec: spec, World: world, Members: members, Claim: claim, Notes: map[string][]string{}, secrets: map[string]bool{}}
	r.known, r.nextOutputsName = map[string]marker.Member{}, rand.Text()
	for _, m := range members {
		r.known[m.FirstID()] = m.Member
	}
	if r.SSH != nil {
		r.SSH = r.SSH.With(spec.Login)
	}
	r.driver = spec.Source.driver(r)
	return r
}

// Connect waits for the server of the machines, if they all have the same.
func (r *Role) Connect(ctx context.Context) error { return r.driver.connect(ctx) }

// Notices returns what a plan should say about the machines that members are to take. It writes nothing.
func (r *Role) Notices(ctx context.Context, tasks Tasks) []impact.Notice {
	return r.driver.foresee(ctx, r.Members, tasks)
}

// These do nothing. Drivers that have no need of them inherit them.
func (*Role) foresee(context.Context, Members, Tasks) []impact.Notice { return nil }
func (*Role) identify(context.Context, *Member) error                 { return nil }
func (*Role) otherUsers() []string                                    { return nil }
func (*Role) gateway(*Member) (*ssh.Gateway, error)                   { return nil, nil }
func (*Role) try(context.Context, *Member, Task) error                { return nil }
func (*Role) evicted(context.Context, *Member, []Member)              {}

// found returns a member as its marker alone describes it, or nil if it is another role's.
func (r *Role) found(mark marker.Member, on Machine) *Member {
	mark = r.asKnown(mark)
	if mark.Cluster != r.Cluster || mark.Role != r.Name {
		return nil
	}
	m := &Member{Member: mark, Key: mark.Name, FQDN: r.FQDN(mark.Name), Machine: on, Status: rollout.Pending}
	m.Machine.Address = cmp.Or(on.Address, mark.Address)
	if mark.Setup != "" && on.State == Running {
		m.Status = rollout.Ready
	}
	return m
}

// owns reports whether a marker is still the one that this resource knows the member by.
func (r *Role) owns(m *Member, mark marker.Member) bool {
	mark = r.asKnown(mark)
	return mark.Cluster == r.Cluster && mark.Role == r.Name && mark.Name == m.Name && (mark.Token == m.Token || mark.Token == r.Claim.Token)
}

// heldElsewhere refuses a member that another state has: this one would deploy it a second time.
func (s Spec) heldElsewhere(m *Member) error {
	return fmt.Errorf("another Terraform state holds %s of the role %s, on %s. The state that this run uses is an older state, or a copy: use the current state. "+
		"If the current state is lost, run terraform state rm <address>, and then terraform import <address> %[2]s", m.Key, s.ID(), m.Holder)
}

var errTakenOver = errors.New("the member's machine no longer belongs to this role, and was left as it is. Make a new plan")

// Together calls work for all items at once, up to a limit that a jump host and the provider's memory can bear.
func Together[T any](items []T, work func(T)) {
	const most = 500
	var group errgroup.Group
	group.SetLimit(most)
	for _, item := range items {
		group.Go(func() error {
			work(item)
			return nil
		})
	}
	_ = group.Wait()
}
