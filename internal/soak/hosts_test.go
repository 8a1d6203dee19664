package soak

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

const hostRole = "ironic_cluster_role.hosts"

// hosts is a role of hosts that exist, all behind one sshd. Its scripts keep the journal, and are its requests.
type hosts struct {
	*scenario
	sshd    *lab.SSHD
	markers string
	// members has each one's entry in member_triggers.
	members map[string]int
	version int
	serial  string

	// runs has the version that each member's last setup has installed, until its teardown.
	runs map[string]string
	// settled has the members that an apply has left ready, with what they were configured as then.
	settled map[string]string
}

func newHosts(s *scenario) *hosts {
	tally.add("scenarios with a role of hosts")
	libvirt := libvirts.borrow(s.T)
	sshd, err := libvirt.StartSSHD(s.Context(), "MaxStartups 100")
	require.NoError(s, err)
	s.Cleanup(sshd.Close)
	require.NoError(s, s.Write("key", sshd.UserKey.Private))
	require.NoError(s, s.Write("known_hosts", sshd.KnownHost(sshd.HostKey)))
	h := &hosts{
		scenario: s, sshd: sshd, markers: filepath.Join(libvirt.Dir, "home/.terraform-provider-ironic"), members: map[string]int{"a": 0, "b": 0},
		serial: pick(s, "1", "100%"), runs: map[string]string{}, settled: map[string]string{},
	}

	// Each script announces itself through a pipe.
	require.NoError(s, syscall.Mkfifo(filepath.Join(s.Dir, "begun"), 0o600))
	begun, err := os.OpenFile(filepath.Join(s.Dir, "begun"), os.O_RDWR, 0)
	require.NoError(s, err)
	s.Cleanup(func() { _ = begun.Close() })
	go func() {
		for lines := bufio.NewScanner(begun); lines.Scan(); {
			s.strike(h, lines.Text(), true)
		}
	}()
	return h
}

func (h *hosts) config() string {
	script := func(name string) string {
		return set(name, fmt.Sprintf("set -e; cd %s; exec 9>running; flock -s 9; echo %s $MEMBER_NAME >begun; sleep 0.1; "+
			"test ! -e broken/$MEMBER_NAME; echo %[2]s $MEMBER_NAME $V >>journal", h.Dir, name))
	}
	return h.block("cluster_role", "hosts", `cluster = "soak"`, `name = "hosts"`, membersConfig(h.members, fmt.Sprintf(`address = "127.0.0.1", port = %d`, h.sshd.Port)),
		script("setup"), script("teardown"), fmt.Sprintf("environment = { V = %d }", h.version), fmt.Sprintf("serial = [%q]", h.serial))
}

func (h *hosts) changes() []change {
	return append(memberChanges(h.scenario, hostRole, h.members, 3, true), count("a new environment", &h.version))
}

func (h *hosts) fault(bool) *fault {
	s := h.scenario
	if s.chance(25) {
		member := pick(s, "a", "b")
		return &fault{name: "failing script", detail: member, before: func() {
			require.NoError(s, os.MkdirAll(filepath.Join(s.Dir, "broken", member), 0o700))
		}}
	}
	f := s.at(h, 2, pick(s, s.stop(), s.stop(), fault{name: "cut SSH connection", event: func() bool { h.sshd.Cut(); return true }}))
	f.onReads, f.fate, f.delay = false, lab.Passed, time.Duration(s.dice.IntN(200))*time.Millisecond
	return f
}

// calm waits for the scripts that a kill has left running.
func (h *hosts) calm() {
	running, err := os.Create(filepath.Join(h.Dir, "running"))
	require.NoError(h, err)
	defer running.Close()
	require.NoError(h, syscall.Flock(int(running.Fd()), syscall.LOCK_EX))
	require.NoError(h, os.RemoveAll(filepath.Join(h.Dir, "broken")))
}

// configured is what a member should be ready with.
func (h *hosts) configured(name string) string {
	if trigger, stays := h.members[name]; stays && !h.destroying {
		return fmt.Sprint(h.version, " ", trigger)
	}
	return ""
}

// audit lets a script run again whose end the provider may have missed: scripts must be safe for that.
func (h *hosts) audit(savedPlan) {
	journal, _ := os.ReadFile(filepath.Join(h.Dir, "journal"))
	require.NoError(h, h.Write("journal", ""))
	for name, was := range h.settled {
		if was != h.configured(name) {
			delete(h.settled, name)
		}
	}
	for line := range strings.Lines(string(journal)) {
		words := strings.Fields(line)
		h.note("    host: %s", words)
		delete(h.runs, words[1])
		if words[0] == "setup" {
			h.runs[words[1]] = words[2]
		}
		if h.settled[words[1]] != "" {
			h.broke(once, "%s was ready as configured, and %s ran on it", words[1], words[0])
		}
	}
	for name := range h.members {
		// The first apply after an import only records it.
		if h.succeeded && !h.imported {
			h.settled[name] = h.configured(name)
		}
	}
}

func (h *hosts) differences() []string {
	var got, want []string
	for name, version := range h.runs {
		got = append(got, name+" runs "+version)
	}
	for name := range h.members {
		want = append(want, fmt.Sprint(name, " runs ", h.version))
	}
	return compare(got, want)
}

func (h *hosts) leftovers() []string {
	left, _ := filepath.Glob(h.markers + "/*")
	for name := range h.runs {
		left = append(left, name+" has had no teardown")
	}
	return left
}
