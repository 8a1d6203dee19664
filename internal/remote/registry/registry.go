// Package registry asks where services announce themselves, until the hosts have.
package registry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// Registry lists all its services in one poll.
type Registry interface {
	// List fails with an *Outage, or else with an error that waiting does not cure.
	List(ctx context.Context, goal registration.Goal) (registration.Listing, error)
}

// Outage is an answer that says nothing about the hosts, or the lack of one.
type Outage struct{ error }

func (o *Outage) Unwrap() error { return o.error }

func outageIf(mayPass bool, err error) error {
	if mayPass {
		return &Outage{err}
	}
	return err
}

// Fewer unusable answers in a row than this are a hiccup.
const outagePolls = 3

// A verdict older than this, and than a few polls that take as long as its own, is not the registry's last word.
const staleAfter = 30 * time.Second

// Question is what a registration asks.
type Question struct {
	Registry Registry
	Hosts    []string
	Goal     registration.Goal
}

func (q Question) poll(ctx context.Context) (registration.Verdict, error) {
	if len(q.Hosts) == 0 {
		return registration.Verdict{}, nil
	}
	listing, err := q.Registry.List(ctx, q.Goal)
	if err != nil {
		return registration.Verdict{}, err
	}
	verdict, err := registration.Judge(q.Hosts, q.Goal, listing)
	return verdict, outageIf(err != nil, err)
}

func isOutage(err error) bool { return errors.As(err, new(*Outage)) }

// Look returns the present verdict. It outlasts a hiccup, and not an outage.
func (q Question) Look(ctx context.Context) (verdict registration.Verdict, err error) {
	polls := 0
	err = wait.Until(ctx, func() (err error) {
		verdict, err = q.poll(ctx)
		polls++
		if isOutage(err) && polls < outagePolls {
			return wait.Again(err)
		}
		return err
	})
	return verdict, err
}

// Await polls until no host is missing. At the deadline it returns the last
// verdict, or an *Outage that quotes the last answer.
func (q Question) Await(ctx context.Context) (verdict registration.Verdict, err error) {
	unusable := outagePolls
	var staleAt time.Time
	err = wait.Until(ctx, func() error {
		began := time.Now()
		found, err := q.poll(ctx)
		switch inner, retried := errors.AsType[*wait.ExpiredError](err); {
		case err == nil:
			staleAt = time.Now().Add(staleAfter + outagePolls*time.Since(began))
			verdict, unusable = found, 0
			if len(verdict.Missing) > 0 {
				return wait.Againf("%s", verdict.Headline())
			}
			return nil
		case retried && inner.Last != nil:
			// Ironic's connector has had several such answers.
			unusable = outagePolls
		case !isOutage(err), ctx.Err() != nil && errors.Is(err, ctx.Err()):
			return err
		default:
			unusable++
		}
		// Not wrapped, or a client's own deadline would end this wait too.
		return wait.Againf("%s", err.Error())
	})
	expired, ok := errors.AsType[*wait.ExpiredError](err)
	switch {
	case !ok || errors.Is(expired.Cause, context.Canceled):
		return verdict, err
	case unusable < outagePolls && time.Now().Before(staleAt):
		return verdict, nil
	case unusable == 0:
		return verdict, &Outage{fmt.Errorf("the registry answered at first, and then stopped answering (%w)", expired.Cause)}
	}
	return verdict, &Outage{expired}
}
