package acceptance

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"html"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// firstRelease is the commit whose states and markers every later provider must go on with.
const firstRelease = "e9c6d06"

var (
	recordRelease = flag.Bool("record-release", false, "store what the first release wrote in internal/offline/testdata")

	releasedProvider = sync.OnceValues(func() (string, error) {
		return lab.BuildProviderAt(context.Background(), firstRelease, scratch)
	})
)

// withFirstRelease runs the commands of work with that provider.
func (e *env) withFirstRelease(work func()) {
	e.Helper()
	if _, err := releasedProvider(); errors.Is(err, lab.ErrNoHistory) {
		e.Skipf("%s: the tests of internal/offline replay what it stored", err)
	}
	present := e.CLIConfig
	e.CLIConfig = shared(e.T, releasedProvider)
	work()
	e.CLIConfig = present
}

// recording is what the offline tests replay.
type recording struct {
	config, state string
	// markers are by kind: "node" is the extra of a node or an allocation, and the others are one marker each.
	markers map[string][]json.RawMessage
}

func (e *env) newRecording() recording {
	config, err := os.ReadFile(filepath.Join(e.Dir, "main.tf"))
	require.NoError(e, err)
	resources := regexp.MustCompile(`(?s)resource ".*`).FindString(string(config))
	return recording{resources, e.stateText(), map[string][]json.RawMessage{}}
}

// recordMetal takes the paths of Ironic's objects, such as "nodes/NAME".
func (e *env) recordMetal(subject string, paths ...string) {
	if !*recordRelease {
		return
	}
	r := e.newRecording()
	for _, path := range paths {
		extra, err := json.Marshal(e.do(http.MethodGet, path, nil)["extra"])
		require.NoError(e, err)
		r.markers["node"] = append(r.markers["node"], extra)
	}
	e.store(subject, r, strings.NewReplacer())
}

// recordVirt takes the markers from the files of libvirt and of the hosts.
func (e *virtEnv) recordVirt(subject string) {
	if !*recordRelease {
		return
	}
	r := e.newRecording()
	inFile := regexp.MustCompile(`(?s)<description>terraform-provider-ironic (\w+) (.*?)</description>|<(domain|network)[ >].*?<ironic:marker[^>]*>(.*?)</ironic:marker>`)
	require.NoError(e, filepath.WalkDir(e.libvirt.Dir, func(path string, entry fs.DirEntry, err error) error {
		isHostMarker := strings.Contains(path, "/.terraform-provider-ironic/"+e.name+",")
		if err != nil || !entry.Type().IsRegular() || !isHostMarker && (filepath.Ext(path) != ".xml" || strings.Contains(path, "/run/")) {
			return err
		}
		text, err := os.ReadFile(path) //nolint:gosec // the lab's own folder
		if isHostMarker {
			r.markers["member"] = append(r.markers["member"], text)
		} else if match := inFile.FindStringSubmatch(string(text)); match != nil {
			kind := match[1] + match[3]
			r.markers[kind] = append(r.markers[kind], []byte(html.UnescapeString(match[2]+match[4])))
		}
		return err
	}))
	e.store(subject, r, strings.NewReplacer(e.libvirt.Dir, "/srv/lab"))
}

// store writes a recording, with paths replaced wherever they are.
func (e *env) store(subject string, r recording, paths *strings.Replacer) {
	require.NotEmpty(e, r.markers)
	markers, err := json.MarshalIndent(r.markers, "", "  ")
	require.NoError(e, err)
	config := e.Command(e.Context(), "fmt", "-")
	config.Stdin = strings.NewReader(r.config)
	formatted, err := config.Output()
	require.NoError(e, err)

	state := regexp.MustCompile(`"private": ?"[^"]+"`).ReplaceAllStringFunc(r.state, func(entry string) string {
		var private struct{ Private []byte }
		var keys map[string][]byte
		require.NoError(e, json.Unmarshal([]byte("{"+entry+"}"), &private))
		require.NoError(e, json.Unmarshal(private.Private, &keys))
		for key, value := range keys {
			keys[key] = []byte(paths.Replace(string(value)))
		}
		encoded, err := json.Marshal(keys)
		require.NoError(e, err)
		return `"private": "` + base64.StdEncoding.EncodeToString(encoded) + `"`
	})

	dir := filepath.Join("../offline/testdata", firstRelease, subject+"-"+filepath.Base(e.Name()))
	require.NoError(e, os.MkdirAll(dir, 0o750))
	for name, text := range map[string]string{"main.tf": string(formatted), "state.json": state, "markers.json": string(markers) + "\n"} {
		if text != "" {
			require.NoError(e, os.WriteFile(filepath.Join(dir, name), []byte(paths.Replace(text)), 0o600))
		}
	}
}
