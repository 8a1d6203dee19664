package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"time"
)

// Authority is a private CA, with one certificate that serves loopback servers and their clients.
type Authority struct {
	// CA, Cert and Key are PEM text.
	CA, Cert, Key string

	pool *x509.CertPool
	pair tls.Certificate
}

// NewAuthority makes new keys.
func NewAuthority() (*Authority, error) {
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab CA"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab"}, NotBefore: root.NotBefore, NotAfter: root.NotAfter,
		BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	rootKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	// A failure here leaves an empty block, which X509KeyPair or the first handshake reports.
	rootDER, _ := x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey)
	leafDER, _ := x509.CreateCertificate(rand.Reader, leaf, root, leafKey.Public(), rootKey)
	keyDER, _ := x509.MarshalPKCS8PrivateKey(leafKey)

	a := &Authority{CA: encode("CERTIFICATE", rootDER), Cert: encode("CERTIFICATE", leafDER), Key: encode("PRIVATE KEY", keyDER), pool: x509.NewCertPool()}
	a.pool.AppendCertsFromPEM([]byte(a.CA))
	a.pair, err = tls.X509KeyPair([]byte(a.Cert), []byte(a.Key))
	return a, err
}

// Start starts a proxy with TLS, for clients that show a certificate of this CA.
func (a *Authority) Start(proxy *Proxy) {
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{a.pair}, ClientCAs: a.pool, ClientAuth: tls.RequireAndVerifyClientCert}
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0) // tests fail handshakes on purpose
	proxy.StartTLS()
}
