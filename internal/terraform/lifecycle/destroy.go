package lifecycle

import (
	"context"
	"errors"
)

// Object is what a Delete has read of its remote object.
type Object struct {
	Status
	// Foreign is set once another create has taken the object over.
	Foreign bool
	// Identity is what a create finds the object by, as Intent.Keep spells it. No create finds an object that has none.
	Identity string
	// KeepForResume marks the object as unfinished work, for the next create to take over.
	KeepForResume func(context.Context) error
}

// MayDestroy reports whether a Delete goes on to destroy its object. If not, the Delete is over.
func (o *Operation) MayDestroy(intent Intent, object Object) bool {
	switch {
	case object.Foreign:
		// An unfinished object is expected to be taken over: create_before_destroy has just done so.
		if !object.Incomplete.ValueBool() {
			o.Warn("was left as it is", errors.New("the object no longer belongs to this resource, so it was not destroyed: it only leaves the state"))
		}
	case object.Identity != "" && intent.Resumes && object.Incomplete.ValueBool() && (intent.Keep == "" || intent.Keep == object.Identity):
		if !o.Failed("cannot be kept for the create that follows", object.KeepForResume(o.Ctx)) && intent.Keep == "" {
			o.Warn("was left as it is", errors.New("the name of its replacement was not known when the plan was made. "+
				"If the name has changed, the half-created object stays on the server, and Terraform no longer tracks it. Import the object to finish or destroy it"))
		}
	default:
		return true
	}
	return false
}
