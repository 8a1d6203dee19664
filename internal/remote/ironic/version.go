package ironic

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Version is the minor number of an API microversion.
type Version int

const (
	// Below oldestVersion Ironic hides fields that say whether a node is safe to touch.
	oldestVersion Version = 52
	// newestVersion is that of the newest Ironic that the tests have run on.
	newestVersion Version = 115
)

func (v Version) String() string { return "1." + strconv.Itoa(int(v)) }

var versionPattern = regexp.MustCompile(`^v?1\.(\d{1,4})$`)

// ParseVersion reads "1.82". It returns 0 for "latest" and "": negotiate.
func ParseVersion(text string) (Version, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" || text == "latest" {
		return 0, nil
	}
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not an API version such as \"1.82\"", text)
	}
	minor, _ := strconv.Atoi(match[1])
	if Version(minor) < oldestVersion {
		return 0, fmt.Errorf("API version %s is too old: the provider needs %s or later", text, oldestVersion)
	}
	return Version(minor), nil
}

var featureVersions = map[string]Version{
	"a deploy template":      55,
	"changing an allocation": 57,
	"the inventory":          81,
	"is_smartnic":            53,
	"a config drive":         56,
	"retired":                61,
	"lessee":                 65,
	"deploy_steps":           69,
	"shard":                  82,
	"firmware_interface":     86,
}

// Require returns an error that names the version needed, if a feature or node field needs a later one.
func (c *Client) Require(features ...string) error {
	for _, feature := range features {
		if needed := featureVersions[feature]; needed > c.version {
			return fmt.Errorf("%s needs Ironic API version %s, and the provider is using %s: upgrade Ironic, or raise or remove `microversion`",
				feature, needed, c.version)
		}
	}
	return nil
}
