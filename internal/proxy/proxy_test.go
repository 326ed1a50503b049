package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/baton/baton/policy/hosts"
)

// inside stands in for a sandbox's network, with a free port for each that is asked for.
type inside map[netip.AddrPort]string

func (in inside) Listen(at netip.AddrPort) (net.Listener, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		in[at] = l.Addr().String()
	}
	return l, err
}

func (in inside) ListenPacket(at netip.AddrPort) (net.PacketConn, error) {
	c, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err == nil {
		in[at] = c.LocalAddr().String()
	}
	return c, err
}

func resolverAt(server string) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return net.Dial("udp", server) }}
}

// allLocal resolves every name to this machine, where the tests' servers are.
func allLocal(t *testing.T) *net.Resolver {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			m.Response, m.Authoritative, m.Additionals = true, true, nil
			if q := m.Questions[0]; q.Type == dnsmessage.TypeA && !strings.HasPrefix(q.Name.String(), "unresolved.") {
				m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
			}
			_, _ = conn.WriteTo(lo.Must(m.Pack()), from)
		}
	}()
	return resolverAt(conn.LocalAddr().String())
}

func rules(entries ...string) hosts.List {
	return lo.Map(entries, func(entry string, _ int) hosts.Rule { return lo.Must(hosts.Parse(entry)) })
}

func serve(t *testing.T, c Config) (inside, *Refusals) {
	t.Helper()
	in := inside{}
	c.resolver, c.Refusals = allLocal(t), &Refusals{}
	require.NoError(t, c.Serve(t.Context(), in))
	return in, c.Refusals
}

// server returns the port of a server that echoes what it was asked for, and how often it was.
func server(t *testing.T) (port string, asked *atomic.Int32) {
	t.Helper()
	asked = &atomic.Int32{}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		_, _ = io.WriteString(w, r.RequestURI+r.Header.Get("X-Forwarded-For")+r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(s.Close)
	return lo.Must(url.Parse(s.URL)).Port(), asked
}

// ask sends raw requests, and returns all that came back.
func (in inside) ask(t *testing.T, requests string) string {
	t.Helper()
	conn, err := net.Dial("tcp", in[address])
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, requests)
	require.NoError(t, err)
	var all strings.Builder
	for reader := bufio.NewReader(conn); ; {
		method, _, _ := strings.Cut(requests, " ")
		response, err := http.ReadResponse(reader, &http.Request{Method: method})
		require.NoError(t, err)
		all.WriteString(response.Status + "\n")
		if method == http.MethodConnect && response.StatusCode == http.StatusOK {
			requests = "GET "
			continue
		}
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return all.String() + string(body)
	}
}

func plain(host string) string {
	return "GET http://" + host + "/a?b;c HTTP/1.1\r\nHost: " + host + "\r\n\r\n"
}

// tunnelled does not wait for the tunnel before it uses it.
func tunnelled(host string) string {
	return "CONNECT " + host + " HTTP/1.1\r\nHost: " + host + "\r\n\r\nGET /a?b;c HTTP/1.1\r\nHost: x\r\n\r\n"
}

func TestOnlyAllowedHostsAreDialled(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]func(string) string{"plain": plain, "tunnelled": tunnelled} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port, asked := server(t)
			in, refusals := serve(t, Config{
				Allow: rules("docs.test:"+port, "whole.test", "*.wild.test"),
				Known: hosts.List{{Host: "hearsay.test", Hearsay: true}},
				More:  func() hosts.List { return rules("registry.test:" + port) },
			})

			for _, host := range []string{"docs.test", "DOCS.test.", "registry.test"} {
				assert.True(t, strings.HasSuffix(in.ask(t, request(host+":"+port)), "200 OK\n/a?b;c"), host)
			}
			assert.Empty(t, refusals.Told())

			for host, why := range map[string]string{
				"other.test": "other.test:" + port + ";", "127.0.0.1": "localhost:" + port + ";",
				"whole.test": "whole.test:" + port + ", whose address 127.0.0.1 is not public", "a.wild.test": "a.wild.test", "hearsay.test": "hearsay.test",
			} {
				answer := in.ask(t, request(host+":"+port))
				assert.True(t, strings.HasPrefix(answer, "403 the sandbox refused "+why), answer)
				assert.Contains(t, answer, `network: {allow: ["`+hosts.Canonical(host)+":"+port+`"]}`)
			}
			assert.Len(t, refusals.Told(), 5)
			assert.EqualValues(t, 3, asked.Load())
		})
	}
}

func TestRefusalsAreBoundedAndStayText(t *testing.T) {
	t.Parallel()
	in, refusals := serve(t, Config{})
	for i := range 3 * maxRefusals {
		in.ask(t, plain(fmt.Sprintf("host%d.test", i/2)))
	}
	assert.Contains(t, in.ask(t, plain("a\"$(b).test")), "400")
	assert.Contains(t, in.ask(t, "GET / HTTP/1.1\r\nHost: x\r\n\r\n"), "400")

	told := refusals.Told()
	require.Len(t, told, maxRefusals+1)
	assert.Equal(t, "the sandbox refused host0.test; to allow it, add `network: {allow: [\"host0.test\"]}` to .baton/config.yaml", told[0])
	assert.Contains(t, told[maxRefusals], "more hosts")
}

func TestTheUsersOwnProxyIsHonoured(t *testing.T) {
	t.Parallel()
	port, _ := server(t)
	seen := make(chan string, 10)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		if r.Method == http.MethodConnect {
			conn, _ := lo.Must2(http.NewResponseController(w).Hijack())
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			join(t.Context(), conn, lo.Must(net.Dial("tcp", "127.0.0.1:"+port)))
		}
	}))
	t.Cleanup(upstream.Close)
	via := strings.Replace(upstream.URL, "//", "//me:secret@", 1)
	environ := []string{"HTTP_PROXY=" + via, "https_proxy=" + via, "NO_PROXY=direct.test", "PATH=/bin"}
	in, _ := serve(t, Config{Allow: rules("unresolved.test", "direct.test:"+port, "*.wild.test"), Environ: environ})

	assert.Contains(t, in.ask(t, tunnelled("unresolved.test:443")), "200 OK\n/a?b;c")
	assert.Equal(t, "CONNECT unresolved.test:443 Basic bWU6c2VjcmV0", <-seen)
	assert.Contains(t, in.ask(t, plain("unresolved.test")), "200 OK")
	assert.Equal(t, "GET unresolved.test Basic bWU6c2VjcmV0", <-seen)
	assert.Contains(t, in.ask(t, plain("direct.test:"+port)), "200 OK\n/a?b;c")
	for _, request := range []string{plain("other.test"), tunnelled("other.test:443"), plain("a.wild.test"), tunnelled("a.wild.test:443")} {
		assert.Contains(t, in.ask(t, request), "403 the sandbox refused")
	}
	assert.Empty(t, seen)
	assert.NotContains(t, strings.Join(Environ(environ), " "), "secret")
	assert.Contains(t, Environ(environ), "PATH=/bin")
}

func TestOnlyAllowedNamesResolve(t *testing.T) {
	t.Parallel()
	in, refusals := serve(t, Config{Allow: rules("db.test:5432", "*.wild.test")})
	resolver := resolverAt(in[netip.MustParseAddrPort("127.0.0.1:53")])

	db, err := resolver.LookupNetIP(t.Context(), "ip", "db.test.")
	require.NoError(t, err)
	assert.Contains(t, in, netip.AddrPortFrom(db[0].Unmap(), 5432))
	wild, err := resolver.LookupNetIP(t.Context(), "ip", "a.wild.test.")
	require.NoError(t, err)
	assert.NotEqual(t, db, wild)

	for _, name := range []string{"other.test.", "nothing.invalid.", "wpad."} {
		_, err = resolver.LookupNetIP(t.Context(), "ip", name)
		assert.Error(t, err)
	}
	require.Len(t, refusals.Told(), 1)
	assert.Contains(t, refusals.Told()[0], `["other.test"]`)
}

func TestAMirrorsPortIsLeftToTheProgram(t *testing.T) {
	t.Parallel()
	in, _ := serve(t, Config{
		Allow: rules("localhost:5432", "localhost:80"),
		Known: append(rules("mirror.test:8080", "localhost:4873"), hosts.Rule{Host: hosts.Local, Port: 6379, Hearsay: true}),
	})
	assert.ElementsMatch(t,
		[]string{"127.0.0.1:61128", "127.0.0.1:53", "0.0.0.0:22", "0.0.0.0:80", "0.0.0.0:443", "[::1]:80", "127.0.0.1:5432", "[::1]:5432", "127.0.0.1:4873", "[::1]:4873"},
		lo.Map(lo.Keys(in), func(at netip.AddrPort, _ int) string { return at.String() }))
}
