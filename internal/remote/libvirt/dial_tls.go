package libvirt

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
)

func dialTLS(ctx context.Context, uri URI) (net.Conn, error) {
	config, err := uri.tlsConfig()
	if err != nil {
		return nil, err
	}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", uri.address())
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, fmt.Errorf("%w. Check cacert.pem, and that the URI has the name on the server's certificate", err)
	} else if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// The daemon sends one byte once it has accepted the client's certificate.
	verdict := make([]byte, 1)
	if _, err := io.ReadFull(conn, verdict); err != nil || verdict[0] != 1 {
		_ = conn.Close()
		return nil, errors.New("the daemon did not accept clientcert.pem: check that the daemon's CA signed the certificate, and that the daemon's tls_allowed_dn_list allows it")
	}
	return conn, nil
}

func (u URI) tlsConfig() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(u.pkiFile("clientcert.pem", "/etc/pki/libvirt"), u.pkiFile("clientkey.pem", "/etc/pki/libvirt/private"))
	if err != nil {
		return nil, fmt.Errorf("the client's certificate: %w. The URI's pkipath can name a directory with cacert.pem, clientcert.pem and clientkey.pem", err)
	}
	config := &tls.Config{
		Certificates:       []tls.Certificate{pair},
		RootCAs:            x509.NewCertPool(),
		InsecureSkipVerify: u.parameters.Has("no_verify"), //nolint:gosec // the URI asks for it
	}
	if config.InsecureSkipVerify {
		return config, nil
	}
	caFile := u.pkiFile("cacert.pem", "/etc/pki/CA")
	authorities, err := os.ReadFile(filepath.Clean(caFile))
	if err != nil {
		return nil, fmt.Errorf("the CA's certificate: %w", err)
	}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caFile)
	}
	return config, nil
}

// pkiFile looks where libvirt's own client does.
func (u URI) pkiFile(name, systemDir string) string {
	if u.parameters.Has("pkipath") {
		return filepath.Join(u.parameters.Get("pkipath"), name)
	}
	if home, err := os.UserHomeDir(); err == nil {
		own := filepath.Join(home, ".pki", "libvirt", name)
		if _, err := os.Stat(own); err == nil {
			return own
		}
	}
	return filepath.Join(systemDir, name)
}
