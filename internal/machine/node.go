package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/google/uuid"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/hardware"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/plan"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ironic"
)

// Enrollment is a node that one resource owns.
type Enrollment struct {
	*Machine
	holder
	// Recorded is set once Ironic holds every declared setting.
	Recorded bool
	// Reading is the last that Converge has made.
	Reading hardware.Reading

	creating bool
	// portless is set from the create until the first port is sent.
	portless bool
	previous NodeSettings
}

// Enrolled returns the enrollment that Terraform state holds the token of.
func (m *Machine) Enrolled(owner *Owner, token string, previous NodeSettings) *Enrollment {
	token = m.NodeClaim().Among(token)
	if found := m.Markers.Node; found != nil && found.Unfinished && found.Token == token {
		previous = settingsFromKeys(found.Declared) // state may show more than was written
	}
	return &Enrollment{Machine: m, holder: holder{Token: token, owner: owner}, previous: previous}
}

// NodeClaim returns the claim of the ironic_node that has the node, if any has.
func (m *Machine) NodeClaim() marker.Claim {
	if m.Markers.Node == nil {
		return marker.Claim{}
	}
	return m.Markers.Node.Claim
}

// Enroll creates a node, or takes over the one that an unfinished create left.
// It returns an Enrollment whenever a node may exist, also beside an error.
func Enroll(ctx context.Context, client *ironic.Client, owner *Owner, spec NodeSpec) (*Enrollment, error) {
	claim, first := owner.Claim("node", spec.Name())
	if spec.Name() == "" {
		return create(ctx, client, owner, claim, spec)
	}
	if !first {
		return nil, fmt.Errorf("the name %q is taken by another ironic_node of this configuration: give each node its own name "+
			"(to manage a node that exists, use terraform import)", spec.Name())
	}
	node, err := client.NodeForWrite(ctx, spec.Name())
	if errors.Is(err, ironic.ErrNotFound) {
		return create(ctx, client, owner, claim, spec)
	}
	if err != nil {
		return nil, err
	}
	m, err := Of(client, node)
	if err != nil {
		return nil, err
	}
	found := m.Markers.Node
	if found == nil || !owner.MayResume(found.Claim) && !m.killedWhileDeploying(owner, found.Claim) {
		return nil, nameTaken(spec.Name(), fmt.Errorf("it belongs to node %s, in %q", m.Node.UUID, m.Node.ProvisionState))
	}
	e := m.Enrolled(owner, found.Token, NodeSettings{})
	e.takeover, e.creating = &claim, true
	return e, nil
}

// killedWhileDeploying reports whether the run that made an object went on to
// deploy this node, and never returned. OpenTofu and remote backends store state
// only now and then, so that run's finished object is not in the Terraform state either. A run
// that timed out in a wait looks the same, so this takes an owner_id to keep copies out.
func (m *Machine) killedWhileDeploying(owner *Owner, made marker.Claim) bool {
	mark, live := m.Deployment()
	return owner.id != "" && live && owner.MayResume(mark.Claim) && mark.Run != "" && mark.Run == made.Run
}

func nameTaken(name string, cause error) error {
	return fmt.Errorf("the name %q is taken: %w. Choose another name, or manage that node with: terraform import <address> %s", name, cause, name)
}

func create(ctx context.Context, client *ironic.Client, owner *Owner, claim marker.Claim, spec NodeSpec) (*Enrollment, error) {
	if err := spec.Check(client); err != nil {
		return nil, err
	}
	body := maps.Clone(spec.Fields)
	// Ironic refuses the first at create, and replaces the second with the caller's project.
	delete(body, "protected")
	delete(body, "owner")
	for field, object := range spec.objects() {
		copied := declared.Object{}
		maps.Copy(copied, *object)
		if field == "extra" {
			copied[marker.NodeKey] = marker.Encode(nodeMarker(claim, spec.NodeSettings))
		}
		body[field] = copied
	}

	id := uuid.NewString()
	e := (&Machine{client: client}).Enrolled(owner, claim.Token, spec.NodeSettings)
	e.creating, e.previous.Hardware = true, hardware.Settings{}
	node, mayExist, err := client.CreateNode(ctx, id, body)
	switch {
	case err == nil:
		e.portless = true
		return e, e.see(node)
	case ironic.IsDuplicate(err):
		return nil, nameTaken(spec.Name(), err)
	case !mayExist:
		return nil, err
	}
	e.Node = &ironic.Node{UUID: id, Name: spec.Name(), ProvisionState: provision.Enroll}
	return e, e.explain(err)
}

func nodeMarker(claim marker.Claim, settings NodeSettings) marker.Node {
	mark := marker.Node{Claim: claim, Protect: settings.Fields["protected"] == true, OpenEnded: settings.OpenEnded}
	if claim.Unfinished {
		mark.Declared = settings.keys()
	}
	return mark
}

// observe fails once the node is someone else's.
func (e *Enrollment) observe() (provision.Node, error) {
	e.stamped(e.NodeClaim())
	if e.NodeClaim().Foreign(e.Token) {
		return provision.Node{}, e.failure("Give each workspace its own owner_id. To take the node back, remove it from this Terraform state with terraform state rm, and import it.",
			"another workspace or resource has taken it over")
	}
	return e.Observe(), nil
}

// mark returns the patch that brings the node's marker up to date.
func (e *Enrollment) mark(settings NodeSettings) []declared.Op {
	return marker.Write(e.Node.Extra, marker.NodeKey, nodeMarker(e.claim(e.NodeClaim(), e.creating), settings))
}

// Converge gives the node its settings, takes it to its goal, and sets its power.
func (e *Enrollment) Converge(ctx context.Context, spec NodeSpec) error {
	return e.explain(e.converge(ctx, spec))
}

func (e *Enrollment) converge(ctx context.Context, spec NodeSpec) error {
	if err := spec.Check(e.client); err != nil {
		return err
	}
	edit := newEditor(e, spec)
	r := &reconciler{Limits: spec.Limits, goal: spec.Goal, arguments: edit.hardware.arguments, keeps: true}
	r.observe = func() (provision.Node, error) {
		node, err := e.observe()
		node.Adopted = node.Adopted && !plan.Reclaims(spec.PriorTarget, spec.Goal)
		if err != nil {
			return node, err
		}
		return edit.hardware.observe(ctx, spec.Foresee(e.previous, node), spec.Goal)
	}
	defer func() { e.Reading = edit.hardware.reading }()
	r.prepare = func(step provision.Step) result { return edit.apply(ctx, step, r.undeployed) }
	// A node that stalls in maintenance would never settle for the edits.
	if err := e.loop(ctx, func() result { return edit.unstall(ctx) }); err != nil {
		return err
	}
	e.fresh = true
	if err := e.reconcile(ctx, r); err != nil {
		return edit.hardware.noteFailure(ctx, err)
	}
	if len(edit.blocked) > 0 {
		return e.failure(EditAdvice, "Ironic does not change %s in this state", strings.Join(edit.blocked, ", "))
	}
	if err := e.CheckParent(); err != nil {
		return err
	}
	return e.setPower(ctx, spec.Power, spec.MaxAttempts)
}

// EditAdvice is the way out when a node's state forbids an edit.
const EditAdvice = "For a new driver, interface or port setting, set maintenance = true on the ironic_node. " +
	`Otherwise make the change while the node is manageable (target_state = "manageable"). The way there and back can erase the machine's disks.`

// Finish ends a create: from here on no other create takes the node over.
func (e *Enrollment) Finish(ctx context.Context, settings NodeSettings) error {
	e.creating = false
	return e.explain(e.loopOnMarkers(ctx, func() result {
		if _, err := e.observe(); err != nil {
			return ended(err)
		}
		if next := e.patch(ctx, e.mark(settings)); !next.isDone() {
			return next
		}
		return ended(e.CheckParent())
	}))
}

// KeepForResume leaves the node for the next create to take over.
func (e *Enrollment) KeepForResume(ctx context.Context) error {
	return e.explain(e.loop(ctx, func() result {
		if _, err := e.observe(); err != nil {
			return ended(err)
		}
		if e.NodeClaim().ResumableBy(e.owner.id) {
			return done
		}
		e.creating = true
		return e.patch(ctx, e.mark(e.previous))
	}))
}
