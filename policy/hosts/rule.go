// Package hosts decides which hosts and addresses a confined program may reach.
// It looks nothing up and dials nothing.
package hosts

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Local is the one name that [Canonical] gives the machine's loopback.
const Local = "localhost"

// A Rule allows a host.
type Rule struct {
	// Host is a name, an address, "*." and a domain, or "*".
	Host string `json:"host"`
	// Port is 0 for any.
	Port uint16 `json:"port,omitempty"`
	// Hearsay is set if someone other than the user has named the host.
	Hearsay bool `json:"hearsay,omitempty"`
}

var hostName = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_][a-z0-9_-]{0,62}$`)

// Canonical returns the one spelling of a name or an address, or "" if it is neither.
func Canonical(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		switch addr = addr.Unmap(); {
		case addr.Zone() != "":
			return ""
		case addr.IsUnspecified(), addr == netip.IPv6Loopback(), addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}):
			return Local
		}
		return addr.String()
	}
	const longest = 253
	switch host = strings.ToLower(strings.TrimSuffix(host, ".")); {
	case len(host) > longest || !hostName.MatchString(host):
		return ""
	case strings.HasSuffix(host, "."+Local):
		return Local
	}
	return host
}

// Parse reads an entry of network.allow. A service on the loopback needs its port, which is to be forwarded.
func Parse(text string) (r Rule, ok bool) {
	u := url.URL{Host: text}
	host, port := u.Hostname(), u.Port()
	if _, err := netip.ParseAddr(text); err == nil { // An IPv6 address may end like a port.
		host, port = text, ""
	}
	if port != "" {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return r, false
		}
		r.Port = uint16(n)
	}
	domain, wild := strings.CutPrefix(host, "*.")
	_, notAddress := netip.ParseAddr(domain)
	switch r.Host = Canonical(domain); {
	case host == "*":
		r.Host = host
	case r.Host == "", wild && (notAddress == nil || r.Host == Local):
		return r, false
	case wild:
		r.Host = "*." + r.Host
	}
	return r, r.Port != 0 || !r.Loopback()
}

// OfURL returns the rule for the server that a URL names. With a scheme other than
// HTTP's it allows every port, since a forge also serves over HTTPS what it does over SSH.
func OfURL(raw string) (r Rule, ok bool) {
	u, err := url.Parse(raw)
	if err != nil {
		return r, false
	}
	port, _ := strconv.ParseUint(u.Port(), 10, 16)
	r = Rule{Host: Canonical(u.Hostname()), Port: uint16(port)}
	switch {
	case r.Port != 0 && (r.Loopback() || strings.Contains(u.Scheme, "http")):
	case strings.HasSuffix(u.Scheme, "https"):
		r.Port = 443
	case strings.HasSuffix(u.Scheme, "http"):
		r.Port = 80
	default:
		r.Port = 0
	}
	return r, r.Host != "" && (r.Port != 0 || !r.Loopback())
}

// Loopback reports whether the rule is for a service on the machine's own loopback.
func (r Rule) Loopback() bool {
	addr, err := netip.ParseAddr(r.Host)
	return r.Host == Local || err == nil && addr.IsLoopback()
}

// Wild reports whether the rule is for more than one host.
func (r Rule) Wild() bool { return strings.HasPrefix(r.Host, "*") }

// String returns the rule as network.allow has it.
func (r Rule) String() string {
	switch {
	case r.Port == 0:
		return r.Host
	case strings.Contains(r.Host, ":"):
		return fmt.Sprintf("[%s]:%d", r.Host, r.Port)
	}
	return fmt.Sprintf("%s:%d", r.Host, r.Port)
}
