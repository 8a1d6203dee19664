// Package guest takes libvirt's pools, volumes, networks and domains to their
// settings. Each step can be repeated, so a run that is cut short is finished by the next.
//
// A Create method returns the object, even with an error, whenever it may exist.
package guest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/marker"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/machine"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Hypervisor is a libvirt daemon, as one workspace sees it.
type Hypervisor struct {
	Host  *libvirt.Host
	Owner *machine.Owner
}

// ErrTakenOver refuses a change to an object that another create has claimed.
var ErrTakenOver = errors.New("another workspace or resource has claimed this object, or has made another under its name, so nothing was changed. " +
	"Give each workspace its own owner_id, and remove this resource with terraform state rm")

// claim returns a new claim on a name.
func (h Hypervisor) claim(kind, name string) (marker.Claim, error) {
	claim, first := h.Owner.Claim("libvirt "+kind+" at "+h.Host.URI(), name)
	if !first {
		return claim, fmt.Errorf("two resources of this configuration name the same %s: give each its own name, "+
			"or keep one and adopt the %[1]s with terraform import", kind)
	}
	return claim, nil
}

// begin claims a name, and returns what an unfinished create has left under it, or nil.
func begin[T interface{ claim() marker.Claim }](
	ctx context.Context, h Hypervisor, kind, name string, read func(context.Context, libvirt.Ident) (T, error),
) (claim marker.Claim, none T, err error) {
	if claim, err = h.claim(kind, name); err != nil {
		return claim, none, err
	}
	left, err := read(ctx, libvirt.Ident{Name: name})
	switch {
	case err != nil:
		return claim, none, libvirt.IgnoreNotFound(err)
	case !h.Owner.MayResume(left.claim()):
		return claim, none, h.taken(kind, name)
	}
	return claim, left, nil
}

// hold returns the finished claim that an update stamps in place of found.
func (h Hypervisor) hold(found marker.Claim, token string) (marker.Claim, error) {
	if found.Foreign(token) {
		return found, ErrTakenOver
	}
	return h.Owner.Hold(found, token), nil
}

func (h Hypervisor) taken(kind, id string) error {
	return fmt.Errorf("a %s of that name exists at %s, and is not this workspace's unfinished work. "+
		"Choose another name, or manage it here with:\n\n  terraform import ironic_libvirt_%[1]s.<name> %[3]q\n\n"+
		"If the resource sets uri, write the import id as \"<uri>|<id>\"", kind, h.Host.URI(), id)
}

// unanswered reports whether a call that failed may have been carried out.
func unanswered(err error) bool {
	_, lost := errors.AsType[*libvirt.LinkError](err)
	return lost || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// cleanupContext is for tidying up after ctx has ended.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	const timeout = 10 * time.Second
	return wait.CleanupContext(ctx, timeout)
}

// listed names a few of many things.
func listed(things []string) string {
	const most = 10
	things = slices.Compact(slices.Sorted(slices.Values(things)))
	if len(things) > most {
		things = append(things[:most], fmt.Sprintf("and %d more", len(things)-most))
	}
	return strings.Join(things, ", ")
}
