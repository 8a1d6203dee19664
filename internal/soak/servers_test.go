package soak

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/lab"
)

// shelf keeps servers between scenarios. Each scenario has its own to itself, so that it
// can restart them, and so that all they hold is its work.
type shelf[S interface{ Close() }] struct {
	mu    sync.Mutex
	idle  []S
	start func(context.Context) (S, error)
}

var (
	ironics = shelf[*lab.Ironic]{start: func(ctx context.Context) (*lab.Ironic, error) {
		return lab.StartIronic(ctx, lab.IronicOptions{})
	}}
	libvirts = shelf[*lab.Libvirt]{start: lab.StartLibvirt}
)

// borrow returns a server for one scenario. One that passes has left it empty.
func (s *shelf[S]) borrow(t *testing.T) S {
	server, found := s.take()
	if !found {
		var err error
		server, err = s.start(context.Background())
		require.NoError(t, err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			server.Close()
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle = append(s.idle, server)
	})
	return server
}

func (s *shelf[S]) take() (server S, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found = len(s.idle) > 0
	if found {
		server, s.idle = s.idle[0], s.idle[1:]
	}
	return server, found
}

func (s *shelf[S]) close() {
	for server, found := s.take(); found; server, found = s.take() {
		server.Close()
	}
}

func closeServers() {
	ironics.close()
	libvirts.close()
}
