package ironic

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/provision"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Node is a node as Ironic shows it.
type Node struct {
	UUID                 string          `json:"uuid"`
	Name                 string          `json:"name"`
	Driver               string          `json:"driver"`
	ResourceClass        string          `json:"resource_class"`
	ProvisionState       provision.State `json:"provision_state"`
	TargetProvisionState provision.State `json:"target_provision_state"`
	ProvisionUpdatedAt   string          `json:"provision_updated_at"`
	InspectionFinishedAt string          `json:"inspection_finished_at"`
	PowerState           string          `json:"power_state"`
	TargetPowerState     string          `json:"target_power_state"`
	LastError            string          `json:"last_error"`
	Reservation          string          `json:"reservation"`
	Maintenance          bool            `json:"maintenance"`
	MaintenanceReason    string          `json:"maintenance_reason"`
	Fault                string          `json:"fault"`
	Protected            bool            `json:"protected"`
	Retired              bool            `json:"retired"`
	InstanceUUID         string          `json:"instance_uuid"`
	AllocationUUID       string          `json:"allocation_uuid"`
	Traits               []string        `json:"traits"`
	DriverInfo           declared.Object `json:"driver_info"`
	Properties           declared.Object `json:"properties"`
	Extra                declared.Object `json:"extra"`
	InstanceInfo         declared.Object `json:"instance_info"`
	// Fields is the whole document.
	Fields declared.Object `json:"-"`
	// Redacted is set if Ironic hides the node's lock, last error and driver_info from this user, as it does from a lessee. Each is then empty.
	Redacted bool `json:"-"`
	// Listed is set if it is from a list. Nothing is destroyed, or dropped from state, on the word of one.
	Listed bool      `json:"-"`
	ReadAt time.Time `json:"-"`
}

// UnmarshalJSON refuses JSON that is no node, such as a proxy's.
func (n *Node) UnmarshalJSON(text []byte) error {
	type plain Node
	*n = Node{ReadAt: time.Now()}
	if err := errors.Join(openstack.Decode(text, (*plain)(n)), openstack.Decode(text, &n.Fields)); err != nil {
		return err
	}
	if n.UUID == "" || n.ProvisionState == "" {
		return errors.New("the answer is not a node")
	}
	n.dropRedacted()
	for field, text := range map[string]*string{"last_error": &n.LastError, "maintenance_reason": &n.MaintenanceReason} {
		if *text != "" {
			*text = maskCredentials(*text)
			n.Fields[field] = *text
		}
	}
	return nil
}

var redactionNotice = regexp.MustCompile(`^\*\* (Value )?Redacted - `)

// dropRedacted empties the fields that hold a notice in place of their value.
func (n *Node) dropRedacted() {
	for field, text := range map[string]*string{"last_error": &n.LastError, "reservation": &n.Reservation} {
		if redactionNotice.MatchString(*text) {
			*text, n.Fields[field], n.Redacted = "", nil, true
		}
	}
	if redactionNotice.MatchString(Record(n.DriverInfo).Text("content")) {
		n.DriverInfo, n.Fields["driver_info"], n.Redacted = declared.Object{}, declared.Object{}, true
	}
}

// Ironic quotes the URL of an image or of firmware, which the configuration may no longer have.
var (
	urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/@]+@`)
	urlQuery    = regexp.MustCompile(`(://[^\s?'"]+\?)[^\s'"]+`)
)

func maskCredentials(text string) string {
	text = urlPassword.ReplaceAllString(agentToken.ReplaceAllString(text, "${1}"+declared.Mask), "${1}"+declared.Mask+"@")
	return urlQuery.ReplaceAllString(text, "${1}"+declared.Mask)
}

// When Ironic cannot reach an agent, it quotes the request, whose token lets anyone command that agent.
var agentToken = regexp.MustCompile(`(agent_(?:secret_)?token['"]?\s*(?:=|:|%3D)\s*['"]?)[\w.~-]+`)

// Setting returns a field as it was set. While an instance runs, Ironic shows
// the deploy interface that "autodetect" has chosen, and switches back afterwards.
func (n *Node) Setting(field string) any {
	if original := declared.At(n.Fields["driver_internal_info"], "original_"+field); original != nil {
		return original
	}
	return n.Fields[field]
}

// Has reports whether a field was set to want, or has become that.
func (n *Node) Has(field string, want any) bool {
	return declared.Equal(want, n.Fields[field]) || declared.Equal(want, n.Setting(field))
}

// WorkedSince reports whether a verb has run since provision_updated_at was
// since. One that found no free worker moves that time too, and is rolled back.
func (n *Node) WorkedSince(since string) bool {
	return n.ProvisionUpdatedAt != since && !strings.Contains(n.LastError, "free conductor workers")
}

// Node reads a node by name or UUID.
func (c *Client) Node(ctx context.Context, ident string) (*Node, error) {
	var node Node
	if err := c.read(ctx, nodes, ident, &node); err != nil {
		return nil, err
	}
	return &node, nil
}

// Glance is Node for work that is often over at once: it reads the node up to three times in half a second, until that work has ended.
// The next verb can rest on the result, whereas a Poll comes later, and may need a GET after it.
func (c *Client) Glance(ctx context.Context, uuid string) (node *Node, err error) {
	const glances, pause = 3, 150 * time.Millisecond
	for range glances {
		wait.Pause(ctx, pause)
		if node, err = c.Node(ctx, uuid); err != nil || !node.ProvisionState.Busy() && node.Reservation == "" {
			break
		}
	}
	return node, err
}

// Nodes lists the nodes that match filters.
func (c *Client) Nodes(ctx context.Context, filters url.Values) ([]*Node, error) {
	found, err := list[*Node](ctx, c, c.nodePager(filters))
	for _, node := range found {
		node.Listed = true
	}
	return found, err
}

// ReservedExtras lists the uuid and extra of the nodes that have an instance_uuid.
func (c *Client) ReservedExtras(ctx context.Context) ([]Record, error) {
	pages := c.nodePager(url.Values{"associated": {"true"}, "fields": {"uuid,extra"}})
	pages.path = "nodes"
	return list[Record](ctx, c, pages)
}

// nodePager also lists the nodes that have a parent_node, which Ironic leaves out by default.
func (c *Client) nodePager(filters url.Values) *pager {
	pages := newPager(nodes, filters)
	if c.Require("parent_node") == nil && !filters.Has("parent_node") {
		pages.query.Set("include_children", "true")
	}
	return pages
}

// CreateNode is Create for a node.
func (c *Client) CreateNode(ctx context.Context, uuid string, fields declared.Object) (node *Node, mayExist bool, err error) {
	driver, _ := fields["driver"].(string)
	started := time.Now()
	node = new(Node)
	mayExist, err = c.create(ctx, nodes, uuid, fields, node, func(err error) error { return c.ExplainDriver(ctx, err, driver, started) })
	return node, mayExist, err
}

// The writes below make one attempt: whether they are still right after a lock
// or a lost answer depends on a new read of the node. Call them inside Retry.

// PatchNode applies a JSON patch. A new driver resets the interfaces that the patch does not set.
func (c *Client) PatchNode(ctx context.Context, seen *Node, ops []declared.Op) (*Node, error) {
	var query url.Values
	if slices.ContainsFunc(ops, func(op declared.Op) bool { return op.Path == "/driver" }) {
		query = url.Values{"reset_interfaces": {"true"}}
	}
	var node Node
	err := c.throttled(ctx, http.MethodPatch, seen, func() error {
		return c.send(ctx, openstack.Request{Method: http.MethodPatch, Path: join("nodes", seen.UUID), Query: query, Body: ops}, http.StatusOK, &node)
	})
	moves := slices.ContainsFunc(ops, func(op declared.Op) bool { return op.Path == "/driver" || op.Path == "/conductor_group" })
	if !moves && openstack.Says(err, http.StatusBadRequest, noConductor) {
		err = wait.Again(err)
	}
	node.Reservation = "" // the answer shows the patch's own lock, which has ended by now
	return &node, c.exchange(ctx, nodes, seen.UUID, ops, c.markNotFound(ctx, err, nodes, seen.UUID))
}

// Transition is a provision verb with its arguments.
type Transition struct {
	Target         provision.Verb  `json:"target"`
	ConfigDrive    declared.Object `json:"configdrive,omitempty"`
	DeploySteps    []any           `json:"deploy_steps,omitempty"`
	CleanSteps     []any           `json:"clean_steps,omitempty"`
	ServiceSteps   []any           `json:"service_steps,omitempty"`
	Runbook        string          `json:"runbook,omitempty"`
	RescuePassword string          `json:"rescue_password,omitempty"`
}

// Features names what the verb needs of the API.
func (t Transition) Features() []string {
	switch {
	case t.Target == provision.VerbService && t.Runbook != "":
		return []string{"servicing with a runbook"}
	case t.Target == provision.VerbService:
		return []string{"servicing"}
	case t.Runbook != "":
		return []string{"a runbook"}
	case t.Target == provision.VerbUnhold:
		return []string{"unhold"}
	}
	return nil
}

// Provision sends a verb.
func (c *Client) Provision(ctx context.Context, seen *Node, transition Transition) error {
	c, err := c.AtLeast(transition.Features()...)
	if err != nil {
		return unsentError{err}
	}
	err = c.throttled(ctx, string(transition.Target), seen, func() error {
		return c.writeNode(ctx, http.MethodPut, seen.UUID, "/states/provision", transition, http.StatusAccepted)
	})
	if err == nil {
		c.shared.verbs.advance()
	}
	return err
}

// SetTargetRAID stores the logical disks that the next RAID step makes.
func (c *Client) SetTargetRAID(ctx context.Context, uuid string, config declared.Object) error {
	return c.writeNode(ctx, http.MethodPut, uuid, "/states/raid", config, http.StatusNoContent)
}

// SetPower asks for a power target, such as "power on".
func (c *Client) SetPower(ctx context.Context, uuid, target string) error {
	return c.writeNode(ctx, http.MethodPut, uuid, "/states/power", declared.Object{"target": target}, http.StatusAccepted)
}

// SetMaintenance puts a node into maintenance.
func (c *Client) SetMaintenance(ctx context.Context, uuid, reason string) error {
	return c.writeNode(ctx, http.MethodPut, uuid, "/maintenance", declared.Object{"reason": reason}, http.StatusAccepted)
}

// ClearMaintenance ends maintenance, and clears the fault.
func (c *Client) ClearMaintenance(ctx context.Context, uuid string) error {
	return c.writeNode(ctx, http.MethodDelete, uuid, "/maintenance", nil, http.StatusAccepted)
}

// SetTraits replaces all traits.
func (c *Client) SetTraits(ctx context.Context, uuid string, traits []string) error {
	return c.writeNode(ctx, http.MethodPut, uuid, "/traits", declared.Object{"traits": append([]string{}, traits...)}, http.StatusNoContent)
}

// DeleteNode removes a node and its ports. In maintenance Ironic does so in any state.
func (c *Client) DeleteNode(ctx context.Context, uuid string) error {
	return c.writeNode(ctx, http.MethodDelete, uuid, "", nil, http.StatusNoContent)
}

func (c *Client) writeNode(ctx context.Context, method, uuid, suffix string, body any, status int) error {
	err := c.send(ctx, openstack.Request{Method: method, Path: join("nodes", uuid) + suffix, Body: body}, status, nil)
	return c.markNotFound(ctx, err, nodes, uuid)
}
