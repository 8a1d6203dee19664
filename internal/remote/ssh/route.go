package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"
	gossh "golang.org/x/crypto/ssh"
)

const mostJumps = 8

// hop is one login on the way to a target, with all its settings decided.
type hop struct {
	alias, user, host string
	port              int
	isJump            bool
	proxyCommand      string

	keyFile        string
	identityFiles  []string
	identitiesOnly bool
	agentSocket    string

	// hostKeyName is the host:port that known_hosts is asked for.
	hostKeyName string
	// New keys go to the first of knownHosts.
	knownHosts []string
	acceptNew  bool
	// pinned is trusted besides. learned is set for a login that trusts any key, and gets the one shown.
	pinned  string
	learned *gossh.PublicKey
}

func (h hop) address() string { return net.JoinHostPort(h.host, strconv.Itoa(h.port)) }

func (h hop) String() string {
	if strings.EqualFold(h.alias, h.host) {
		return h.user + "@" + h.address()
	}
	return fmt.Sprintf("%s (%s@%s)", h.alias, h.user, h.address())
}

// router lays a Config over an ssh_config.
type router struct {
	Config
	file *ssh_config.Config
}

// route returns the jump hosts, and then the target. It reads ssh_config each time: the same apply may write it.
func (c Config) route(target Target) ([]hop, error) {
	r := router{c, &ssh_config.Config{}}
	if path := expandHome(cmp.Or(c.ConfigFile, "~/.ssh/config")); !strings.EqualFold(path, none) {
		text, err := os.ReadFile(filepath.Clean(path))
		if err == nil {
			r.file, err = ssh_config.DecodeBytes(text)
		}
		if err != nil && (c.ConfigFile != "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, fmt.Errorf(`cannot read %s: %w. Set config_file in the provider's ssh to another file, or to "none"`, path, err)
		}
	}
	target.User, target.Port = cmp.Or(target.User, c.User), cmp.Or(target.Port, c.Port)
	return r.route(target, c.JumpHost, 0)
}

func (r router) route(target Target, jumpHosts string, depth int) ([]hop, error) {
	if depth > mostJumps {
		return nil, fmt.Errorf("the jump hosts of %s go round in a circle: check ProxyJump in ssh_config", target.Host)
	}
	last, err := r.hop(target, depth > 0)
	if err != nil {
		return nil, err
	}
	jumps, err := ParseJumpHosts(cmp.Or(jumpHosts, r.get(target.Host, "ProxyJump")))
	if err != nil {
		return nil, fmt.Errorf("ProxyJump of %s in ssh_config: %w", target.Host, err)
	}
	var route []hop
	for i, jump := range jumps {
		jump.KeyFile, jump.KnownHostsFile, jump.HostKeyPolicy = target.KeyFile, target.KnownHostsFile, target.HostKeyPolicy
		next, err := r.hop(jump, true)
		if err != nil {
			return nil, err
		}
		if next.address() == last.address() {
			break // a jump host for all hosts is not its own
		}
		if i > 0 {
			route = append(route, next)
		} else if route, err = r.route(jump, "", depth+1); err != nil {
			return nil, err
		}
	}
	return append(route, last), nil
}

func (r router) get(alias, key string) string {
	value, _ := r.file.Get(r.spelling(alias), key) // it fails only on a node that its parser never makes
	return value
}

// spelling lets HV1 find "Host hv1".
func (r router) spelling(alias string) string {
	asTyped, _ := r.file.Get(alias, "HostName")
	if inLowerCase, _ := r.file.Get(strings.ToLower(alias), "HostName"); asTyped == "" && inLowerCase != "" {
		return strings.ToLower(alias)
	}
	return alias
}

func (r router) hop(target Target, isJump bool) (hop, error) {
	get := func(key string) string { return r.get(target.Host, key) }
	port, err := parsePort(get("Port"))
	if err != nil {
		return hop{}, fmt.Errorf("%s in ssh_config: %w", target.Host, err)
	}
	h := hop{
		alias: target.Host, isJump: isJump,
		user: cmp.Or(target.User, get("User"), r.User, localUser()),
		host: strings.ToLower(cmp.Or(strings.NewReplacer("%%", "%", "%h", target.Host).Replace(get("HostName")), target.Host)),
		port: cmp.Or(target.Port, port, 22),

		keyFile:        expandHome(target.KeyFile),
		identitiesOnly: strings.EqualFold(get("IdentitiesOnly"), "yes"),
		agentSocket:    os.Getenv("SSH_AUTH_SOCK"),
	}
	names := []string{h.alias, h.host}
	if command := get("ProxyCommand"); command != "" && !strings.EqualFold(command, none) {
		h.proxyCommand, names = h.expandTokens(command), append(names, h.user)
	}
	for _, name := range names {
		if !plainName.MatchString(name) {
			return hop{}, fmt.Errorf("%q cannot be the name of an SSH host or user", name)
		}
	}

	if socket := get("IdentityAgent"); socket != "" && socket != "SSH_AUTH_SOCK" {
		h.agentSocket = h.expandPath(socket)
	}
	files, _ := r.file.GetAll(r.spelling(target.Host), "IdentityFile")
	if len(files) == 0 {
		files = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	h.identityFiles = h.expandPaths(files)

	h.hostKeyName = h.address()
	if alias := get("HostKeyAlias"); alias != "" {
		h.hostKeyName = net.JoinHostPort(strings.ToLower(alias), "22")
	}
	if file := cmp.Or(target.KnownHostsFile, r.KnownHostsFile); file != "" {
		h.knownHosts = []string{expandHome(file)}
	} else {
		h.knownHosts = h.expandPaths(strings.Fields(
			cmp.Or(get("UserKnownHostsFile"), "~/.ssh/known_hosts") + " " + cmp.Or(get("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts")))
	}
	policy := cmp.Or(target.HostKeyPolicy, r.HostKeyPolicy, strings.ToLower(get("StrictHostKeyChecking")))
	h.pinned, h.acceptNew = target.HostKey, target.HostKey == "" && slices.Contains([]string{AcceptNew, "no", "off"}, policy)
	return h, nil
}

func (h hop) expandTokens(text string) string {
	return strings.NewReplacer("%%", "%", "%h", h.host, "%n", h.alias, "%p", strconv.Itoa(h.port), "%r", h.user,
		"%d", expandHome("~/"), "%u", localUser()).Replace(text)
}

func (h hop) expandPath(path string) string {
	if strings.EqualFold(path, none) {
		return os.DevNull
	}
	return expandHome(h.expandTokens(os.ExpandEnv(path)))
}

func (h hop) expandPaths(paths []string) (expanded []string) {
	for _, path := range paths {
		expanded = append(expanded, h.expandPath(path))
	}
	return expanded
}

func expandHome(path string) string {
	rest, found := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func localUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username[strings.LastIndex(current.Username, `\`)+1:] // Windows puts a domain first
	}
	return os.Getenv("USER")
}
