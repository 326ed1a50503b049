package key

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	tokenParam    = "token"
	cookieName    = "baton"
	cookieSeconds = 30 * 24 * 60 * 60
)

// web has the secrets of the pages. None reveals another, or the key.
type web struct {
	token  string // in the links that Baton prints
	cookie string // what a browser gets for the token
	// host is the only name under which the cookie is set. A browser sends a cookie
	// to every port of its host, so the name is a secret too: a page on an agent's
	// test server could otherwise send the browser to its own port under that name.
	host string
}

func deriveWeb(private []byte) web {
	derive := func(purpose string) string {
		mac := hmac.New(sha256.New, private)
		mac.Write([]byte(purpose))
		return hex.EncodeToString(mac.Sum(nil)[:16])
	}
	return web{token: derive("token"), cookie: derive("cookie"), host: "baton-" + derive("host")[:20] + ".localhost"}
}

// Link returns a URL that opens a page behind [Key.Guard]. The page's own URL
// has no query. A link admits whoever reads it, so it is for a person and never
// for a log, a history or an agent.
func (k *Key) Link(page string) string { return page + "?" + tokenParam + "=" + k.web.token }

// Guard admits to next only those who have a [Key.Link], and the browsers that
// have opened one. Every server behind the same key shares that one sign-in.
//
// The server must hold its port on both 127.0.0.1 and ::1. A browser tries either
// for a name under .localhost, and would hand the cookie to whoever had the other.
func (k *Key) Guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Agents write links into these pages, and a Referer would tell them the host.
		w.Header().Set("Referrer-Policy", "same-origin")
		host := (&url.URL{Host: r.Host}).Hostname()
		ours := same(host, k.web.host)
		linked := same(r.URL.Query().Get(tokenParam), k.web.token)
		switch {
		case !ours && !slices.Contains([]string{loopback, "localhost", "::1"}, host):
			// A web page that points its own name at loopback, or a tab from before a new key.
			refuse(w, http.StatusForbidden)
		case linked && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
			k.signIn(w, r, ours)
		case linked: // a script, which needs no cookie and may not resolve our name
			next.ServeHTTP(w, withoutToken(r))
		case ours && slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return same(c.Value, k.web.cookie) }):
			next.ServeHTTP(w, r)
		default:
			refuse(w, http.StatusUnauthorized)
		}
	})
}

// signIn takes a browser with a link to our host name, and there swaps the token
// for the cookie, so that the token does not stay in the address bar.
func (k *Key) signIn(w http.ResponseWriter, r *http.Request, arrived bool) {
	if arrived {
		// Strict would withhold the cookie from a link that is followed from another page.
		http.SetCookie(w, &http.Cookie{
			Name: cookieName, Value: k.web.cookie, Path: "/", MaxAge: cookieSeconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
		r = withoutToken(r)
	}
	to := *r.URL
	to.Scheme, to.Host = "http", k.web.host
	// The port is the browser's, which is not ours through a tunnel.
	if _, port, err := net.SplitHostPort(r.Host); err == nil {
		to.Host = net.JoinHostPort(to.Host, port)
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, to.String(), http.StatusSeeOther)
}

func withoutToken(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Del(tokenParam)
	r.URL.RawQuery = query.Encode()
	r.RequestURI = r.URL.RequestURI()
	return r
}

func refuse(w http.ResponseWriter, status int) {
	http.Error(w, "This page needs the engine's key. Run `baton dashboard`, or `baton status` for the Web UI, and open the link that it prints.", status)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
