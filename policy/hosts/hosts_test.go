package hosts

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Docs.Example.COM.": "docs.example.com", "*.acme.dev": "*.acme.dev", "*": "*", "*:443": "*:443", "db_1:5432": "db_1:5432",
		"127.0.0.1:5432": "localhost:5432", "[::1]:80": "localhost:80", "app.localhost:3000": "localhost:3000",
		"10.0.0.7": "10.0.0.7", "fd00::7": "fd00::7", "[fd00::7]": "fd00::7", "[fd00::7]:80": "[fd00::7]:80", "[::ffff:10.0.0.7]:80": "10.0.0.7:80",
	} {
		r, ok := Parse(text)
		require.True(t, ok, text)
		assert.Equal(t, want, r.String())
	}
	for _, text := range []string{
		"https://example.com", "10.0.0.0/8", "localhost", "127.0.0.2", "example.com:0", "example.com:65536", "example.com:http",
		"", "*example.com", "a.*.com", "*.10.0.0.1", "a b", "*.localhost:80", "fe80::1%eth0", strings.Repeat("a.", 130) + "com",
	} {
		_, ok := Parse(text)
		assert.False(t, ok, text)
	}
}

func TestOfURL(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"https://me:secret@Mirror.example/npm/": "mirror.example:443", "http://mirror.example": "mirror.example:80",
		"sparse+https://mirror.example:8443/": "mirror.example:8443", "http://127.0.0.1:4873": "localhost:4873",
		"ssh://git@forge.example:2222/a/b": "forge.example", "ssh://localhost:2222/a": "localhost:2222",
		"ssh://localhost/a": "", "file:///srv/a": "", "../sibling": "", "https://*.example/": "", "https://${HOST}/": "",
	} {
		r, ok := OfURL(raw)
		if assert.Equal(t, want != "", ok, raw); ok {
			assert.Equal(t, want, r.String())
		}
	}
}

func TestWhatARuleLetsANameLeadTo(t *testing.T) {
	t.Parallel()
	own := []netip.Addr{netip.MustParseAddr("192.168.1.5"), netip.MustParseAddr("203.0.113.5")}
	addresses := map[Reach][]string{
		Public:  {"203.0.113.9", "2001:db8::9", "::ffff:203.0.113.9", "64:ff9b::203.0.113.9"},
		Private: {"10.1.2.3", "172.16.0.1", "192.168.1.6", "100.64.0.1", "fd12::1", "::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::1", "::10.1.2.3"},
		Machine: {"127.0.0.1", "127.9.9.9", "::1", "::", "0.0.0.0", "0.1.2.3", "::ffff:127.0.0.1", "192.168.1.5", "203.0.113.5", "::ffff:203.0.113.5"},
		Link:    {"169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::169.254.169.254", "fe80::1%eth0", "fd00:ec2::254", "100.100.100.200", "224.0.0.1", "255.255.255.255"},
	}
	for want, list := range addresses {
		for _, text := range list {
			assert.Equal(t, want, Needed(netip.MustParseAddr(text), own), text)
		}
	}

	for _, c := range []struct {
		rule, host string
		port       uint16
		want       Reach
	}{
		{"*", "any.example", 22, Public},
		{"*", "10.1.2.3", 80, Public},
		{"*", Local, 80, Public},
		{"*", "", 80, Nothing},
		{"*.acme.dev", "a.b.acme.dev", 443, Public},
		{"*.acme.dev", "acme.dev", 443, Nothing},
		{"*.acme.dev", "notacme.dev", 443, Nothing},
		{"acme.dev", "acme.dev", 8443, Private},
		{"acme.dev", "www.acme.dev", 443, Nothing},
		{"acme.dev", "acme.dev.other.example", 443, Nothing},
		{"acme.dev:443", "acme.dev", 443, Machine},
		{"acme.dev:443", "acme.dev", 0, Machine},
		{"acme.dev:443", "acme.dev", 22, Nothing},
		{"127.0.0.1:5432", Local, 5432, Machine},
		{"127.0.0.1:5432", Local, 5433, Nothing},
		{"169.254.169.254", "169.254.169.254", 80, Link},
	} {
		r, ok := Parse(c.rule)
		require.True(t, ok)
		assert.Equal(t, c.want, List{r}.Reach(c.host, c.port), "%+v", c)
		r.Hearsay = true
		assert.Equal(t, min(c.want, Public), List{r}.Reach(c.host, c.port), "as hearsay: %+v", c)
	}
	assert.Equal(t, Nothing, List{}.Reach("acme.dev", 443))
}
