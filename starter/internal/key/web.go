package key

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// linkLife is how long a [Door.Link] works.
const linkLife = 10 * time.Minute

const (
	tokenParam = "token"
	cookieName = "baton"
	cookieLife = 30 * 24 * time.Hour
)

// A Door is the way into one server's pages. Its links open no other, but a browser
// that has followed one is signed in at every door of the key.
type Door struct {
	web
	purpose string
	command string // that prints a link
}

// WebUI returns the door of the engine's Web UI.
func (k *Key) WebUI() Door { return Door{k.web, "web ui", "baton ui --open"} }

// NewDashboard returns a door that no earlier link opens.
func (k *Key) NewDashboard() Door { return Door{k.web, rand.Text(), "baton dashboard --open"} }

// Link returns a URL that opens a page behind [Door.Guard] for [linkLife]. The page's
// own URL has no query. A link admits whoever reads it in time, so it is made only
// for a person who asks for one.
func (d Door) Link(page string) string {
	return page + "?" + tokenParam + "=" + d.ticket(d.purpose, time.Now().Add(linkLife))
}

// Guard admits to next only those who have a [Door.Link], and the browsers that
// have opened one.
//
// The server must hold its port on both 127.0.0.1 and ::1. A browser tries either
// for a name under .localhost, and would hand the cookie to whoever had the other.
func (d Door) Guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Agents write links into these pages, and a Referer would tell them the host.
		w.Header().Set("Referrer-Policy", "same-origin")
		host := (&url.URL{Host: r.Host}).Hostname()
		ours := same(host, d.host)
		linked := d.honours(r.URL.Query().Get(tokenParam), d.purpose)
		browsing := r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
		switch {
		case !ours && !slices.Contains([]string{loopback, "localhost", "::1"}, host):
			// A web page that points its own name at loopback, or a tab from before a new key.
			http.Error(w, d.refusal(), http.StatusForbidden)
		case linked && browsing && !ours:
			writeSignIn(w, http.StatusOK, signInPage{Host: d.host, Text: "Signing you in. This needs JavaScript."})
		case linked && browsing:
			d.signIn(w, r)
		case linked: // a script, which needs no cookie and may not resolve our name
			next.ServeHTTP(w, withoutToken(r))
		case ours && slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return d.honours(c.Value, cookieName) }):
			next.ServeHTTP(w, r)
		case browsing:
			writeSignIn(w, http.StatusUnauthorized, signInPage{Text: d.refusal()})
		default:
			http.Error(w, d.refusal(), http.StatusUnauthorized)
		}
	})
}

func (d Door) refusal() string {
	return "This page needs the engine's key. Run `" + d.command + "`, which signs your browser in for 30 days, and then follow your link again."
}

// signIn swaps the token for the cookie, so that it does not stay in the address bar.
func (d Door) signIn(w http.ResponseWriter, r *http.Request) {
	// Strict would withhold the cookie from a link that is followed from another page.
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: d.ticket(cookieName, time.Now().Add(cookieLife)), Path: "/",
		MaxAge: int(cookieLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
	to := *withoutToken(r).URL
	to.Scheme, to.Host = "http", d.host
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

// A signInPage is the page that a browser gets at a server's plain address. It sends the
// browser on to the secret host if it is told that, or was told before. So an address
// with no secret in it works in a browser that has signed in. Unlike a cookie, what
// localStorage holds is shown to no other port.
type signInPage struct{ Host, Text string }

const signInScript = `let host = document.body.dataset.host;
try { host ? localStorage.setItem("baton-host", host) : host = localStorage.getItem("baton-host") } catch {}
if (host) { const to = new URL(location); to.hostname = host; location.replace(to) }`

var signInTemplate = template.Must(template.New("").Parse(
	`<!doctype html><title>Baton</title><body data-host="{{.Host}}"><p>{{.Text}}</p><script>` + signInScript + `</script>`))

func writeSignIn(w http.ResponseWriter, status int, p signInPage) {
	sum := sha256.Sum256([]byte(signInScript))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; script-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = signInTemplate.Execute(w, p) // It fails only if the browser has gone.
}
