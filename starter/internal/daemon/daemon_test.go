package daemon

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestCommandsAtOnceStartOneEngine(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	pids := make([]int, 8)
	var wg sync.WaitGroup
	for i := range pids {
		wg.Go(func() {
			c, info, err := Connect(t.Context(), h.Home, ConnectOptions{Start: true})
			if assert.NoError(t, err) {
				c.Close()
			}
			pids[i] = info.PID
		})
	}
	wg.Wait()
	for _, pid := range pids {
		assert.Equal(t, pids[0], pid)
	}
	assert.Equal(t, pids[0], succeed(t, h.command(t, "up")).PID, "up beside a running engine")
	assert.Equal(t, "server started\nworker started\n", h.get("events"))

	group, err := syscall.Getpgid(pids[0])
	require.NoError(t, err)
	assert.Equal(t, pids[0], group, "a Ctrl-C meant for the command would reach the engine")
}

func TestDownStopsTheWorkerBeforeTheServer(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	info := succeed(t, h.command(t, "run"))
	require.NoError(t, syscall.Kill(info.PID, syscall.SIGSTOP))

	pid, err := Down(t.Context(), h.Home)
	require.NoError(t, err)
	assert.Equal(t, info.PID, pid)
	assert.Equal(t, "server started\nworker started\nworker stopped\nserver stopped\n", h.get("events"))
	assert.Contains(t, refuse(t, h.command(t, "status")), "baton up")
	assert.True(t, StoppedOnPurpose(h.Home))
}

func TestDownReachesAnEngineThatIsStillStarting(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.put("hang", "yes")
	up := h.command(t, "up")
	require.NoError(t, up.Start())
	eventually(t, func() bool { return h.get("events") != "" })

	pid, err := Down(t.Context(), h.Home)
	require.NoError(t, err)
	assert.Equal(t, up.Process.Pid, pid)
	assert.NoError(t, up.Wait())
}

func TestAKilledEngineIsReplacedThoughItsAgentLives(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.put("want-agent", "yes")
	first := succeed(t, h.command(t, "run"))
	h.put("want-agent", "")
	agent, err := strconv.Atoi(h.get("agent"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = syscall.Kill(agent, syscall.SIGKILL) })

	require.NoError(t, syscall.Kill(first.PID, syscall.SIGKILL))
	require.NoError(t, awaitExit(t.Context(), h.Home, first.PID, time.Minute))
	assert.False(t, StoppedOnPurpose(h.Home))
	assert.NotEqual(t, first.PID, succeed(t, h.command(t, "run")).PID)
}

func TestAStaleRecordIsNotBelieved(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	require.NoError(t, os.MkdirAll(h.Engine(), 0o700))
	h.put("engine/"+aliveLock, "")
	require.NoError(t, record{Info{PID: os.Getpid()}, ready}.write(h.Home))

	refuse(t, h.command(t, "status"))
	pid, err := Down(t.Context(), h.Home)
	require.NoError(t, err)
	assert.Zero(t, pid)
}

func TestAProbeOnlyDelaysAStartingEngine(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	require.NoError(t, os.MkdirAll(h.Engine(), 0o700))
	slowProbe := flock.New(filepath.Join(h.Engine(), aliveLock))
	require.NoError(t, slowProbe.RLock())
	go func() {
		for t.Context().Err() == nil && h.get("engine/"+recordFile) == "" {
			time.Sleep(pollInterval)
		}
		_ = slowProbe.Unlock()
	}()

	up := h.command(t, "up")
	assert.Equal(t, background(t, up).PID, up.Process.Pid)
}

func TestAFailedStartGivesItsOwnCause(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.put("fail", "the disk is full")
	assert.Contains(t, refuse(t, h.command(t, "run")), "the disk is full")

	h.put("fail", "the database is damaged")
	message := refuse(t, h.command(t, "run"))
	assert.Contains(t, message, "the database is damaged")
	assert.NotContains(t, message, "the disk is full")
}

func TestBrokenSettingsAreRefusedBeforeALaunch(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.put("config.yaml", "wrker: {}\n")
	_, _, err := Connect(t.Context(), h.Home, ConnectOptions{Start: true})
	require.ErrorContains(t, err, "wrker")
	assert.Equal(t, api.CodeBadFile, api.AsError(err).Code)
}

func TestTheEngineInheritsNothingOfOneCommand(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	run := h.command(t, "run", "BATON_HOME="+filepath.Base(h.DataDir), "ANTHROPIC_API_KEY=dummy-value", "BATON_WORKER_MAX_AGENTS=3",
		"BATON_ORCHESTRATION_MAX_DEPTH=1", "BATON_TASK_ID=t", "BATON_MCP_TOKEN=x", "BATON_ATTEMPT=a")
	run.Dir = filepath.Dir(h.DataDir)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	run.ExtraFiles = []*os.File{w}
	info := succeed(t, run)

	var got []string
	for _, entry := range strings.Split(h.get("environ"), "\n") {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "BATON_") || name == "ANTHROPIC_API_KEY" {
			got = append(got, name)
		}
	}
	assert.ElementsMatch(t, []string{"ANTHROPIC_API_KEY", "BATON_WORKER_MAX_AGENTS", "BATON_HOME"}, got)
	assert.Equal(t, []string{"ANTHROPIC_API_KEY"}, info.Keys)
	assert.NotContains(t, h.get("engine/"+recordFile), "dummy-value")

	require.NoError(t, w.Close())
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(r)
	assert.NoError(t, err, "the engine holds the command's pipe open")
}

func TestTheEnginesOwnAddressIsNoCluster(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	info := succeed(t, h.command(t, "run"))
	assert.Equal(t, info, succeed(t, h.command(t, "status", "TEMPORAL_ADDRESS="+info.Address)))

	exported := h.exports(info)
	guest := succeed(t, newHome(t).command(t, "run", exported...))
	assert.Equal(t, Info{Address: info.Address, Namespace: "default", Cluster: true}, guest, "to another home it is one")

	_, err := Down(t.Context(), h.Home)
	require.NoError(t, err)
	again := succeed(t, h.command(t, "run", exported...))
	assert.False(t, again.Cluster)
	assert.Equal(t, info.UI, again.UI)
	assert.Equal(t, again, succeed(t, h.command(t, "status", exported...)), "at a new address")
}

func TestWithAClusterNothingIsEmbedded(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	cluster, err := serve(func() {})
	require.NoError(t, err)
	t.Cleanup(cluster.stop)
	env := "TEMPORAL_ADDRESS=" + cluster.address

	assert.Zero(t, succeed(t, h.command(t, "run", env)).PID)
	assert.Empty(t, h.get("events"))

	info := succeed(t, h.command(t, "detach", env))
	assert.True(t, info.Cluster)
	assert.Equal(t, "worker started\n", h.get("events"))
	assert.Equal(t, info, succeed(t, h.command(t, "status", env)))
	assert.Contains(t, refuse(t, h.command(t, "run")), cluster.address, "a shell without the address")
	assert.Contains(t, refuse(t, h.command(t, "up", env, "TEMPORAL_NAMESPACE=other")), "baton down")

	out, err := h.command(t, "worker", env).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), "its own BATON_HOME")
	second := newHome(t)
	assert.Contains(t, refuse(t, second.command(t, "worker")), "TEMPORAL_ADDRESS")
	assert.True(t, background(t, second.command(t, "worker", env)).Cluster)
}

func TestAClusterThatDoesNotAnswerIsNamed(t *testing.T) {
	t.Parallel()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_ = conn.Close()
		}
	}()
	h := newHome(t)
	for _, command := range []string{"run", "detach"} {
		assert.Contains(t, refuse(t, h.command(t, command, "TEMPORAL_ADDRESS="+l.Addr().String())), l.Addr().String())
	}
}

func TestAnEngineOutlivesItsExecutableAndOtherBuildsSaySo(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	run := h.command(t, "run")
	data, err := os.ReadFile(run.Path)
	require.NoError(t, err)
	run.Path = filepath.Join(t.TempDir(), "baton")
	// A fork by a parallel test would hold the file open for writing, which
	// keeps it from running.
	syscall.ForkLock.RLock()
	err = os.WriteFile(run.Path, append(data, "another build"...), 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	succeed(t, run)
	require.NoError(t, os.Remove(run.Path))

	fromAgent := h.command(t, "status")
	fromAgent.Path = h.get("bin")
	succeed(t, fromAgent)

	var warning string
	c, _, err := Connect(t.Context(), h.Home, ConnectOptions{Warn: func(s string) { warning = s }})
	require.NoError(t, err)
	c.Close()
	assert.Contains(t, warning, "baton down")
}
