//go:build sandbox

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

// A hostPort is a server on the machine's loopback, which answers with its name.
type hostPort struct {
	port  string
	asked atomic.Int32
}

func newHostPort(t *testing.T, name string) *hostPort {
	t.Helper()
	s := &hostPort{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.asked.Add(1)
		_, _ = io.WriteString(w, name+"\n")
	}))
	t.Cleanup(server.Close)
	s.port = lo.Must(url.Parse(server.URL)).Port()
	return s
}

func TestSandboxClosesTheNetwork(t *testing.T) {
	t.Parallel()
	allowed, homes, mirror, remote, other := newHostPort(t, "allowed"), newHostPort(t, "home's"), newHostPort(t, "mirror"), newHostPort(t, "remote"), newHostPort(t, "other")
	w := newWorld(t)
	w.confine(fmt.Sprintf(`network: {allow: ["127.0.0.1:%s"]}`, homes.port))
	w.settings(fmt.Sprintf(`network: {allow: ["localhost:%s"]}`, allowed.port))
	w.write(w.dir+"/user/.npmrc", "registry=http://127.0.0.1:"+mirror.port+"/\n")
	w.git("remote", "add", "origin", "http://127.0.0.1:"+remote.port+"/a/b.git")

	t.Run("an agent", func(t *testing.T) {
		w := w.with(t)
		w.role("caller", fmt.Sprintf(`for port in %s %s %s %s %s; do curl -s "http://localhost:$port" || echo closed; done | keep answers
			curl -s --noproxy '' "http://127.0.0.1:%[5]s" | keep by-proxy
			curl -s http://docs.test/ | keep refusal
			curl -s --noproxy '*' http://unproxied.test/ || true
			keep prompt <"$BATON_SYSTEM_PROMPT_FILE"`, allowed.port, homes.port, mirror.port, remote.port, other.port))

		task := w.run("--role", "caller", "go").done()

		assert.Equal(t, []string{"allowed", "home's", "mirror", "remote", "closed"}, w.lines("answers"))
		assert.Contains(t, w.marked("by-proxy"), "the sandbox refused localhost:"+other.port)
		assert.Contains(t, w.marked("refusal"), `network: {allow: ["docs.test"]}`)
		assert.Contains(t, w.marked("prompt"), "network.allow")
		warnings := strings.Join(task.Warnings, "\n")
		for _, host := range []string{"docs.test", "unproxied.test", "localhost:" + other.port} {
			assert.Contains(t, warnings, `network: {allow: ["`+host+`"]}`)
		}
		assert.Contains(t, w.baton("logs", task.ID).stdout, "the sandbox refused docs.test")
	})
	t.Run("a check gains nothing by the agent's lock file", func(t *testing.T) {
		w := w.with(t)
		w.role("writer", fmt.Sprintf(`echo '"resolved": "http://127.0.0.1:%s/a.tgz"' >package-lock.json`, other.port),
			fmt.Sprintf(`verify: [curl, -fs, --noproxy, "", "http://127.0.0.1:%s"]`, other.port))

		task := w.run("--role", "writer", "go").task()

		assert.Equal(t, api.CodeVerifyFailed, task.Code)
		assert.Contains(t, task.Text, `network: {allow: ["localhost:`+other.port+`"]}`)
	})
	t.Run("checks that listen on one port at once", func(t *testing.T) {
		w := w.with(t)
		// Each keeps its server until all three have one. The port is taken on the machine too.
		w.write("check", fmt.Sprintf(`git daemon --export-all --listen=127.0.0.1 --port=%s --verbose 2>"$TMPDIR/log" &
			until grep -q Ready "$TMPDIR/log"; do kill -0 $! || exit 1; sleep 0.05; done
			echo >>'%[2]s/listening'
			until [ "$(wc -l <'%[2]s/listening')" -ge 3 ]; do sleep 0.05; done`, other.port, w.marks))
		w.commit("Add a check")
		w.role("lead", `for title in a b c; do create $title worker; done`, "team: [worker]")
		w.role("worker", `true`, "verify: [sh, check]")

		w.run("--role", "lead", "go").done()

		assert.Equal(t, "\n\n\n", w.read(w.marks+"/listening"))
	})
	assert.Zero(t, other.asked.Load())
}

// The names lead nowhere but to the user's own proxy, which answers for them.
func TestSandboxServesProgramsThatIgnoreTheProxy(t *testing.T) {
	t.Parallel()
	far := newHostPort(t, "site")
	upstream := httptest.NewServer(tunnelTo("127.0.0.1:" + far.port))
	t.Cleanup(upstream.Close)
	w := newWorld(t)
	w.confine("")
	w.setenv("HTTPS_PROXY=" + strings.Replace(upstream.URL, "//", "//me:secret@", 1))
	w.settings(`network: {allow: ["*.wild.test", "db.test:5432"]}`)
	w.role("caller", `for at in a.wild.test b.wild.test:443 db.test:5432 db.test; do curl -s --noproxy '*' "http://$at" || echo closed; done | keep answers
		env | keep env`)

	w.run("--role", "caller", "go").done()

	assert.Equal(t, []string{"site", "site", "site", "closed"}, w.lines("answers"))
	assert.NotContains(t, w.marked("env"), "secret")
}

func TestSandboxCanShareTheMachinesNetwork(t *testing.T) {
	t.Parallel()
	s := newHostPort(t, "shared")
	w := newWorld(t)
	w.confine("sandbox_network: host")
	w.role("caller", "curl -s http://127.0.0.1:"+s.port)

	assert.Equal(t, "shared", strings.TrimSpace(w.run("--role", "caller", "go").done().Text))
}

// tunnelTo is a proxy that joins every CONNECT to one address.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		far := lo.Must(net.Dial("tcp", address))
		defer far.Close()
		near, _ := lo.Must2(http.NewResponseController(w).Hijack())
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}
}
