package acceptance

import "testing"

func TestNoWayLeadsBackToEnroll(t *testing.T) {
	e := newEnv(t)
	e.config(node(`target_state = "enroll"`)).converge()
	// Drift is no plan error, which would block the destroy.
	e.move("manage", "manageable")
	e.plan().says("Warning: Node NAME cannot be made enroll")
	e.applyFails().says("no way leads back to enroll")

	e.config(node(`target_state = "manageable"`)).converge()
	e.config(node(`target_state = "enroll"`)).run(1, "plan").says("Error: Invalid target_state", `"manageable" or "available"`)
	e.config(node(`target_state = "manageable"`)).destroy()
}
