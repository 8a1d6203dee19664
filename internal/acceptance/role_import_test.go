package acceptance

import "testing"

func TestAnImportTakesNoNewHostForReady(t *testing.T) {
	e := newSSHEnv(t)
	e.onHosts("a", e.logs("setup", "")).apply()
	e.run(0, "state", "rm", theRole)
	e.onHosts("ab", e.logs("setup", "")).run(0, "import", theRole, "NAME/web")
	e.apply().says("only records")
	e.converge().says(`"1: add b"`)
	e.ran("setup a", "setup b")
}
