package registry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/excerpt"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/registration"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/ssh"
)

const (
	longestOutputMiB = 4
	// A run that hangs must not use up the whole wait.
	longestRun = 2 * time.Minute
)

// Command lists the names that a script prints.
type Command struct {
	SSH    *ssh.Pool
	Target ssh.Target
	Script string
}

// List implements Registry.
func (c Command) List(ctx context.Context, _ registration.Goal) (listing registration.Listing, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestRun, fmt.Errorf("it ran for longer than the limit of %s", longestRun))
	defer cancel()
	var names []string
	output, err := c.SSH.Output(ctx, c.Target, ssh.Script{Text: c.Script}, longestOutputMiB)
	if err == nil {
		names, err = registration.ParseOutput(output)
	} else if ssh.Exited(err) && output != "" {
		err = fmt.Errorf("%w, after it printed %s", err, excerpt.Quote(output))
	}
	if err != nil {
		// A refused login that is repeated for minutes gets the address banned.
		lasting := errors.Is(err, ssh.ErrTooLong) || errors.Is(err, ssh.ErrRefused) || errors.As(err, new(*ssh.HostKeyError))
		return listing, outageIf(!lasting, fmt.Errorf("the script on %s: %w", c.Target.Host, err))
	}
	for _, name := range names {
		listing.Services = append(listing.Services, registration.Service{Host: name})
	}
	return listing, nil
}
