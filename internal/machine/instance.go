package machine

import (
	"fmt"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
)

// Instance is the deployment that one resource owns on a node.
type Instance struct {
	*Machine
	holder
	// UUID is the node's instance_uuid while it holds this instance.
	UUID string
	// Owns is set for a role's member. Another role takes one over by its member marker alone.
	Owns func(marker.Member) bool

	// mark is the marker as last seen, or as it should first be written.
	mark   marker.Deployment
	taking Taking
	// member is set for a create on behalf of a role.
	member *marker.Member
}

// Deployed returns the instance that Terraform state holds the token of.
func (m *Machine) Deployed(owner *Owner, token, instanceUUID string) *Instance {
	found, _ := m.Deployment()
	return &Instance{Machine: m, holder: holder{Token: found.Among(token), owner: owner}, UUID: instanceUUID}
}

// Held reports whether the node holds this instance, or is on the way to or from it.
func (i *Instance) Held() bool {
	found, live := i.Deployment()
	switch {
	case live && (i.Token == found.Token || i.Token == "" && i.UUID == i.Node.InstanceUUID):
		i.mark = found
	case live:
		return false
	case i.Node.ProvisionState.Deployed() && i.UUID == i.Node.InstanceUUID && (i.UUID != "" || i.Token == ""):
		// Imported, or someone has overwritten extra. Either way it may hold data.
		i.mark.Token, i.mark.Instance, i.mark.WasActive = i.Token, i.UUID, true
	case i.Node.InstanceUUID == "" && i.Node.ProvisionState == provision.Error:
		// The same, after an undeploy that failed.
		i.mark.Token, i.mark.WasActive = i.Token, true
	default:
		return false
	}
	return true
}

// Installed returns the digest of the settings that the node runs, or is being
// given, as far as its marker tells. Call it after Held.
func (i *Instance) Installed() string {
	if i.carriedOut(i.mark.Request) {
		return i.mark.Request.Settings
	}
	return i.mark.Settings
}

// Installing reports whether the node has been given the settings with this digest, or is being given them as its first.
// Unlike its state, that does not change while Ironic finishes a deploy.
func (m *Machine) Installing(digest string) bool {
	mark, _ := m.Deployment()
	if mark.Request != nil && !mark.WasActive {
		return mark.Request.Settings == digest
	}
	return mark.Request == nil && mark.Settings == digest && m.Node.ProvisionState.Running()
}

// carriedOut reports whether Ironic has finished the request, or is working on it.
func (m *Machine) carriedOut(request *marker.Request) bool {
	state := m.Node.ProvisionState
	return request != nil && !request.Failed && state.Deployed() && !state.Broken() && m.Node.WorkedSince(request.Since)
}

// Interrupted reports whether a deploy or rebuild was begun and not seen to its end. Call it after Held.
func (i *Instance) Interrupted() bool { return i.mark.Request != nil }

// observe fails once the node is someone else's.
func (i *Instance) observe() (provision.Node, error) {
	if found, live := i.Deployment(); live {
		i.stamped(found.Claim)
	}
	if i.takeover != nil {
		return i.Observe(), i.admit()
	}
	if !i.Held() {
		return provision.Node{}, i.failure("The node was left as it is. Make a new plan.",
			"someone else has deployed or reserved it (instance_uuid %q)", i.Node.InstanceUUID)
	}
	if i.Owns != nil && i.mark.Member != nil && !i.Owns(*i.mark.Member) {
		return provision.Node{}, i.failure("The node was left as it is. Make a new plan.", "the role of another workspace has taken it over")
	}
	node := i.Observe()
	node.WasActive = node.WasActive || node.State.Deployed() && i.mark.WasActive
	return node, nil
}

// Admission is what a new deployment finds on a node.
type Admission int

// The admissions.
const (
	// Free is a node that is available, or that Ironic is still working on.
	Free Admission = iota
	// Resumable is a node that an unfinished create of this owner left.
	Resumable
	// Releasable is a node that the deployment may make available: a quarantined one, or an ironic_node_v1.
	Releasable
	// Unready is a node that its ironic_node has not made available.
	Unready
	// Taken is a node that holds, or is reserved for, another instance.
	Taken
)

// Admission tells whether a new deployment of this owner may have the node.
func (m *Machine) Admission(owner *Owner) Admission {
	state := m.Node.ProvisionState
	mark, live := m.Deployment()
	switch {
	case live && mark.Member == nil && owner.MayResume(mark.Claim):
		return Resumable
	case live && mark.Member == nil && owner.overlaps(mark.Claim), state.Deployed(), m.Node.InstanceUUID != "" && m.Node.AllocationUUID == "":
		return Taken
	case m.Markers.Quarantine != nil:
		return Releasable
	case state == provision.Available, state.Busy(), m.Node.Reservation != "", !state.Known():
		return Free
	case m.Markers.Node != nil && m.Markers.Node.OpenEnded:
		return Releasable
	}
	return Unready
}

// Adoptable reports whether the node is free of other deployers.
func (m *Machine) Adoptable() bool {
	_, marked := m.Deployment()
	state := m.Node.ProvisionState
	return (!state.Deployed() || state.Running() && !marked) && (m.Node.InstanceUUID == "" || m.Node.AllocationUUID != "")
}

// Inheritable reports whether a role's member may adopt the running instance that another resource of the same owner has marked.
func (m *Machine) Inheritable(owner *Owner) bool {
	mark, live := m.Deployment()
	return live && mark.Owner == owner.id && !owner.overlaps(mark.Claim) && m.Node.ProvisionState.Running()
}

// Holder names the resource whose instance the node has, or is "" if none has marked it.
func (m *Machine) Holder() string {
	switch mark, live := m.Deployment(); {
	case !live || m.Node.InstanceUUID == "":
		return ""
	case mark.Member != nil:
		return fmt.Sprintf("the member %s of the role %s/%s", mark.Member.Name, mark.Member.Cluster, mark.Member.Role)
	case mark.Abandoned:
		return "a member that its role has abandoned"
	}
	return "an ironic_deployment"
}

// Unavailable says why a role's member cannot have a node that has a Holder, and how it can.
func (m *Machine) Unavailable(owner *Owner) *Failure {
	advice := "To install the machine afresh, first remove its holder in a separate apply, which erases the machine's disks. " +
		"To take the machine over as it runs, have Terraform forget the holder (terraform state rm, or a removed block), and set adopt = true on this member."
	switch mark, _ := m.Deployment(); {
	case mark.Owner != owner.id:
		advice = fmt.Sprintf("The holder belongs to a workspace with owner_id = %q. Remove the holder in that workspace first, or use another node.", mark.Owner)
	case mark.Abandoned:
		advice = `Repair the machine, and apply maintenance = false, target_state = "manageable" and allow_undeploy = true to its ironic_node, which erases its disks. Or use another node.`
	}
	return m.failure(advice, "it is held by %s, and was left as it is", m.Holder())
}

// admit checks, until the create has stamped the node, that it still may.
func (i *Instance) admit() error {
	i.Token, i.mark = "", marker.Deployment{Member: i.member}
	admission := i.Admission(i.owner)
	switch inheritable := i.member != nil && i.taking.Adopts && i.Inheritable(i.owner); {
	case inheritable && i.taking.Inherits:
		i.mark, _ = i.Deployment()
		i.mark.Member, i.mark.Abandoned = i.member, false
		return nil
	case inheritable:
		return i.changedSincePlan("is held by %s, which the plan did not name", i.Holder())
	case i.taking.Inherits:
		return i.failure("Nothing was adopted. If that instance has been undeployed, set adopt = false to install the machine afresh.",
			"it no longer runs the instance that the plan saw")
	}
	if i.member != nil && (admission == Resumable || admission == Releasable && !i.taking.Adopts) {
		return i.failure("Make the node available first. If the node is quarantined, change release_trigger on its ironic_node. "+
			"If the node has an ironic_deployment, destroy that deployment.", "a role needs an available node")
	}
	if i.taking.Adopts && admission != Resumable && i.Adoptable() {
		return nil
	}
	switch admission {
	case Resumable:
		i.mark, _ = i.Deployment()
		i.Token = i.mark.Token
	case Taken:
		if mark, live := i.Deployment(); live && mark.Member == nil && i.owner.overlaps(mark.Claim) {
			return i.failure("Give each ironic_deployment its own node.", "another provider alias, or another apply on this computer, is deploying it now")
		}
		if i.member != nil && i.Holder() != "" {
			return i.Unavailable(i.owner)
		}
		return i.failure(TakenAdvice(i.Machine), "it holds an instance that this resource did not deploy, and was left as it is")
	case Unready:
		return i.failure(`Make the node available first: set target_state = "available" on its ironic_node, and fix any error of that resource. The way there cleans the machine's disks.`,
			"a deploy needs an available node")
	}
	return nil
}

// TakenAdvice is the way out when a node holds another instance.
func TakenAdvice(m *Machine) string {
	if mark, live := m.Deployment(); live && mark.Member != nil {
		return fmt.Sprintf("The node is held by %s. Remove that member first, in a separate apply, or use another node.", m.Holder())
	}
	advice := fmt.Sprintf("To manage that instance, run: terraform import <address> %s", m.Name())
	if m.Node.ProvisionState.Broken() {
		return advice + `. To discard the instance and its data, apply target_state = "manageable" to the ironic_node.`
	}
	return advice + ". If this is a replacement, turn create_before_destroy off: one machine cannot run two instances."
}
