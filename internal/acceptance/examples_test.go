package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryExampleIsValid(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../examples/*/*/*.tf*")
	for _, file := range append(files, "../../examples/provider/provider.tf") {
		t.Run(file[len("../../examples/"):], func(t *testing.T) {
			e := newEnv(t)
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			if filepath.Base(file) != "provider.tf" {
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
