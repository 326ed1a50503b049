package e2e

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/baton/baton/api"
)

func TestEveryPortOfTheEngineNeedsItsKey(t *testing.T) {
	t.Parallel()
	w, neighbour := newWorld(t), sharedWorld(t)
	w.settings(fmt.Sprintf(`notify: "{ cat; env; } >> '%s/events'"`, w.marks))
	w.role("lead", `mark tools "$BATON_MCP_URL"; env | keep environment`)
	w.setenv(w.exports()...) // so that the engine that runs the task inherits them
	w.baton("down").ok()
	task := w.run("go").done()
	engine := w.engine()
	ui, tools := lo.Must(url.Parse(w.uiLink())), lo.Must(url.Parse(w.lines("tools")[0]))
	ours, theirs := w.key(), neighbour.key()

	// These clients trust the engine, so it is the engine that refuses.
	strangers := map[string]credentials.TransportCredentials{
		"plaintext":      insecure.NewCredentials(),
		"no certificate": credentials.NewTLS(&tls.Config{RootCAs: ours.RootCAs}),
		"another home's key": credentials.NewTLS(&tls.Config{
			RootCAs:              ours.RootCAs,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &theirs.Certificates[0], nil },
		}),
	}
	var services []string
	for _, port := range w.listeningPorts(engine.PID) {
		require.True(t, port.Addr().IsLoopback(), "the engine listens on %s", port)
		address := port.String()
		switch strconv.Itoa(int(port.Port())) {
		case ui.Port():
			for _, path := range []string{"/", "/api/v1/namespaces", "/render", "/healthz"} {
				assert.Equal(t, http.StatusUnauthorized, w.get("http://"+address+path).status, path)
			}
			assert.Equal(t, http.StatusUnauthorized, w.get("http://"+address+"/?"+lo.Must(url.Parse(neighbour.uiLink())).RawQuery).status)
			assert.Contains(t, w.get("http://"+address+"/api/v1/namespaces/default/workflows/"+task.ID+"?"+ui.RawQuery).body, task.ID)
		case tools.Port():
			assert.Equal(t, http.StatusUnauthorized, w.get(tools.String()).status)
		default:
			services = append(services, address)
			assert.True(t, w.answers(address, credentials.NewTLS(ours)), "%s, with the key", address)
			for name, stranger := range strangers {
				assert.False(t, w.answers(address, stranger), "%s, with %s", address, name)
			}
		}
	}
	assert.Len(t, services, 4)
	assert.Contains(t, services, engine.Address)
	assert.Equal(t, fs.FileMode(0o600), lo.Must(os.Stat(w.keyFile())).Mode())

	// The secrets are written nowhere: in no log, history, blob, event or agent's environment.
	w.awaitMark("events")
	assert.NotContains(t, w.marked("environment")+w.marked("events"), "TEMPORAL_")
	secrets := []string{ui.Query().Get("token"), strings.Split(strings.Split(w.read(w.keyFile()), "PRIVATE KEY-----\n")[1], "\n")[1]}
	w.baton("down").ok()
	for _, root := range []string{w.home, w.marks} {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if path == filepath.Join(w.home, "engine", "bin") {
				return fs.SkipDir
			}
			if err == nil && entry.Type().IsRegular() && path != w.keyFile() {
				text := w.read(path)
				assert.False(t, lo.SomeBy(secrets, func(s string) bool { return strings.Contains(text, s) }), "%s has a secret", path)
			}
			return err
		}))
	}
}

func TestReplacingTheKeyLosesNoTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `mark started; await go; echo finished`)
	w.setenv(w.exports()...)
	id := w.detach("go")
	w.awaitMark("started")
	oldKey, oldLink := w.key(), lo.Must(url.Parse(w.uiLink()))

	require.NoError(t, os.Remove(w.keyFile()))
	assert.Contains(t, w.baton("show", "--json", id).refused(3, api.CodeNoEngine), "baton down")
	w.baton("down").ok()

	// Whoever has the UI's port on ::1 would get a browser's cookie, so the UI moves.
	if l, err := net.Listen("tcp", net.JoinHostPort("::1", oldLink.Port())); err == nil {
		t.Cleanup(func() { _ = l.Close() })
		assert.NotEqual(t, oldLink.Port(), lo.Must(url.Parse(w.engine().UI)).Port())
	}
	w.mark("go")
	assert.Equal(t, "finished", strings.TrimSpace(w.wait(id).done().Text))

	engine := w.engine()
	oldKey.RootCAs = w.key().RootCAs
	assert.False(t, w.answers(engine.Address, credentials.NewTLS(oldKey)))
	oldLink.Host = lo.Must(url.Parse(engine.UI)).Host
	assert.Equal(t, http.StatusUnauthorized, w.get(oldLink.String()).status)
	assert.Equal(t, http.StatusOK, w.get(w.uiLink()).status)
}

// answers reports whether a gRPC call gets through to the server at address.
func (w *world) answers(address string, with credentials.TransportCredentials) bool {
	w.t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(with), grpc.WithNoProxy())
	require.NoError(w.t, err)
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	require.NoError(w.t, ctx.Err())
	return status.Code(err) != codes.Unavailable
}

// A webReply is what a script gets from a URL.
type webReply struct {
	status int
	body   string
}

func (w *world) get(url string) webReply {
	w.t.Helper()
	reply, err := (&http.Client{Timeout: patience}).Get(url)
	require.NoError(w.t, err)
	defer func() { _ = reply.Body.Close() }()
	return webReply{reply.StatusCode, string(lo.Must(io.ReadAll(reply.Body)))}
}

// listeningPorts asks the system for the TCP ports on which a process listens.
func (w *world) listeningPorts(pid int) (ports []netip.AddrPort) {
	w.t.Helper()
	if runtime.GOOS == "darwin" {
		out := lo.Must(exec.Command("/usr/sbin/lsof", "-nP", "-a", "-p", strconv.Itoa(pid), "-iTCP", "-sTCP:LISTEN", "-Fn").Output())
		for _, match := range regexp.MustCompile(`(?m)^n(.+)$`).FindAllStringSubmatch(string(out), -1) {
			ports = append(ports, netip.MustParseAddrPort(strings.Replace(match[1], "*", "0.0.0.0", 1)))
		}
		return ports
	}
	open := lo.Map(lo.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))), func(fd string, _ int) string {
		target, _ := os.Readlink(fd) // it may have been closed since
		return target
	})
	for _, table := range lo.Must(filepath.Glob(fmt.Sprintf("/proc/%d/net/tcp*", pid))) {
		for line := range strings.Lines(w.read(table)) {
			const local, state, inode, listening = 1, 3, 9, "0A"
			row := strings.Fields(line)
			if row[state] != listening || !slices.Contains(open, "socket:["+row[inode]+"]") {
				continue
			}
			host, port, _ := strings.Cut(row[local], ":")
			var ip []byte
			for word := range slices.Chunk(lo.Must(hex.DecodeString(host)), 4) {
				ip = binary.NativeEndian.AppendUint32(ip, binary.BigEndian.Uint32(word))
			}
			ports = append(ports, netip.AddrPortFrom(lo.Must(netip.AddrFromSlice(ip)), uint16(lo.Must(strconv.ParseUint(port, 16, 16)))))
		}
	}
	// The table is not read in one piece, so a row can come twice.
	return lo.Uniq(ports)
}
