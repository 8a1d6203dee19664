package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryExampleIsValid(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../examples/*/*/*.tf*")
	for _, file := range append(files, "../../examples/provider/provider.tf") {
		if strings.HasPrefix(file, modules) {
			continue // a module's files are valid only together, and its own tests run them
		}
		t.Run(file[len("../../examples/"):], func(t *testing.T) {
			e := newEnv(t)
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			if !strings.Contains(string(text), "required_providers") {
				e.config(provider())
			}
			require.NoError(t, e.Write(filepath.Base(file), string(text)))
			e.run(0, "validate", "-query").says("Success")
		})
	}
}

func TestEveryPageHasAnExample(t *testing.T) {
	for _, kind := range []string{"resources", "data-sources", "actions", "list-resources", "functions"} {
		pages, _ := filepath.Glob("../../docs/" + kind + "/*.md")
		require.NotEmpty(t, pages, kind)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			require.NoError(t, err)
			require.Contains(t, string(text), "## Example Usage", page)
		}
	}
}
