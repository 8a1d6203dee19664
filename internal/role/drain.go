package role

import (
	"context"
	"fmt"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/rollout"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/progress"
)

// drain takes the member out of service. Its marker says so first, so that an undrain follows whatever becomes of this apply.
func (t *turn) drain(ctx context.Context, c call) error {
	m := t.m
	if t.Scripts.Drain == "" || t.drained {
		return nil
	}
	if err := t.reach(ctx, drain); err != nil {
		return err
	}
	m.Drained = true
	if m.Setup != "" && t.Work != rollout.Drain {
		m.Setup = drained
	}
	if err := t.markIfReachable(ctx); err != nil {
		return err
	}
	_, err := t.script(ctx, drain, c)
	t.drained = err == nil
	return err
}

// markIfReachable lets a dead member go into maintenance, where the Terraform state alone says so.
func (t *turn) markIfReachable(ctx context.Context) error {
	if t.Work != rollout.Drain || t.m.Status != rollout.Unreachable {
		return t.driver.writeMarker(ctx, t.m)
	}
	t.m.Unmarked = !t.m.Machine.Held() || t.driver.writeMarker(ctx, t.m) != nil
	return nil
}

// park begins a member's maintenance.
func (t *turn) park(ctx context.Context, c call) error {
	m := t.m
	if m.Status == rollout.Unreachable && t.Scripts.runsOn(drain, onMember) {
		t.note("has members in maintenance that were not drained", "%s was unreachable, so drain could not run on it: %s", m.Key, m.LastError)
	} else if err := t.drain(ctx, c); err != nil {
		return err
	}
	m.Parked = true
	if err := t.markIfReachable(ctx); err != nil {
		m.Parked = false
		return err
	}
	progress.Note(ctx, "in maintenance")
	return nil
}

// parked reports whether a member is in maintenance, and has been drained for it.
func (s Spec) parked(m *Member) bool { return s.Policy.Maintenance[m.Name] && m.Parked }

// notDrained fails an apply whatever its budget: the operator would otherwise go on to work on a machine that still serves.
func notDrained(members []*Member) error {
	var causes strings.Builder
	for _, m := range members {
		fmt.Fprintf(&causes, "%s: %s\n\n", m.Key, m.LastError)
	}
	return fmt.Errorf("%s could not be drained for maintenance, and may still be in service.\n\n%sFix the cause, and apply again", Names(members), &causes)
}
