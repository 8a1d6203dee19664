package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const modules = "../../examples/modules/"

// inModule makes the workspace a copy of a module, with the variables that only the lab knows.
func (e *env) inModule(name string, variables ...string) {
	require.NoError(e, os.CopyFS(e.Dir, os.DirFS(modules+name)))
	e.Env = slices.Clone(e.Env)
	for _, variable := range variables {
		e.Env = append(e.Env, "TF_VAR_"+variable)
	}
	e.run(0, "get")
}

// callsModule configures module.m, whose files copiesModule or upgradesModule provides, beside other blocks.
func (e *env) callsModule(blocks string, arguments ...string) *env {
	return e.config(blocks, block(`module "m"`, append(arguments, `source = "./module"`)...))
}

// copiesModule comes after callsModule, because the CLI checks the call as it installs the module.
func (e *env) copiesModule(name string) {
	dir := filepath.Join(e.Dir, "module")
	require.NoError(e, os.RemoveAll(dir))
	require.NoError(e, os.CopyFS(dir, os.DirFS(modules+name)))
	e.run(0, "get")
}

// earlierModules is a commit whose modules' states must go on giving an empty plan.
const earlierModules = "ae1652b"

// upgradesModule applies the configuration with the earlier module, and checks that today's has nothing to change.
func (e *env) upgradesModule(name string) {
	e.Helper()
	if exec.CommandContext(e.Context(), "git", "cat-file", "-e", earlierModules+"^{commit}").Run() != nil {
		e.Skipf("%s: %s: the test starts with that commit's module", earlierModules, lab.ErrNoHistory)
	}
	archive := filepath.Join(e.Dir, "module.tar")
	for _, command := range [][]string{
		{"git", "-C", "../..", "archive", "--prefix=module/", "--output", archive, earlierModules + ":examples/modules/" + name},
		{"tar", "-C", e.Dir, "-xf", archive},
	} {
		out, err := exec.CommandContext(e.Context(), command[0], command[1:]...).CombinedOutput()
		require.NoError(e, err, string(out))
	}
	e.run(0, "get")
	e.apply()
	e.copiesModule(name)
	e.planIsEmpty().harmless()
}

const runReferences = "references to earlier runs in a test's assertions"

// passesItsTests also checks the number of runs: the CLI succeeds when it finds none.
func (e *env) passesItsTests(runs string) {
	e.Helper()
	e.run(0, "test").says("Success! " + runs + " passed, 0 failed")
}

func (e *env) timesSent(verb string) (times int) {
	for _, sent := range e.proxy.Verbs() {
		if sent == verb {
			times++
		}
	}
	return times
}

func TestTheOpenShiftModule(t *testing.T) {
	e := newHypervisor(t)
	e.needsTerraform(runReferences)
	e.connect(sharedIronic(t))
	e.inModule("openshift", "bootstrap_image="+e.tinyGuest().Disk, "bootstrap_pool_path="+e.inPool(""))
	e.passesItsTests("4")

	// Two deploys failed. Nothing else touched a master before the destroy.
	require.Equal(t, []int{5, 0, 3}, []int{e.timesSent("active"), e.timesSent("rebuild"), e.timesSent("deleted")})
	e.holdsNothing()
}

func TestTheLibvirtClusterModule(t *testing.T) {
	e := newHypervisor(t)
	e.inModule("libvirt-cluster", "image="+e.tinyGuest().Disk, "pool_path="+e.inPool(""))
	e.passesItsTests("5")
	e.holdsNothing()
}

func kollaModule(e *serviceEnv) {
	e.needsTerraform(runReferences)
	e.Env = append(e.Env, "IRONIC_ENDPOINT="+e.proxy.URL, "IRONIC_AUTH_STRATEGY=noauth")
	e.startComputes("kolla-cmp-1")
	e.inModule("kolla")
	e.passesItsTests("4")
	require.Zero(e, e.timesSent("rebuild"))

	// A test file cannot expect an apply to fail.
	require.NoError(e, e.Write("terraform.tfvars", `cluster_name = "kolla"
machines_file = "tests/machines.csv"
instance_info = { image_source = "http://127.0.0.1/one.qcow2" }
max_attempts = 1
max_fail_percentage = 100
roles = { compute = { max_fail_percentage = 66 } }`))
	e.applyFails().says("Error: Role kolla/compute", "more than max_fail_percentage = 66").lacks("Error: Role kolla/control")

	// A list with a mistake is not an empty fleet, and its passwords stay out of the log.
	for name, cause := range map[string]string{"broken.csv": "must name the columns", "broken.yaml": "did not find expected"} {
		require.NoError(e, e.Write(name, "- { bmc_password: hunter2, name: [ }\n"))
		e.run(1, "plan", "-var=machines_file="+name).says(cause).lacks("hunter2", "erases disks")
	}
}

func TestTheMachineListModule(t *testing.T) {
	t.Parallel()
	for _, cli := range bothCLIs() {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			machineListModule(newEnvOn(t, cli, nil))
		})
	}
}

func machineListModule(e *env) {
	e.inModule("kolla/machine-list", `roles=["control","compute"]`)
	e.passesItsTests("8")
	for _, format := range []string{"csv", "yaml"} {
		list := codeBlocks(e.T, modules+"kolla/README.md", format)[0]
		e.run(0, "plan", "-var=format="+format, "-var=text="+list).says(`network_interface = "eno1"`).lacks("012345")
	}

	const guide = "../../templates/guides/machine-lists.md"
	yaml := codeBlocks(e.T, guide, "yaml")
	for format, list := range map[string]string{
		"csv": codeBlocks(e.T, guide, "csv")[0], "yaml": yaml[0], "bifrost": yaml[1], "instackenv": codeBlocks(e.T, guide, "json")[0],
	} {
		e.run(0, "plan", "-var=format="+format, "-var=text="+list).says(`ipmi_address`, `"192.0.2.111"`).lacks("012345")
	}

	// Beside a function's error the CLI prints the arguments that are not sensitive.
	e.run(1, "plan", "-var=format=yaml", "-var=text=- bmc_password: *hunter2").says("A value starts with *").lacks("hunter2")
}
