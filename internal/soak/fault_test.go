package soak

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// fault is something that goes wrong in one apply.
type fault struct {
	name, detail string
	// before is the whole of a fault that is there from the start.
	before func()

	// Any other strikes times requests to its part's server, after skip have passed. It counts either writes or reads.
	part        part
	onReads     bool
	skip, times int
	// aim, if set, is what the requests that it counts have in them.
	aim string
	// fate is that of those requests, and answer what Ironic's proxy says in place of a lost reply.
	fate   lab.Fate
	answer lab.Fault
	// event happens delay after the request, and reports whether it came in time.
	event func() bool
	delay time.Duration
}

func (f *fault) String() string {
	if f.before != nil {
		return f.name + ": " + f.detail
	}
	return fmt.Sprintf("%s %s(%s, after %v)", f.name, f.detail, [...]string{"request passed", "request lost", "reply lost"}[f.fate], f.delay)
}

// at draws the request that a fault strikes, among about so many writes.
func (s *scenario) at(p part, writes int, f fault) *fault {
	f.part, f.onReads, f.skip, f.times = p, s.chance(20), s.dice.IntN(writes), max(f.times, 1)
	return &f
}

// stop is Ctrl-C or kill -9: just before a request arrives, while it is served, or a little later.
func (s *scenario) stop() fault {
	f := pick(s, fault{name: "Ctrl-C", event: s.interrupt}, fault{name: "kill -9", event: s.kill})
	f.fate = pick(s, lab.Passed, lab.CallLost, lab.ReplyLost)
	if f.fate == lab.Passed {
		f.delay = time.Duration(s.dice.IntN(400)) * time.Millisecond
	}
	return f
}

func (s *scenario) loss() fault {
	return pick(s, fault{name: "lost request", fate: lab.CallLost}, fault{name: "lost reply", fate: lab.ReplyLost}, fault{name: "lost reply", fate: lab.ReplyLost, times: 3})
}

// strike is called for each request to a part's server. It returns the fault that decides the request's fate.
func (s *scenario) strike(p part, request string, writes bool) *fault {
	decides := &fault{}
	for _, f := range s.due(p, request, writes) {
		s.note("  fault: %s at %.150s", f, request)
		happen := func() {
			defer s.striking.Done()
			time.Sleep(f.delay)
			if f.event == nil || f.event() {
				tally.add("fault: " + f.name)
			}
		}
		if f.fate == lab.Passed {
			go happen()
		} else {
			happen()
			decides = f
		}
	}
	return decides
}

func (s *scenario) due(p part, request string, writes bool) (due []*fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.faults {
		if f.part != p || f.onReads == writes || f.times == 0 || !strings.Contains(request, f.aim) {
			continue
		}
		f.skip--
		if f.skip < 0 {
			f.times--
			s.striking.Add(1)
			due = append(due, f)
		}
	}
	return due
}

// claimStop returns the apply to the first fault that asks: a second Ctrl-C is a kill.
func (s *scenario) claimStop() *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.apply
	s.apply = nil
	return p
}

func (s *scenario) interrupt() bool {
	p := s.claimStop()
	return p != nil && p.signal(syscall.SIGINT)
}

// kill spares the moment in which the CLI has emptied its state file to write it: no provider can help there.
func (s *scenario) kill() bool {
	p := s.claimStop()
	for p != nil && p.signal(syscall.SIGSTOP) {
		time.Sleep(20 * time.Millisecond)
		if _, err := s.readState(); err == nil {
			return p.signal(syscall.SIGKILL)
		}
		p.signal(syscall.SIGCONT)
		time.Sleep(5 * time.Millisecond)
	}
	return false
}
