package role

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

// source is where members' machines come from. Its methods keep the member
// that they are given true, also when they fail, and are safe for concurrent use.
type source interface {
	// discover returns the machines that are marked as members of this role, whoever has claimed them.
	// It returns, by member, why it could not look for some.
	discover(ctx context.Context, known Members) (found []*Member, unseen map[string]error, err error)
	// preflight fails if the tasks cannot be worth beginning.
	preflight(ctx context.Context, members Members, tasks Tasks) error
	// admit fails if the task is known to be in vain, before a script takes the member out of service for it.
	admit(ctx context.Context, m *Member, task Task) error
	// provision takes the member's machine to its settings, and gets one first if it has none.
	provision(ctx context.Context, m *Member, task Task) error
	// writeMarker stores the member's marker.
	writeMarker(ctx context.Context, m *Member) error
	// erase erases the machine, and gives it back.
	erase(ctx context.Context, m *Member) error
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

	// Notes are what went wrong, and was made good.
	Notes []string

	source source
	mu     sync.Mutex
}

func (r *Role) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Notes = append(r.Notes, text)
}

// New returns an operation. It has connected to nothing yet.
func New(spec Spec, world World, members Members, claim marker.Claim) *Role {
	r := &Role{Spec: spec, World: world, Members: members, Claim: claim}
	switch {
	case spec.BareMetal != nil:
		r.source = &nodes{Role: r, pool: newNodePool(spec.Wanted)}
	case spec.Guests != nil:
		r.source = guests{r}
	default:
		r.source = hosts{r}
	}
	return r
}

// found returns a member as its marker alone describes it, or nil if it is another role's.
func (r *Role) found(mark marker.Member, on Machine) *Member {
	if mark.Cluster != r.Cluster || mark.Role != r.Name {
		return nil
	}
	m := &Member{Member: mark, Key: mark.Name, Machine: on, Status: rollout.Pending}
	m.Machine.Address = cmp.Or(on.Address, mark.Address)
	if m.Machine.Held = true; mark.Setup != "" && on.Up {
		m.Status = rollout.Ready
	}
	return m
}

// owns reports whether a marker is still the one that this resource knows the member by.
func (r *Role) owns(m *Member, mark marker.Member) bool {
	return mark.Cluster == r.Cluster && mark.Role == r.Name && mark.Name == m.Name && (mark.Token == m.Token || mark.Token == r.Claim.Token)
}

var errTakenOver = errors.New("its machine is no longer this role's, and was left as it is. Make a new plan")

// Together calls work for all items at once, up to a limit that a jump host and the provider's memory can bear.
func Together[T any](items []T, work func(T)) {
	const most = 500
	var group sync.WaitGroup
	slots := make(chan struct{}, most)
	for _, item := range items {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			work(item)
		})
	}
	group.Wait()
}
