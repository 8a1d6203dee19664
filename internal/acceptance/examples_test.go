package acceptance

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

func TestEveryExampleIsValid(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("../../examples/*/*/*.tf")
	require.NotEmpty(t, files)
	for _, file := range append(files, "../../examples/provider/provider.tf") {
		t.Run(file[len("../../examples/"):], func(t *testing.T) {
			e := newEnv(t)
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			if filepath.Base(file) != "provider.tf" {
				text = append([]byte(lab.Requirements), text...)
			}
			require.NoError(t, e.Write("main.tf", string(text)))
			e.run(0, "validate").says("Success")
		})
	}
}
