package openstack

import (
	"errors"
	"os"
	"strings"
)

const environment = "the environment"

// ErrNoCloud means that no cloud is named, and no openrc has been sourced.
var ErrNoCloud = errors.New("no cloud is named: set `cloud` or OS_CLOUD, or source an openrc")

// Load reads the named entry of clouds.yaml or, with no name, the OS_* variables.
// The two are not mixed, as they may describe different clouds.
func Load(name string) (Cloud, error) {
	exported := settings{}
	for _, entry := range os.Environ() {
		variable, value, _ := strings.Cut(entry, "=")
		if key, found := strings.CutPrefix(variable, "OS_"); found {
			exported.set(key, value)
		}
	}
	if name == "" {
		if exported["auth_url"]+exported["endpoint"]+exported["baremetal_endpoint_override"]+exported["token"]+exported["auth_token"] == "" {
			return Cloud{}, ErrNoCloud
		}
		return newCloud(environment, exported)
	}

	source, entry, err := readCloud(name)
	if err != nil {
		return Cloud{}, err
	}
	cloud, err := newCloud(source, entry)
	// The clouds.yaml that Horizon offers leaves the password out. One that came with an openrc is not meant for it.
	if (cloud.Method == Password || cloud.Method == HTTPBasic) && entry["password"] == "" && exported["auth_url"]+exported["endpoint"] == "" {
		entry.set("password", exported["password"])
	}
	return cloud, err
}
