package download

import (
	"context"
	"net/http"
	"time"
)

// LeadsTo reports whether source redirects to target, directly or by way of other URLs. It asks with HEAD, as Ironic does.
func LeadsTo(ctx context.Context, source, target string) bool {
	address, err := ParseURL(source)
	if err != nil {
		return false
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, address.String(), nil)
	if err != nil {
		return false
	}
	arrived := false
	client := http.Client{Timeout: 10 * time.Second, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		arrived = next.URL.String() == target
		if arrived || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	if resp, err := client.Do(req); err == nil {
		_ = resp.Body.Close()
	}
	return arrived
}
