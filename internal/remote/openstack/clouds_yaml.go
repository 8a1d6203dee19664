package openstack

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A section keeps its values as written, so that a password such as 0123 is not read as a number.
type section = map[string]yaml.Node

// readCloud returns an entry of clouds.yaml, with that of secure.yaml laid over it.
func readCloud(name string) (source string, entry settings, err error) {
	dirs := []string{".", filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expandHome("~/.config")), "openstack"), "/etc/openstack"}
	main := find("OS_CLIENT_CONFIG_FILE", "clouds", dirs)
	if main == "" {
		return "", nil, fmt.Errorf("there is no cloud %q: no clouds.yaml is in the working directory, %s or %s, and OS_CLIENT_CONFIG_FILE is not set",
			name, dirs[1], dirs[2])
	}
	files := []string{main}
	if secure := find("OS_CLIENT_SECURE_FILE", "secure", slices.Insert(dirs, 0, filepath.Dir(main))); secure != "" {
		files = append(files, secure)
	}

	entry, names := settings{}, map[string]bool{}
	for _, file := range files {
		clouds, err := readFile(file)
		if err != nil {
			return "", nil, err
		}
		for known := range clouds {
			names[known] = true
		}
		if node, found := clouds[name]; found {
			if err := entry.add(node); err != nil {
				return "", nil, invalid(file, err)
			}
		}
	}
	if !names[name] {
		return "", nil, fmt.Errorf("there is no cloud %q in %s; its clouds are: %s",
			name, main, cmp.Or(strings.Join(slices.Sorted(maps.Keys(names)), ", "), "none"))
	}
	return fmt.Sprintf("cloud %q of %s", name, main), entry, nil
}

// find returns the file that variable names, even a missing one, or else the first there is.
func find(variable, base string, dirs []string) string {
	if file := strings.TrimSpace(os.Getenv(variable)); file != "" {
		return expandHome(file)
	}
	for _, dir := range dirs {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			file := filepath.Join(dir, base+extension)
			if _, err := os.Stat(file); err == nil { //nolint:gosec // the user's own files
				return file
			}
		}
	}
	return ""
}

func readFile(file string) (section, error) {
	text, err := os.ReadFile(filepath.Clean(file))
	if err != nil {
		return nil, fmt.Errorf("cannot read the clouds: %w", err)
	}
	var document struct{ Clouds section }
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, invalid(file, err)
	}
	return document.Clouds, nil
}

// add takes the plain values of a mapping, and then those under its `auth`.
func (s settings) add(node yaml.Node) error {
	var top, auth section
	if err := node.Decode(&top); err != nil {
		return err
	}
	if inner, found := top["auth"]; found {
		if err := inner.Decode(&auth); err != nil {
			return err
		}
	}
	for _, values := range []section{top, auth} {
		for key, value := range values {
			var text string
			if value.Decode(&text) == nil {
				s.set(key, text)
			}
		}
	}
	return nil
}

var lineNumber = regexp.MustCompile(`line \d+`)

// invalid leaves out the parser's words, which may quote a secret.
func invalid(file string, err error) error {
	if line := lineNumber.FindString(err.Error()); line != "" {
		file += ", near " + line + ","
	}
	return fmt.Errorf("%s is not a valid YAML file of clouds: check the indentation, and quote values that have special characters", file)
}
