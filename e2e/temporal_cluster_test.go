//go:build temporalcli

package e2e

import (
	"net"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// serve runs a program until the test ends, however long that takes.
func (w *world) serve(program string, args ...string) *exec.Cmd {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	require.NoError(w.t, cmd.Start())
	w.t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	return cmd
}

// useCluster starts Temporal's own development server, and points the world at it.
func (w *world) useCluster(namespace string) (address string) {
	w.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w.t, err)
	address = listener.Addr().String()
	require.NoError(w.t, listener.Close())
	host, port, err := net.SplitHostPort(address)
	require.NoError(w.t, err)

	temporal := installed(w.t, "temporal")
	w.serve(temporal, "server", "start-dev", "--headless", "--ip", host, "--port", port, "--namespace", namespace,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	w.setenv("TEMPORAL_ADDRESS="+address, "TEMPORAL_NAMESPACE="+namespace)
	w.eventually("the cluster", func() bool { return w.running(temporal).baton("workflow", "list").code == 0 })
	return address
}

func TestTemporalClusterRunsTasksOnBatonWorker(t *testing.T) {
	t.Parallel()
	w := makeWorld(t, "")
	workerBin := filepath.Join(w.dir, "baton-worker")
	out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", workerBin, "../cmd/baton-worker").CombinedOutput()
	require.NoError(t, err, "%s", out)
	address := w.useCluster("team")
	w.role("scribe", `mark started; await go; cat >note.txt`)
	w.role("boss", `if [ "$BATON_RESUMES" = 0 ]; then must assign_scribe '{"task": "Buy milk."}'; else echo finished; fi`, "team: [scribe]")

	assert.Contains(t, w.run("--role", "boss", "Too soon.").refused(3, api.CodeNoEngine), "baton-worker")

	first := w.serve(workerBin)
	var status engineStatus
	w.eventually("the worker", func() bool {
		r := w.baton("status", "--json")
		status = decode[engineStatus](r)
		return r.code == 0 && status.PID != 0
	})
	assert.Equal(t, engineStatus{PID: first.Process.Pid, Address: address, Namespace: "team"}, status)
	id := w.detach("--role", "boss", "Take a note.")
	w.awaitMark("started")

	require.NoError(t, first.Process.Signal(syscall.SIGTERM))
	require.NoError(t, first.Wait())
	w.mark("go")
	w.serve(workerBin)

	root := w.wait(id).done()
	assert.Equal(t, "Buy milk.", w.branchFile(root.Branch, "note.txt"))
	assert.Len(t, w.lines("started"), 2, "one attempt on each worker")
	assert.Equal(t, "COMPLETED", w.workflowStatus(id))
	assert.NoFileExists(t, filepath.Join(w.home, "engine", "temporal.db"))
}
