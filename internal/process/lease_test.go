package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const shortLease = 3 * time.Second

// startTenant runs a script under a worker with a short lease. ended waits for
// that worker, and returns the script's exit code and the code of any error.
func startTenant(t *testing.T, dir, script string) (worker identity, ended func() string) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	var stdout strings.Builder
	cmd := exec.Command(self, "tenant", script)
	cmd.Dir, cmd.Stdout = dir, &stdout
	return background(t, cmd), func() string {
		require.NoError(t, cmd.Wait())
		return stdout.String()
	}
}

func TestNothingOutlastsTheLeaseOfAFrozenWorker(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	worker, ended := startTenant(t, dir, hostile)
	ids := await(t, dir, "program", "child", "supervisor")
	escaped := await(t, dir, "escaped")
	if supervisorSeesAll {
		ids = append(ids, escaped...)
	}
	worker.signal(syscall.SIGSTOP)
	eventually(t, "the agent dies", func() bool { return living(ids...) == 0 })
	worker.signal(syscall.SIGCONT)
	require.Equal(t, "137 worker-lost", ended())
	require.Zero(t, living(escaped...))
}

func TestLeaseIsKept(t *testing.T) {
	t.Parallel()
	for name, asleep := range map[string]bool{"by a worker that runs": false, "while the machine sleeps": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			worker, ended := startTenant(t, dir, `echo $PPID >supervisor; until [ -e go ]; do sleep 0.1; done`)
			supervisor := await(t, dir, "supervisor")[0]
			if asleep {
				supervisor.signal(syscall.SIGSTOP)
				worker.signal(syscall.SIGSTOP)
			}
			time.Sleep(shortLease * 3 / 2) // time for a broken lease to show
			// The supervisor wakes first, and finds no renewal.
			supervisor.signal(syscall.SIGCONT)
			time.Sleep(shortLease / 30)
			worker.signal(syscall.SIGCONT)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
			require.Equal(t, "0", ended())
		})
	}
}
