package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Object is a JSON object.
type Object = map[string]any

// API is an operator's own way into Ironic. It shares no code with the
// provider's client, so that it can check that client's work.
type API struct {
	URL      string
	password string
}

// StatusError is an answer other than 2xx.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string { return fmt.Sprintf("%d: %s", e.Status, e.Body) }

// Do sends one request to a path below /v1/.
func (a API) Do(ctx context.Context, method, path string, body any) (answer Object, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, a.URL+"/v1/"+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-OpenStack-Ironic-API-Version", "latest")
	if a.password != "" {
		req.SetBasicAuth(Username, a.password)
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		return nil, &StatusError{resp.StatusCode, string(text)}
	}
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// Await returns the node once it is in state, and unlocked.
func (a API) Await(ctx context.Context, node, state string) (Object, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		found, err := a.Do(ctx, http.MethodGet, "nodes/"+node, nil)
		if err == nil && found["provision_state"] == state && found["reservation"] == nil {
			return found, nil
		}
		select {
		case <-time.After(150 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("node %s did not reach %q: it is in %q (%v, %w)", node, state, found["provision_state"], found["last_error"], err)
		}
	}
}

// Move sends a verb, and waits for the state that it should end in.
func (a API) Move(ctx context.Context, node, verb, state string) error {
	body := Object{"target": verb}
	switch verb {
	case "rescue":
		body["rescue_password"] = "rescue"
	case "service":
		body["service_steps"] = []Object{{"interface": "deploy", "step": "burnin_cpu"}}
	}
	if _, err := a.Do(ctx, http.MethodPut, "nodes/"+node+"/states/provision", body); err != nil {
		return err
	}
	_, err := a.Await(ctx, node, state)
	return err
}
