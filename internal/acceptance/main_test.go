package acceptance

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

var (
	sharedIronic              *lab.Ironic
	cliConfig, racedCLIConfig string
	// The provider runs in its own process, where the race detector reports to files.
	raceReports string
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	for _, cli := range []string{"terraform", "tofu"} {
		if _, err := exec.LookPath(cli); err != nil {
			return fmt.Errorf("%w: make test installs it", err)
		}
	}
	// Short pages make every list with more than three entries page.
	if sharedIronic, err = lab.StartIronic(context.Background(), lab.IronicOptions{PageSize: 3}); err != nil {
		return err
	}
	defer sharedIronic.Close()
	if cliConfig, err = lab.BuildProvider(context.Background(), filepath.Join(sharedIronic.Dir, "provider")); err != nil {
		return err
	}
	if racedCLIConfig, err = lab.BuildProvider(context.Background(), filepath.Join(sharedIronic.Dir, "raced"), "-race"); err != nil {
		return err
	}
	raceReports = filepath.Join(sharedIronic.Dir, "race")

	defer stopSharedLibvirt()

	code := m.Run()
	reports, _ := filepath.Glob(raceReports + ".*")
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		fmt.Printf("%s\n", text)
	}
	if code != 0 || len(reports) > 0 {
		return fmt.Errorf("FAIL, with %d data races in the provider", len(reports))
	}
	return nil
}
