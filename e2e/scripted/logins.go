package scripted

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/samber/lo"
)

// Logins stands in for the services that renew a subscription's login, whose hosts no setting
// moves. It is a proxy that answers for them itself, and dials only the scripted model.
type Logins struct {
	// Env sends a CLI there, and has it trust the certificate in the directory Dir.
	Env []string
	Dir string

	mu                sync.Mutex
	renewals, replays int
}

// renewalTime is long enough for CLIs that start together to meet.
const renewalTime = 3 * time.Second

// NewLogins starts a service that lasts until the test ends. Each of its refresh tokens works once.
func NewLogins(t testing.TB, model *Server) *Logins {
	t.Helper()
	l := &Logins{Dir: t.TempDir()}
	toModel := httputil.NewSingleHostReverseProxy(lo.Must(url.Parse(model.URL)))
	mux := http.NewServeMux()
	mux.HandleFunc("POST platform.claude.com/v1/oauth/token", l.renew)
	mux.HandleFunc("POST auth.openai.com/oauth/token", l.renew)
	mux.Handle("api.anthropic.com/v1/messages", toModel)
	mux.HandleFunc("chatgpt.com/backend-api/codex/responses", func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/v1/responses"
		if r.Header.Get("Content-Encoding") == "zstd" {
			plain := lo.Must(zstd.NewReader(r.Body))
			defer plain.Close()
			r.Body, r.ContentLength = io.NopCloser(plain), -1
		}
		toModel.ServeHTTP(w, r)
	})
	mux.HandleFunc("chatgpt.com/backend-api/wham/accounts/check", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"accounts": [{"id": "dummy", "workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}]}`)
	})
	hosts := httptest.NewUnstartedServer(mux)
	authority := filepath.Join(l.Dir, "authority.pem")
	hosts.TLS = &tls.Config{Certificates: []tls.Certificate{certify(authority, "platform.claude.com", "api.anthropic.com", "auth.openai.com", "chatgpt.com")}}
	hosts.Listener, hosts.Config.ErrorLog = tunnels{hosts.Listener}, log.New(io.Discard, "", 0)
	hosts.StartTLS()
	t.Cleanup(hosts.Close)
	l.Env = []string{
		"HTTPS_PROXY=http://" + hosts.Listener.Addr().String(), "NODE_EXTRA_CA_CERTS=" + authority, "SSL_CERT_FILE=" + authority,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	return l
}

// Saved returns the file that `claude` or `codex` saves, for a login that has this long left.
func (l *Logins) Saved(cli string, left time.Duration) string {
	if cli == "claude" {
		return fmt.Sprintf(`{"claudeAiOauth": {"accessToken": %q, "refreshToken": %q, "expiresAt": %d, "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}}`,
			accessToken(left), refreshToken(0), time.Now().Add(left).UnixMilli())
	}
	return fmt.Sprintf(`{"auth_mode": "chatgpt", "tokens": {"id_token": %[1]q, "access_token": %[1]q, "refresh_token": %q, "account_id": "dummy"}, "last_refresh": %q}`,
		accessToken(left), refreshToken(0), time.Now().UTC().Format(time.RFC3339))
}

// Seen returns how many renewals there were, how many tries with a used token, and the token that works now.
func (l *Logins) Seen() (renewals, replays int, token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.renewals, l.replays, refreshToken(l.renewals)
}

func (l *Logins) renew(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Token string `json:"refresh_token"`
	}
	_ = json.NewDecoder(r.Body).Decode(&asked) // It is then no token that works.
	l.mu.Lock()
	works, next := asked.Token == refreshToken(l.renewals), refreshToken(l.renewals+1)
	*lo.Ternary(works, &l.renewals, &l.replays)++
	l.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if !works {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant", "code": "refresh_token_reused"}`)
		return
	}
	time.Sleep(renewalTime)
	const life = 8 * time.Hour
	fmt.Fprintf(w, `{"access_token": %[1]q, "id_token": %[1]q, "refresh_token": %q, "expires_in": %.0f, "scope": "user:inference user:profile"}`,
		accessToken(life), next, life.Seconds())
}

func refreshToken(n int) string { return fmt.Sprint("dummy-refresh-", n) }

// accessToken is an unsigned JWT, from which Codex reads its expiry and its account.
func accessToken(life time.Duration) string {
	claims := fmt.Appendf(nil, `{"exp": %d, "email": "a@example.com", "https://api.openai.com/auth": {"chatgpt_account_id": "dummy", "chatgpt_user_id": "dummy", "chatgpt_plan_type": "plus"}}`,
		time.Now().Add(life).Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".ZHVtbXk"
}

// tunnels grants each connection's CONNECT, and serves what follows itself.
type tunnels struct{ net.Listener }

func (l tunnels) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = http.ReadRequest(bufio.NewReader(conn)) // The handshake fails after a bad one.
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_ = conn.SetDeadline(time.Time{})
	}
	return conn, err
}

// certify returns a certificate for the names, and writes that of its new authority to path.
func certify(path string, names ...string) tls.Certificate {
	key := lo.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := func(name string) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true}
	}
	authority, leaf := template("A test's authority"), template(names[0])
	authority.IsCA, authority.KeyUsage, leaf.DNSNames = true, x509.KeyUsageCertSign, names
	sign := func(c *x509.Certificate) []byte {
		return lo.Must(x509.CreateCertificate(rand.Reader, c, authority, key.Public(), key))
	}
	lo.Must0(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sign(authority)}), 0o600))
	return tls.Certificate{Certificate: [][]byte{sign(leaf)}, PrivateKey: key}
}
