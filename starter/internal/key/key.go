// Package key is the secret that closes a home's engine. Agents share the
// loopback network, and one that could call Temporal would go round every bound.
//
// The key is one file: a self-signed certificate and its private key. Both ends
// of every gRPC connection show it, and the secrets of the web pages are derived
// from it. It encrypts nothing that is stored, so a new one loses nothing.
package key

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

const loopback = "127.0.0.1"

// Key admits its holder to one engine.
type Key struct {
	pair  tls.Certificate
	roots *x509.CertPool
	web   web
}

// Load reads a key. Its error says what is wrong with the file, which includes
// that other users may open it.
func Load(path string) (*Key, error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case stat.Mode().Perm()&0o077 != 0:
		return nil, fmt.Errorf("%s is open to other users (mode %04o, not 0600)", path, stat.Mode().Perm())
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	k := &Key{roots: x509.NewCertPool()}
	if k.pair, err = tls.X509KeyPair(data, data); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	k.roots.AddCert(k.pair.Leaf)
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		if _, err := k.pair.Leaf.Verify(x509.VerifyOptions{Roots: k.roots, DNSName: loopback, KeyUsages: []x509.ExtKeyUsage{usage}}); err != nil {
			return nil, fmt.Errorf("%s is not valid: %w", path, err)
		}
	}
	private, err := x509.MarshalPKCS8PrivateKey(k.pair.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid: %w", path, err)
	}
	k.web = deriveWeb(private)
	return k, nil
}

// Create puts a new key at path, whole or not at all, in place of any other.
func Create(path string) (*Key, error) {
	// The key is valid for all time, so no clock can lock its owner out.
	data, err := generate(time.Unix(0, 0), time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC))
	if err != nil {
		return nil, err
	}
	// renameio.WriteFile would keep a bad file's mode, and write by way of TMPDIR.
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Cleanup() }()
	if _, err := f.Write(data); err != nil {
		return nil, err
	}
	if err := f.CloseAtomicallyReplace(); err != nil {
		return nil, err
	}
	return Load(path)
}

func generate(from, until time.Time) ([]byte, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Baton engine"},
		NotBefore:   from,
		NotAfter:    until,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	secret, keyErr := x509.MarshalPKCS8PrivateKey(private)
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}),
	), errors.Join(certErr, keyErr)
}

// TLS returns the settings for either end of a connection: show this key, and
// accept no other.
func (k *Key) TLS() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{k.pair},
		ServerName:   loopback,
		RootCAs:      k.roots,
		ClientCAs:    k.roots,
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}
}

// Fingerprint tells one key from another. It is no secret.
func (k *Key) Fingerprint() string {
	sum := sha256.Sum256(k.pair.Leaf.Raw)
	return hex.EncodeToString(sum[:8])
}
