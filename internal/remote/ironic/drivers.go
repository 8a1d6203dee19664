package ironic

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

// The API learns of a new conductor when it next rebuilds its hash ring, every 15 s by default.
const hashRingLag = 20 * time.Second

func (c *Client) drivers(ctx context.Context) ([]string, error) {
	var answer struct {
		Drivers []struct {
			Name string `json:"name"`
		} `json:"drivers"`
	}
	if err := c.send(ctx, request{method: http.MethodGet, path: "drivers", status: http.StatusOK, into: &answer}); err != nil {
		return nil, err
	}
	var names []string
	for _, driver := range answer.Drivers {
		names = append(names, driver.Name)
	}
	slices.Sort(names)
	return names, nil
}

// ExplainDriver tells a driver that Ironic lacks from a conductor that has
// only just come up, for a write first tried at since. Other errors pass through.
func (c *Client) ExplainDriver(ctx context.Context, err error, driver string, since time.Time) error {
	if !says(err, http.StatusBadRequest, "No conductor service registered") {
		return err
	}
	drivers, listErr := c.drivers(ctx)
	switch {
	case listErr != nil:
		return listErr
	case len(drivers) > 0 && !slices.Contains(drivers, driver):
		return fmt.Errorf("this Ironic has no driver %q; its drivers are %s (%w)", driver, strings.Join(drivers, ", "), err)
	case time.Since(since) < hashRingLag:
		return wait.Again(err)
	}
	return err
}
