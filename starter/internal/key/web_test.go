package key

import (
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ask sends a request through k's guard to a page that echoes its URI. Each header is "Name: value".
func ask(k *Key, method, url string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, url, nil)
	r.URL.Scheme, r.URL.Host, r.RequestURI = "", "", r.URL.RequestURI()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	w := httptest.NewRecorder()
	k.WebUI().Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })).ServeHTTP(w, r)
	return w
}

const browser = "Accept: text/html,*/*"

func TestALinkSignsABrowserIn(t *testing.T) {
	t.Parallel()
	k, _ := newKey(t)
	for _, path := range []string{"/", "/workflows/a%2Fb%20c%3F", "//elsewhere.invalid/"} {
		page := "http://" + k.web.host + ":9000" + path

		first := ask(k, "GET", k.WebUI().Link("http://127.0.0.1:9000"+path), browser)
		assert.Empty(t, first.Header().Values("Set-Cookie"), "every port of 127.0.0.1 would get it")
		require.Contains(t, first.Body.String(), `data-host="`+k.web.host+`"`)
		require.Contains(t, first.Body.String(), signInScript, "a changed script is not the one that the policy allows")
		second := ask(k, "GET", k.WebUI().Link(page)+"&tab=2", browser)
		require.Equal(t, page+"?tab=2", second.Header().Get("Location"))

		cookie, err := http.ParseSetCookie(second.Header().Get("Set-Cookie"))
		require.NoError(t, err)
		assert.True(t, cookie.HttpOnly)
		assert.Empty(t, cookie.Domain)
		third := ask(k, "GET", page, browser, "Cookie: "+cookie.Name+"="+cookie.Value)
		assert.Equal(t, path, third.Body.String())
		assert.Equal(t, "same-origin", third.Header().Get("Referrer-Policy"))
	}
}

func TestWhomTheGuardAdmits(t *testing.T) {
	t.Parallel()
	k, _ := newKey(t)
	other, _ := newKey(t)
	const plain = "http://127.0.0.1:9000/api"
	origin := "http://" + k.web.host + ":9000"
	soon, past := time.Now().Add(time.Hour), time.Now().Add(-time.Second)
	value, expired := k.web.ticket(cookieName, soon), k.web.ticket(k.WebUI().purpose, past)
	_, signature, _ := strings.Cut(expired, "_")
	private, err := x509.MarshalPKCS8PrivateKey(k.pair.PrivateKey)
	require.NoError(t, err)
	named, cookie := origin+"/api", "Cookie: baton="+value
	for name, c := range map[string]struct {
		method, url string
		headers     []string
		want        int
	}{
		"a script with the token":     {"POST", k.WebUI().Link(plain), nil, 200},
		"the page itself":             {"POST", named, []string{cookie, "Origin: " + origin}, 200},
		"beside a cookie of its name": {"GET", named, []string{"Cookie: baton=x; baton=" + value}, 200},
		"nothing":                     {"GET", plain, []string{browser}, 401},
		"an expired token":            {"GET", plain + "?token=" + expired, []string{browser}, 401},
		"one with a later date":       {"GET", fmt.Sprintf("%s?token=%d_%s", plain, soon.Unix(), signature), nil, 401},
		"an expired cookie":           {"GET", named, []string{"Cookie: baton=" + k.web.ticket(cookieName, past)}, 401},
		"a dashboard's token":         {"GET", k.NewDashboard().Link(plain), nil, 401},
		"an earlier build's token":    {"GET", plain + "?token=" + sign(private, "token"), nil, 401},
		"an earlier build's cookie":   {"GET", named, []string{"Cookie: baton=" + sign(private, "cookie")}, 401},
		"an empty token":              {"GET", plain + "?token=", []string{"Cookie: baton="}, 401},
		"the name alone":              {"GET", named, []string{browser}, 401},
		"another key's token":         {"GET", other.WebUI().Link(plain), []string{browser}, 401},
		"another key's cookie":        {"GET", named, []string{"Cookie: baton=" + other.web.ticket(cookieName, soon)}, 401},
		"the cookie at a shared name": {"GET", plain, []string{cookie}, 401},
		"the cookie as a token":       {"GET", plain + "?token=" + value, nil, 401},
		"a name pointed at loopback":  {"GET", k.WebUI().Link("http://elsewhere.invalid:9000/"), []string{browser, cookie}, 403},
		"a page on another port":      {"POST", named, []string{cookie, "Origin: http://" + k.web.host + ":3000"}, 403},
		"a page of the same site":     {"POST", named, []string{cookie, "Sec-Fetch-Site: same-site"}, 403},
	} {
		w := ask(k, c.method, c.url, c.headers...)
		assert.Equal(t, c.want, w.Code, name)
		assert.Equal(t, c.want == 200, w.Body.String() == "/api", name)
		for _, secret := range []string{value, k.web.host} {
			assert.NotContains(t, fmt.Sprint(w.Header(), w.Body), secret, name)
		}
	}
}
