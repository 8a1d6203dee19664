package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/logs"
)

const (
	defaultTimeout = 20 * time.Second
	// mostLanes bounds the connections to a host that limits the sessions on each.
	mostLanes = 32
)

// ErrNotForwarded means that the host was reached, and could not or would not connect onwards.
var ErrNotForwarded = errors.New("the SSH host could not forward the connection")

// errProhibited is the ErrNotForwarded of a host that forwards nothing for this user.
var errProhibited = fmt.Errorf("%w", ErrNotForwarded)

// Pool logs in to each host once, when it is first needed, and again after the connection is lost.
type Pool struct {
	config Config
	// A login is shared by all who need it while it is under way, so that a host sees one failure and not fifty.
	logins singleflight.Group
	// connections has the last login that succeeded, by lane and route.
	connections sync.Map
	// variants are the pools that With has made, by Config.
	variants sync.Map
}

// NewPool reads no file and does not connect.
func NewPool(config Config) *Pool {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	return &Pool{config: config}
}

// With returns the pool whose user, port, private key and jump host are those of over, where that sets them.
func (p *Pool) With(over Config) *Pool {
	config := p.config
	config.User, config.Port = cmp.Or(over.User, config.User), cmp.Or(over.Port, config.Port)
	config.PrivateKey, config.JumpHost = cmp.Or(over.PrivateKey, config.PrivateKey), cmp.Or(over.JumpHost, config.JumpHost)
	if config == p.config {
		return p
	}
	variant, _ := p.variants.LoadOrStore(config, NewPool(config))
	return variant.(*Pool)
}

// Dial connects from the target to a "tcp" or "unix" address. The connection outlives ctx.
func (p *Pool) Dial(ctx context.Context, target Target, network, address string) (net.Conn, error) {
	route, err := p.config.route(ctx, target)
	if err != nil {
		return nil, err
	}
	return p.dial(ctx, route, network, address)
}

// Start runs a shell command, and returns its standard input and output as a
// connection that outlives ctx. If the command fails, reading says why.
func (p *Pool) Start(ctx context.Context, target Target, command string) (net.Conn, error) {
	return p.start(ctx, target, command, nil)
}

// Run returns the output of a shell command. One that fails gives a *gossh.ExitError, with the end of its standard error.
func (p *Pool) Run(ctx context.Context, target Target, command, input string) (string, error) {
	conn, err := p.start(ctx, target, command, strings.NewReader(input))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	output, err := io.ReadAll(conn)
	if err != nil {
		return string(output), fmt.Errorf("ssh to %s: %w", target.Host, cmp.Or(context.Cause(ctx), err))
	}
	return string(output), nil
}

func (p *Pool) dial(ctx context.Context, route []hop, network, address string) (net.Conn, error) {
	return p.open(ctx, route, 0, func(c *connection) (net.Conn, error) {
		conn, err := c.dial(ctx, network, address)
		if refusal := new(gossh.OpenChannelError); errors.As(err, &refusal) {
			cause := ErrNotForwarded
			if refusal.Reason == gossh.Prohibited {
				cause = errProhibited
			}
			return nil, fmt.Errorf("%w to %s: %s", cause, address, refusal.Message)
		}
		return conn, err
	})
}

func (p *Pool) start(ctx context.Context, target Target, command string, input io.Reader) (conn net.Conn, err error) {
	route, err := p.config.route(ctx, target)
	if err != nil {
		return nil, err
	}
	for lane := range mostLanes {
		conn, err = p.open(ctx, route, lane, func(c *connection) (net.Conn, error) { return c.start(ctx, command, input) })
		if !errors.Is(err, errBusy) {
			break
		}
	}
	return conn, err
}

func (p *Pool) open(ctx context.Context, route []hop, lane int, use func(*connection) (net.Conn, error)) (conn net.Conn, err error) {
	key := fmt.Sprintf("%d %#v", lane, route)
	attempt := p.logins.DoChan(key, func() (any, error) { return p.login(ctx, key, route) })
	select {
	case <-ctx.Done():
		err = context.Cause(ctx)
	case result := <-attempt:
		err = result.Err
		if err == nil {
			conn, err = use(result.Val.(*connection))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("ssh to %s: %w", route[len(route)-1], err)
	}
	return conn, nil
}

func (p *Pool) login(ctx context.Context, key string, route []hop) (*connection, error) {
	if known, found := p.connections.Load(key); found && known.(*connection).wire.lost() == nil {
		return known.(*connection), nil
	}
	// Others may wait for the login, so it does not end with the caller that began it.
	fresh, err := p.connect(context.WithoutCancel(ctx), route)
	if err == nil {
		p.connections.Store(key, fresh)
	}
	return fresh, err
}

func (p *Pool) connect(ctx context.Context, route []hop) (*connection, error) {
	jumps, last := route[:len(route)-1], route[len(route)-1]
	logs.Debug(ctx, "connecting with SSH", logs.Fields{"host": last.String()})
	// Longer than a jump host's own limit, so that the error names the silent one.
	limit := p.config.Timeout * time.Duration(len(route))
	if last.via.Pool != nil {
		limit += p.config.Timeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer for %s", limit))
	defer cancel()
	return p.config.logIn(ctx, last, func() (conn net.Conn, err error) {
		if last.via.Pool != nil {
			conn, err = last.via.Pool.Dial(ctx, last.via.Target, "tcp", last.address())
		}
		switch {
		case last.via.Pool != nil && !errors.Is(err, errProhibited):
		case len(jumps) > 0:
			conn, err = p.dial(ctx, jumps, "tcp", last.address())
		case last.proxyCommand != "":
			conn, err = startProxyCommand(last.proxyCommand)
		default:
			conn, err = new(net.Dialer).DialContext(ctx, "tcp", last.address())
		}
		if err != nil && (ctx.Err() != nil || errors.Is(err, ErrNotForwarded)) {
			// The caller must take this neither for its own deadline nor for the target's refusal.
			err = errors.New(cmp.Or(context.Cause(ctx), err).Error())
		}
		return conn, err
	})
}
