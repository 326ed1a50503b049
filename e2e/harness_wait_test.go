package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/baton/baton/api"
)

// patience bounds each command and each wait. Only a failing test uses it up.
const patience = 3 * time.Minute

// eventually waits for a condition, asking less often as time passes.
func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(20*time.Millisecond+time.Since(start)/10, time.Second)) {
		if time.Since(start) > patience {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitTask waits until a task satisfies a condition, and returns it. It gives up
// when the task has ended, since it can then change no more.
func (w *world) awaitTask(id, what string, holds func(api.Task) bool) (task api.Task) {
	w.t.Helper()
	w.eventually(what, func() bool {
		task = w.show(id)
		held := holds(task)
		require.True(w.t, held || !task.Status.Ended(), "the task ended while waiting for %s: %+v", what, task)
		return held
	})
	return task
}

// awaitTasks waits until `baton list`, which can lag, has n of the project's roots, and returns
// them. It fails if there are more. One that has ended may not be indexed yet; see [world.awaitListed].
func (w *world) awaitTasks(n int, args ...string) (tasks []api.Task) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d tasks to be listed", n), func() bool {
		tasks = w.tasks(args...)
		return len(tasks) >= n
	})
	require.Len(w.t, tasks, n)
	return tasks
}

// mark leaves a mark, for an agent's await.
func (w *world) mark(name string) { w.write(filepath.Join(w.marks, name), "") }

// marked returns what agents wrote to a mark, or "" if there is none.
func (w *world) marked(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(filepath.Join(w.marks, name))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(w.t, err)
	}
	return string(data)
}

// lines returns the lines of a mark.
func (w *world) lines(name string) (lines []string) {
	w.t.Helper()
	for line := range strings.Lines(w.marked(name)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// awaitLines waits until a mark has at least n lines, and returns them.
func (w *world) awaitLines(name string, n int) []string {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d lines in the mark %q", n, name), func() bool { return len(w.lines(name)) >= n })
	return w.lines(name)
}

// awaitMark waits for a mark, and returns its first line.
func (w *world) awaitMark(name string) string {
	w.t.Helper()
	return w.awaitLines(name, 1)[0]
}

// awaitPIDs waits until a mark has at least n lines, each a process ID.
func (w *world) awaitPIDs(name string, n int) (pids []int) {
	w.t.Helper()
	for _, line := range w.awaitLines(name, n) {
		pid, err := strconv.Atoi(line)
		require.NoError(w.t, err)
		pids = append(pids, pid)
	}
	return pids
}

// alive reports whether a process runs. A zombie, which a container's first
// process may never collect, does not.
func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return !strings.Contains(string(stat), ") Z ") && syscall.Kill(pid, 0) == nil
}

// awaitGone waits until none of the processes runs.
func (w *world) awaitGone(pids ...int) {
	w.t.Helper()
	for _, pid := range pids {
		w.eventually(fmt.Sprintf("process %d to end", pid), func() bool { return !alive(pid) })
	}
}

// engineStatus is what `baton status --json` promises.
type engineStatus struct {
	PID       int    `json:"pid"`
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
	UI        string `json:"ui"`
}

// engine describes the world's engine, starting it if need be.
func (w *world) engine() engineStatus {
	w.t.Helper()
	status := decode[engineStatus](w.baton("up", "--detach", "--json").ok())
	require.Positive(w.t, status.PID)
	return status
}

// killEngine ends the engine with SIGKILL. Never call it on a shared world.
func (w *world) killEngine() {
	w.t.Helper()
	pid := w.engine().PID
	require.NoError(w.t, syscall.Kill(pid, syscall.SIGKILL))
	w.awaitGone(pid)
}

// temporal returns a client of the engine that is running now.
func (w *world) temporal() client.Client {
	w.t.Helper()
	engine := w.engine()
	c, err := client.Dial(client.Options{
		HostPort: engine.Address, Namespace: engine.Namespace, ConnectionOptions: client.ConnectionOptions{TLS: w.key()},
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	require.NoError(w.t, err)
	w.t.Cleanup(c.Close)
	return c
}

// keyFile is where the world's engine keeps its key.
func (w *world) keyFile() string { return filepath.Join(w.home, "engine", "key.pem") }

// key returns what a client of the world's engine needs, once that has started.
func (w *world) key() *tls.Config {
	w.t.Helper()
	pair, err := tls.LoadX509KeyPair(w.keyFile(), w.keyFile())
	require.NoError(w.t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}
}

// exports returns what `baton env` exports, as NAME=VALUE entries.
func (w *world) exports() (entries []string) {
	w.t.Helper()
	for name, value := range decode[map[string]string](w.baton("env", "--json").ok()) {
		entries = append(entries, name+"="+value)
	}
	return entries
}

func (w *world) logOnFailure() {
	const tail = 6 << 10
	if data, err := os.ReadFile(filepath.Join(w.home, "logs", "engine.log")); err == nil && w.t.Failed() {
		w.t.Logf("the end of the engine's log:\n%s", data[max(0, len(data)-tail):])
	}
}

// markedJSON decodes a mark.
func markedJSON[T any](w *world, name string) (v T) {
	w.t.Helper()
	require.NoError(w.t, json.Unmarshal([]byte(w.marked(name)), &v), "the mark %q is %q", name, w.marked(name))
	return v
}

// refusal decodes a mark that holds a tool's refusal.
func (w *world) refusal(name string) api.Error {
	w.t.Helper()
	return markedJSON[api.Error](w, name)
}
