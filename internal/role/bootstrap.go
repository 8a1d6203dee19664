package role

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/outputs"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// The Terraform state has the outputs of bootstrap only once an apply has ended, and a resumed create gets no state.
// So they are also kept in a file where bootstrap ran. If that is a member, each member that follows gets a copy.

// outputsFile is a stored format. Its name is random, so that a later role never takes an earlier one's outputs.
func (*Role) outputsFile(name string) string { return hostMarkers + "/" + name + ".outputs" }

// carriers returns the members whose markers name a file of outputs.
func (ms Members) carriers() []*Member {
	return slices.DeleteFunc(ms.Sorted(), func(m *Member) bool { return m.Bootstrap == "" })
}

// Bootstrapped reports whether a marker shows that bootstrap has succeeded.
func (ms Members) Bootstrapped() bool {
	return slices.ContainsFunc(ms.carriers(), func(m *Member) bool { return m.Bootstrapped })
}

func (r *Role) outputsName() string {
	if carriers := r.Members.carriers(); len(carriers) > 0 {
		return carriers[0].Bootstrap
	}
	return ""
}

func (r *Role) awaitsBootstrap() bool { return r.Scripts.Bootstrap != "" && r.Outputs == nil }

// RecoverOutputs finds the outputs that the Terraform state lacks. It leaves them nil only if bootstrap has yet to succeed.
func (r *Role) RecoverOutputs(ctx context.Context, tasks Tasks) error {
	if !r.awaitsBootstrap() || len(r.Wanted) == 0 {
		return nil
	}
	formed := slices.ContainsFunc(r.standings(r.Members, nil), func(m rollout.Member) bool { return m.Phase == rollout.Joined })
	if !r.Members.Bootstrapped() {
		if formed {
			r.Outputs = outputs.Files{} // the cluster is older than its bootstrap
		}
		return nil
	}
	var failure error
	carriers := r.Members.carriers()
	for _, m := range carriers {
		files, err := r.readOutputs(ctx, m)
		if err == nil {
			r.Outputs = files
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	if !formed && !slices.ContainsFunc(carriers, func(m *Member) bool {
		return tasks[m.Name].Work != rollout.Replace && tasks[m.Name].Work != rollout.Remove
	}) {
		return nil // the cluster goes with the only machine that it was on
	}
	return fmt.Errorf("nothing was changed, because the outputs of bootstrap cannot be found. The script succeeded in an earlier apply, "+
		"but its outputs are not in the Terraform state, and the file with their copy cannot be read: %w.\n\n"+
		"Make that file available, and apply again. To go on without the outputs, take bootstrap out of the configuration", failure)
}

// atOutputs runs one of the provider's own scripts where the outputs of this member's bootstrap are kept.
func (r *Role) atOutputs(ctx context.Context, m *Member, text string) (string, error) {
	at := r.sites(bootstrap, m, peers{})[0]
	output, err := r.SSH.Output(ctx, at.Target, ssh.Script{Text: text, Become: at.become}, 2)
	if err != nil {
		err = fmt.Errorf("~/%s%s: %w", r.outputsFile(m.Bootstrap), cmp.Or(at.phrase, " on "+m.Key), err)
	}
	return output, err
}

func (r *Role) readOutputs(ctx context.Context, m *Member) (outputs.Files, error) {
	// A login script may print something first.
	const begins = "the outputs begin:"
	text, err := r.atOutputs(ctx, m, fmt.Sprintf("printf '%s'; cat %s", begins, ssh.InHome(r.outputsFile(m.Bootstrap))))
	if err != nil {
		return nil, err
	}
	_, packed, _ := strings.Cut(text, begins)
	return outputs.Unpack(packed)
}

func (r *Role) removeOutputs(ctx context.Context, m *Member) error {
	_, err := r.atOutputs(ctx, m, fmt.Sprintf("rm -f %s && { rmdir %s 2>/dev/null || true; }", ssh.InHome(r.outputsFile(m.Bootstrap)), ssh.InHome(hostMarkers)))
	return err
}

// forgetOutputs removes a file that is on no member, once no member names it.
func (r *Role) forgetOutputs(ctx context.Context, name string) {
	if name == "" || name == r.outputsName() || r.Scripts.place(bootstrap) == onMember {
		return
	}
	ctx, cancel := wait.CleanupContext(ctx, time.Minute)
	defer cancel()
	var gone Member
	gone.Bootstrap = name
	if err := r.removeOutputs(ctx, &gone); err != nil {
		r.note("has left its outputs behind", "The file with the outputs of bootstrap holds secrets, and could not be deleted. Delete it by hand: %s", err)
	}
}

// carryOutputs has the member's marker name the file, before that is written.
func (t *turn) carryOutputs(c *call) {
	if m := t.m; m.Bootstrap == "" && (t.awaitsBootstrap() || t.Scripts.Bootstrap != "" && len(t.Outputs) > 0 || c.peers.outputsName != "") {
		m.Bootstrap = cmp.Or(c.peers.outputsName, t.nextOutputsName)
	}
}

// bootstrap runs for the founder, who is alone in its batch. Any other member gets its copy of the outputs.
func (t *turn) bootstrap(ctx context.Context, c *call) error {
	m, before := t.m, t.m.Member
	switch {
	case t.awaitsBootstrap():
		ended, err := t.script(ctx, bootstrap, *c)
		if err != nil {
			return err
		}
		files, err := outputs.Unpack(ended.Packed)
		if err != nil {
			return errors.Join(fmt.Errorf("bootstrap counts as failed, because the files that it wrote to $OUTPUT_DIR cannot be used: %w", err), t.removeOutputs(ctx, m))
		}
		t.Outputs = files
	case m.Bootstrap == "" || t.Outputs == nil || m.Bootstrapped && !m.Rejoins:
		return nil
	case t.Scripts.runsOn(bootstrap, onMember), c.peers.outputsName == "":
		if _, err := t.atOutputs(ctx, m, ssh.Keeping(t.outputsFile(m.Bootstrap), t.Outputs.Pack())); err != nil {
			return fmt.Errorf("cannot keep a copy of the outputs in %w", err)
		}
	}
	m.Bootstrapped = true
	return t.mark(ctx, before)
}

// beforeJoin fetches the secrets of a member that is new to a cluster which exists. Each try gets fresh ones.
func (t *turn) beforeJoin(ctx context.Context, c *call) error {
	founds := c.phase == bootstrapping && t.Scripts.NeedsFounder()
	if founds || c.phase == updating && !t.m.Rejoins {
		return nil
	}
	ended, err := t.script(ctx, beforeJoin, *c)
	if err != nil {
		return err
	}
	if c.joinFiles, err = outputs.Unpack(ended.Packed); err != nil {
		return fmt.Errorf("before_join counts as failed, because the files that it wrote to $OUTPUT_DIR cannot be used: %w", err)
	}
	return nil
}
