package key

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// web has the secrets of the pages. Neither reveals the other, or the key.
type web struct {
	signer []byte // of tickets
	// host is the only name under which the cookie is set. A browser sends a cookie
	// to every port of its host, so the name is a secret too: a page on an agent's
	// test server could otherwise send the browser to its own port under that name.
	host string
}

// deriveWeb must not use the purposes "token", "cookie" or "host": what earlier
// builds derived from those is in people's logs, or can be had with what is.
func deriveWeb(private []byte) web {
	return web{signer: []byte(sign(private, "tickets")), host: "baton-" + sign(private, "host name")[:20] + ".localhost"}
}

func sign(secret []byte, text string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// ticket returns a text that is good for one purpose, until a time. Any process with
// the key can make or check one, so none has to be stored.
func (w web) ticket(purpose string, until time.Time) string {
	expiry := strconv.FormatInt(until.Unix(), 10)
	return expiry + "_" + sign(w.signer, purpose+"\n"+expiry)
}

func (w web) honours(ticket, purpose string) bool {
	expiry, _, _ := strings.Cut(ticket, "_")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	until := time.Unix(seconds, 0)
	return err == nil && time.Now().Before(until) && same(ticket, w.ticket(purpose, until))
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
