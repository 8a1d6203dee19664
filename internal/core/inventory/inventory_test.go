package inventory

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTwoRolesMustAgreeOnAHost(t *testing.T) {
	roles := []Role{{Name: "a", Hosts: []Host{{Name: "h", Address: "192.0.2.1"}}}, {Name: "b", Hosts: []Host{{Name: "h", Address: "192.0.2.1"}}}}
	_, err := YAML(roles)
	require.NoError(t, err)

	roles[1].Hosts[0].Address = "192.0.2.2"
	_, err = YAML(roles)
	require.EqualError(t, err, "two roles give the host h different values of ansible_host")
}
