package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

var errPassphrase = errors.New("the key has a passphrase: add it to an SSH agent")

// ParsePrivateKey reads a key, also one that a heredoc has indented. Its errors never quote it.
func ParsePrivateKey(text string) (gossh.Signer, error) {
	var clean bytes.Buffer
	for line := range strings.Lines(text) {
		clean.WriteString(strings.TrimSpace(line) + "\n")
	}
	signer, err := gossh.ParsePrivateKey(clean.Bytes())
	if err == nil {
		return signer, nil
	}
	if errors.As(err, new(*gossh.PassphraseMissingError)) {
		return nil, errPassphrase
	}
	if _, _, _, _, err := gossh.ParseAuthorizedKey(clean.Bytes()); err == nil {
		return nil, errors.New("it is a public key: give the private key")
	}
	return nil, errors.New(`it is not the text of a private key in OpenSSH or PEM format, as file("id_ed25519") gives`)
}

// keyring is the keys for one login, and what to say of them if it fails.
type keyring struct {
	signers []gossh.Signer
	notes   []string
	// certificateFiles may vouch for any of the keys.
	certificateFiles []string
}

// keys returns the keys to offer, in order. Those of an agent work until ctx ends.
func (c Config) keys(ctx context.Context, h hop) (*keyring, error) {
	ring := &keyring{certificateFiles: h.certificateFiles}
	if h.keyFile != "" {
		if err := ring.addFile(h.keyFile, agentKeys(ctx, h.agentSocket)); err != nil {
			return nil, err
		}
	}
	if c.PrivateKey != "" {
		signer, err := ParsePrivateKey(c.PrivateKey)
		if err != nil {
			return nil, fmt.Errorf("private_key: %w", err)
		}
		ring.add(signer, "private_key")
	}
	// A jump host often has a key of its own.
	if len(ring.signers) > 0 && !h.isJump {
		return ring, nil
	}

	// Servers allow few tries, so files go first: an agent may hold many keys.
	held := agentKeys(ctx, h.agentSocket)
	for _, file := range h.identityFiles {
		if err := ring.addFile(file, held); err != nil && !errors.Is(err, fs.ErrNotExist) {
			ring.notes = append(ring.notes, "not "+err.Error())
		}
	}
	if !h.identitiesOnly {
		for _, signer := range held {
			ring.add(signer, "the agent")
		}
	}
	return ring, nil
}

func agentKeys(ctx context.Context, socket string) []gossh.Signer {
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil // like ssh, go on without an agent that has gone
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

// add puts the key's certificates before it.
func (r *keyring) add(signer gossh.Signer, source string, certificateFiles ...string) {
	for _, file := range append(certificateFiles, r.certificateFiles...) {
		if certificate, found := readPublicKey(file).(*gossh.Certificate); found {
			if certified, err := gossh.NewCertSigner(certificate, signer); err == nil { // it fails for one of another key
				r.offer(certified, file)
			}
		}
	}
	r.offer(signer, source)
}

func (r *keyring) offer(signer gossh.Signer, source string) {
	if !slices.ContainsFunc(r.signers, signsFor(signer.PublicKey())) {
		r.signers = append(r.signers, signer)
		r.notes = append(r.notes, fmt.Sprintf("%s from %s", gossh.FingerprintSHA256(signer.PublicKey()), source))
	}
}

// addFile lets the agent stand in for a file that cannot sign by itself.
func (r *keyring) addFile(path string, held []gossh.Signer) error {
	text, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return fmt.Errorf("the key file: %w", err)
	}
	signer, err := ParsePrivateKey(string(text))
	if err != nil {
		i := slices.IndexFunc(held, signsFor(readPublicKey(strings.TrimSuffix(path, ".pub")+".pub")))
		if i < 0 {
			return fmt.Errorf("%s: %w", path, err)
		}
		signer = held[i]
	}
	r.add(signer, path, path+"-cert.pub")
	return nil
}

// readPublicKey returns nil if the file has none.
func readPublicKey(path string) gossh.PublicKey {
	text, _ := os.ReadFile(filepath.Clean(path))
	key, _, _, _, _ := gossh.ParseAuthorizedKey(text)
	return key
}

func signsFor(key gossh.PublicKey) func(gossh.Signer) bool {
	return func(signer gossh.Signer) bool {
		return key != nil && sameKey(signer.PublicKey(), key)
	}
}

func sameKey(a, b gossh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// refused explains a login that failed.
func (r *keyring) refused() error {
	advice := "Set private_key in the provider's ssh, or add a key to the agent"
	if len(r.signers) == 0 {
		return fmt.Errorf("%w: %s. %s", ErrRefused, strings.Join(append([]string{"there is no key to offer"}, r.notes...), "; "), advice)
	}
	return fmt.Errorf("%w: offered %s. Check the user and its authorized_keys. %s", ErrRefused, strings.Join(r.notes, "; "), advice)
}
