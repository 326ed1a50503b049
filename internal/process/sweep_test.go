package process

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func background(t *testing.T, cmd *exec.Cmd) identity {
	t.Helper()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	e, ok := lookup(cmd.Process.Pid)
	require.True(t, ok)
	return e.identity
}

// startWorker runs the hostile script under another process, marked with dir.
func startWorker(t *testing.T, dir string) identity {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "worker", dir, hostile)
	cmd.Dir = dir
	return background(t, cmd)
}

func TestNothingSurvivesTheWorker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	worker := startWorker(t, dir)
	ids := await(t, dir, "program", "child", "supervisor")
	if escaped := await(t, dir, "escaped"); supervisorSeesAll {
		ids = append(ids, escaped...)
	}
	worker.signal(syscall.SIGKILL)
	eventually(t, "the agent dies", func() bool { return living(ids...) == 0 })
}

func TestSweepAfterWorkerAndSupervisorAreKilled(t *testing.T) {
	t.Parallel()
	dir, other := t.TempDir(), t.TempDir()
	worker := startWorker(t, dir)
	ids := await(t, dir, "supervisor", "escaped", "program", "child")
	startWorker(t, other)
	own := exec.Command("sleep", "600")
	own.Env = []string{envMark + "=" + dir + "-longer", "NOT_" + envMark + "=" + dir}
	bystanders := append(await(t, other, "program", "child", "escaped"), background(t, own))

	ids[0].signal(syscall.SIGSTOP)
	ids[0].signal(syscall.SIGKILL)
	worker.signal(syscall.SIGKILL)
	require.NoError(t, Sweep(t.Context(), dir))
	require.Zero(t, living(ids...))
	require.Equal(t, len(bystanders), living(bystanders...))
}

func TestSweepEndsTheAttemptOfASleepingWorker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	worker := startWorker(t, dir)
	ids := await(t, dir, "program", "child", "escaped", "supervisor")
	worker.signal(syscall.SIGSTOP)
	require.NoError(t, Sweep(t.Context(), dir))
	require.Zero(t, living(ids...))
	require.Equal(t, 1, living(worker))
}

func TestLostSupervisorTakesOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	dir, retryDir := t.TempDir(), t.TempDir()
	p := start(t.Context(), t, shell(dir, dir, hostile))
	start(t.Context(), t, shell(retryDir, dir, `echo $$ >program; sleep 600`))
	ids, retry := await(t, dir, "supervisor", "program", "child", "escaped"), await(t, retryDir, "program")
	ids[0].signal(syscall.SIGKILL)
	_, err := p.Wait()
	require.Error(t, err)
	require.Equal(t, api.CodeWorkerLost, api.AsError(err).Code)
	require.Zero(t, living(ids...))
	require.Equal(t, 1, living(retry...))
}

func TestAReusedIDIsNotSignalled(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sleep", "600")
	id := background(t, cmd)
	identity{id.pid, id.started - 1}.signal(syscall.SIGKILL)
	id.signal(syscall.SIGTERM)
	require.EqualError(t, cmd.Wait(), "signal: terminated")
}

func TestSweepNeedsAMark(t *testing.T) {
	t.Parallel()
	require.Error(t, Sweep(t.Context(), ""))
}
