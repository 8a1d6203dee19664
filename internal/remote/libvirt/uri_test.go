package libvirt_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/libvirt"
)

func TestSpellingsOfAURI(t *testing.T) {
	for canonical, spellings := range map[string][]string{
		"qemu:///system":                                     {" QEMU:///System/\r\n", "qemu+unix:///system", "qemu:/system?mode=Auto&"},
		"qemu:///session?socket=/a%20b/c%2Bd":                {"qemu:///session?Socket=%2Fa b/c+d"},
		"qemu+tls://hv1/system":                              {"qemu://HV1/system", "qemu+tls://hv1:16514/system?no_verify=0"},
		"qemu+tcp://[2001:db8::1]/system":                    {"qemu+tcp://[2001:DB8::1]:16509/system"},
		"qemu+ssh://root@Hv1:22/system?keyfile=~/k&socket=s": {"qemu+libssh2://root@Hv1:22/system?socket=s;keyfile=~/k&no_tty=1&sshauth=privkey"},
	} {
		for _, text := range append(spellings, canonical) {
			uri, err := libvirt.ParseURI(text)
			require.NoError(t, err, text)
			require.Equal(t, canonical, uri.String())
		}
	}
}

func TestABadURISaysWhy(t *testing.T) {
	for text, cause := range map[string]string{ //nolint:gosec // the password is made up
		"":                                        "such as",
		"root@hv1":                                "such as",
		"qemu://system":                           "three slashes",
		"qemu+ssh://hv1":                          "/system or /session",
		"ssh://hv1/system":                        `the driver "ssh"`,
		"qemu+ext:///system":                      `the transport "ext"`,
		"qemu+ssh:///system":                      "needs a host",
		"qemu+unix://hv1/system":                  "has no host",
		"qemu+tcp://hv1:70000/system":             "between 1 and 65535",
		"qemu+tcp://me@hv1/system":                "SASL",
		"qemu+ssh://me:hunter2@hv1/system":        "password",
		"qemu+ssh://me:hunter2/@hv1/system":       "such as",
		"qemu+ssh://hv1/system?key_file=k":        `"key_file" is not known`,
		"qemu+tcp://hv1/system?pkipath=/p":        `"pkipath" is not known over tcp`,
		"qemu+ssh://hv1/system?no_verify=1":       "accept-new",
		"qemu+ssh://hv1/system?sshauth=password":  "only privkey and agent",
		"qemu+ssh://hv1/system?socket=a&SOCKET=b": "given twice",
		"qemu+tls://hv1/system?no_verify=yes":     "one of 0, 1",
		"qemu:///system?socket=100%":              "%25",
	} {
		_, err := libvirt.ParseURI(text)
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
