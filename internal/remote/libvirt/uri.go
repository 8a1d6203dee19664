package libvirt

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	overUnix = "unix"
	overTCP  = "tcp"
	overTLS  = "tls"
	overSSH  = "ssh"
)

// parameters are those that each transport takes.
var parameters = map[string][]string{
	overUnix: {"mode", "name", "socket"},
	overTCP:  {"name"},
	overTLS:  {"name", "no_verify", "pkipath"},
	overSSH:  {"keyfile", "known_hosts", "known_hosts_verify", "mode", "name", "netcat", "no_tty", "proxy", "socket", "sshauth"},
}

// keywords are the values of the parameters that take no free text. The first is the default.
var keywords = map[string][]string{
	"mode":               {"auto", "direct", "legacy"},
	"proxy":              {"auto", "native", "netcat"},
	"no_verify":          {"0", "1"},
	"no_tty":             {"0", "1"},
	"known_hosts_verify": {"", "normal", "auto"},
}

// Over SSH the default port is ssh_config's, so 22 says something.
var defaultPorts = map[string]string{overTCP: "16509", overTLS: "16514"}

// URI says where a libvirt daemon is. It holds no secret.
type URI struct {
	driver, transport string
	user, host, port  string
	path              string
	parameters        url.Values
}

// ParseURI reads a libvirt URI. Its errors never quote the whole text, which may hold a password.
func ParseURI(text string) (URI, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Scheme == "" || address.Opaque != "" || address.Fragment != "" {
		return URI{}, errors.New(`a libvirt URI is driver[+transport]://[user@][host][:port]/path, such as "qemu:///system" or "qemu+ssh://root@hv1/system"`)
	}
	if _, given := address.User.Password(); given {
		return URI{}, errors.New("a libvirt URI must not hold a password: use SSH with a key, or TLS")
	}
	u := URI{user: address.User.Username(), host: address.Hostname(), path: "/" + strings.Trim(address.Path, "/")}
	if err := u.setScheme(address.Scheme); err != nil {
		return URI{}, err
	}
	if u.transport != overSSH { // an ssh_config alias has a letter case
		u.host = strings.ToLower(u.host)
	}
	if u.driver == "qemu" {
		u.path = strings.ToLower(u.path)
	}
	if err := cmp.Or(u.setPort(address.Port()), u.setParameters(address.RawQuery), u.check()); err != nil {
		return URI{}, err
	}
	return u, nil
}

func (u *URI) setScheme(scheme string) error {
	u.driver, u.transport, _ = strings.Cut(scheme, "+")
	switch {
	case u.transport == "" && u.host == "":
		u.transport = overUnix
	case u.transport == "":
		u.transport = overTLS
	case u.transport == "libssh", u.transport == "libssh2":
		u.transport = overSSH
	case parameters[u.transport] == nil:
		return fmt.Errorf("the transport %q is not supported: use unix, tcp, tls or ssh", u.transport)
	}
	if u.driver != "qemu" && u.driver != "test" {
		return fmt.Errorf(`the driver %q is not supported: begin the URI with "qemu", as in "qemu+ssh://root@hv1/system"`, u.driver)
	}
	return nil
}

func (u *URI) setPort(text string) error {
	if text == "" {
		return nil
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return errors.New("the URI's port must be between 1 and 65535")
	}
	u.port = strconv.FormatUint(port, 10)
	if u.port == defaultPorts[u.transport] {
		u.port = ""
	}
	return nil
}

func (u *URI) setParameters(query string) error {
	// To libvirt, a semicolon separates too, and a plus is no space.
	given, err := url.ParseQuery(strings.NewReplacer(";", "&", "+", "%2B").Replace(query))
	if err != nil {
		return errors.New("the URI's parameters must be name=value, joined by &, with a % written as %25")
	}
	u.parameters = url.Values{}
	for _, spelling := range slices.Sorted(maps.Keys(given)) {
		name, value := strings.ToLower(spelling), given.Get(spelling)
		allowed := keywords[name]
		if allowed != nil {
			value = strings.ToLower(value)
		}
		switch {
		case u.transport == overSSH && (name == "no_verify" || name == "known_hosts_verify" && value == "ignore"):
			return fmt.Errorf(`host keys are always checked: in place of %s, set host_key_policy = "accept-new" in the provider's ssh`, name)
		case !slices.Contains(parameters[u.transport], name):
			return fmt.Errorf("the URI parameter %q is not known over %s: use %s", spelling, u.transport, strings.Join(parameters[u.transport], ", "))
		case len(given[spelling]) > 1 || u.parameters.Has(name):
			return fmt.Errorf("the URI parameter %q is given twice", name)
		case value == "", allowed != nil && value == allowed[0]:
		case allowed != nil && !slices.Contains(allowed, value):
			return fmt.Errorf("the URI parameter %s is %q: use one of %s", name, value, strings.TrimPrefix(strings.Join(allowed, ", "), ", "))
		case name == "sshauth" && !strings.Contains(strings.ToLower(value), "privkey") && !strings.Contains(strings.ToLower(value), "agent"):
			return fmt.Errorf("the URI parameter sshauth is %q: only privkey and agent are supported", value)
		case name == "no_tty", name == "sshauth": // nothing ever prompts, and only keys are offered
		default:
			u.parameters.Set(name, value)
		}
	}
	return nil
}

func (u URI) check() error {
	switch {
	case u.driver == "qemu" && u.path != "/system" && u.path != "/session" && !u.parameters.Has("name"):
		return errors.New(`the URI's path must be /system or /session, as in "qemu:///system" (three slashes) or "qemu+ssh://hv1/system"`)
	case u.transport == overUnix && u.host+u.port != "":
		return errors.New("a URI of a local socket has no host: use qemu+ssh, qemu+tls or qemu+tcp for another machine")
	case u.transport != overUnix && u.host == "":
		return fmt.Errorf(`a URI over %s needs a host, as in "qemu+%[1]s://hv1/system"`, u.transport)
	case u.transport != overSSH && u.user != "":
		return errors.New("only a URI over ssh takes a user: SASL is not supported")
	}
	return nil
}

// String is the one spelling of all URIs that mean the same.
func (u URI) String() string {
	address := url.URL{Scheme: u.driver, Host: strings.TrimSuffix(net.JoinHostPort(u.host, u.port), ":"), Path: u.path}
	if u.transport != overUnix {
		address.Scheme += "+" + u.transport
	}
	if u.user != "" {
		address.User = url.User(u.user)
	}
	address.RawQuery = strings.NewReplacer("%2F", "/", "+", "%20").Replace(u.parameters.Encode())
	return address.String()
}

// name is what the daemon is asked to open.
func (u URI) name() string { return cmp.Or(u.parameters.Get("name"), u.driver+"://"+u.path) }
