package ssh

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
	"github.com/skeema/knownhosts"
	gossh "golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// HostKeyError is a host that did not prove who it is. Nothing was sent to it.
type HostKeyError struct {
	// Host is spelled as in known_hosts.
	Host    string
	Key     gossh.PublicKey
	Problem string
}

func (e *HostKeyError) Error() string {
	return fmt.Sprintf("the host key of %s (%s %s) %s", e.Host, e.Key.Type(), gossh.FingerprintSHA256(e.Key), e.Problem)
}

// knownHostsLock keeps parallel logins from recording a host twice, or reading half a line.
var knownHostsLock sync.Mutex

func (h hop) readKnownHosts() (*knownhosts.HostKeyDB, error) {
	present := slices.DeleteFunc(slices.Clone(h.knownHosts), func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist)
	})
	return knownhosts.NewDB(present...)
}

// hostKeyAlgorithms puts those of the known keys first, or a host with several
// keys would show another. The rest follow, so that a change of type shows as a change.
func (h hop) hostKeyAlgorithms() ([]string, error) {
	knownHostsLock.Lock()
	defer knownHostsLock.Unlock()
	db, err := h.readKnownHosts()
	if err != nil {
		return nil, err
	}
	return slices.Concat(h.pinnedAlgorithms(), db.HostKeyAlgorithms(h.hostKeyName), db.HostKeyAlgorithms(h.portlessHostKeyName()), []string{
		gossh.KeyAlgoED25519, gossh.KeyAlgoECDSA256, gossh.KeyAlgoECDSA384, gossh.KeyAlgoECDSA521, gossh.KeyAlgoRSASHA512, gossh.KeyAlgoRSASHA256,
	}), nil
}

// portlessHostKeyName is where OpenSSH looks next for a host on another port.
func (h hop) portlessHostKeyName() string {
	host, _, _ := net.SplitHostPort(h.hostKeyName)
	return net.JoinHostPort(host, "22")
}

func (h hop) checkHostKey(_ string, _ net.Addr, key gossh.PublicKey) error {
	if h.learned != nil {
		*h.learned = key
		return nil
	}
	if h.pinned == keyText(key) {
		return nil
	}
	knownHostsLock.Lock()
	defer knownHostsLock.Unlock()
	db, err := h.readKnownHosts()
	if err != nil {
		return err
	}
	check := func(name string) error { return db.HostKeyCallback()(name, &net.TCPAddr{}, key) }
	err = check(h.hostKeyName)
	note := ""
	if certificate, isCertified := key.(*gossh.Certificate); err != nil && isCertified && !isRevoked(db, certificate) {
		// As OpenSSH does, judge the plain key of a certificate that has expired, or is for another name.
		key, note = certificate.Key, ". Its certificate was not accepted: "+err.Error()
		if err = check(h.hostKeyName); h.pinned == keyText(key) {
			return nil
		}
	}
	if err == nil {
		return nil
	}

	name := knownhosts.Normalize(h.hostKeyName)
	refusal := &HostKeyError{Host: name, Key: key}
	var mismatch *xknownhosts.KeyError
	if !errors.As(err, &mismatch) {
		refusal.Problem = "is refused: " + err.Error()
		return refusal
	}
	// A CA for all hosts does not make this one known.
	recorded := slices.DeleteFunc(mismatch.Want, func(want xknownhosts.KnownKey) bool {
		return slices.ContainsFunc(db.HostKeys(h.hostKeyName), func(known knownhosts.PublicKey) bool { return known.Cert && sameKey(known, want.Key) })
	})
	switch {
	case len(recorded) > 0:
		old := recorded[0]
		refusal.Problem = fmt.Sprintf("has changed: line %d of %s has %s. Someone may be posing as the host. If the host was reinstalled, run: %s",
			old.Line, old.Filename, gossh.FingerprintSHA256(old.Key), shellescape.QuoteCommand([]string{"ssh-keygen", "-R", name, "-f", old.Filename}))
	case check(h.portlessHostKeyName()) == nil:
		return nil
	case h.pinned != "":
		refusal.Problem = fmt.Sprintf("has changed since the machine was installed. Someone may be posing as the host. "+
			"If you have checked that the key is the host's own, add the key to %s", h.knownHosts[0])
	case h.acceptNew:
		err = appendLine(h.knownHosts[0], xknownhosts.Line([]string{name}, key))
		if err == nil {
			return nil
		}
		refusal.Problem = "cannot be recorded: " + err.Error()
	default:
		refusal.Problem = fmt.Sprintf(`is not known. If that fingerprint is the host's, add its key to %s, or set host_key_policy = "accept-new" in the provider's ssh`,
			h.knownHosts[0])
	}
	refusal.Problem += note
	return refusal
}

func isRevoked(db *knownhosts.HostKeyDB, certificate *gossh.Certificate) bool {
	return slices.ContainsFunc([]gossh.PublicKey{certificate.Key, certificate.SignatureKey}, func(key gossh.PublicKey) bool {
		return errors.As(db.HostKeyCallback()("any:22", &net.TCPAddr{}, key), new(*xknownhosts.RevokedError))
	})
}

func appendLine(path, line string) error {
	path = filepath.Clean(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if text, _ := os.ReadFile(path); len(text) > 0 && !strings.HasSuffix(string(text), "\n") {
		line = "\n" + line
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}
