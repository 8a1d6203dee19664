package ironic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/core/declared"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/openstack"
)

// Introspection is a node's last inspection, in ironic-inspector's terms.
type Introspection struct {
	Finished   bool   `json:"finished"`
	State      string `json:"state"`
	Error      string `json:"error"`
	StartedAt  string `json:"started_at"`
	FinishedAt string `json:"finished_at"`
	// Inventory is empty until an inspection has succeeded.
	Inventory Inventory `json:"-"`
}

// Introspect reads a node's last inspection from the separate ironic-inspector
// that config names. The error wraps ErrNoInventory if that has never seen the node.
func Introspect(ctx context.Context, config Config, uuid string) (*Introspection, error) {
	if _, err := Endpoint(config.URL); err != nil {
		// The URL is not quoted, because it may hold a password.
		return nil, errors.New("`inspector`: " + strings.ReplaceAll(err.Error(), "ironic_", "inspector_"))
	}
	api, err := config.api()
	if err != nil {
		return nil, err
	}
	defer api.Close()
	client := &Client{api: api}

	var found Introspection
	err = client.get(ctx, join("introspection", uuid), nil, &found)
	if err == nil && found.State == "" {
		err = errors.New("the answer is not the status of an introspection")
	}
	if err == nil && found.Finished {
		err = client.get(ctx, join("introspection", uuid, "data"), nil, &found.Inventory)
		if found.Error != "" && openstack.Says(err, http.StatusNotFound, "data") {
			err = nil // a failed inspection leaves none
		}
	}
	if err != nil {
		return nil, explainInspector(config, err)
	}
	return &found, nil
}

func explainInspector(config Config, err error) error {
	// The client's errors begin by calling their server Ironic.
	words := strings.NewReplacer("Ironic answered", "it answered", "from Ironic:", "from it:", "Ironic's words", "an inspector's words").Replace(err.Error())
	words = declared.Redact(words, []string{config.Password})

	advice := "cannot be read: check `inspector`, or remove it if none runs any more"
	switch {
	case openstack.Says(err, http.StatusNotFound, "could not find node"):
		return fmt.Errorf("%w in the inspector at %s (%s)", ErrNoInventory, config.URL, words)
	case openstack.Says(err, http.StatusNotFound, "data"):
		advice = "kept no data: set its [processing]store_data, and inspect the node again"
	case isDenied(err):
		advice = "refused the request: check inspector_username and inspector_password"
	case openstack.IsUntrusted(err):
		advice = "has a certificate that is not trusted: give its CA as ca_file"
	}
	return fmt.Errorf("the inspector at %s %s (%s)", config.URL, advice, words)
}
