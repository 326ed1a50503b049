package e2e

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// A cable carries a worker's connections to the engine, until it is cut.
type cable struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
}

func newCable(t *testing.T, engine string) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &cable{Listener: listener}
	t.Cleanup(c.cut)
	go func() {
		for near, err := c.Accept(); err == nil; near, err = c.Accept() {
			far, err := net.Dial("tcp", engine)
			if err != nil {
				_ = near.Close()
				continue
			}
			c.mu.Lock()
			c.conns = append(c.conns, near, far)
			c.mu.Unlock()
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(far, near) }()
		}
	}()
	return c
}

func (c *cable) cut() {
	_ = c.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

func TestFaultWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	line := newCable(t, f.hub.engine().Address)
	frozen := f.worker("TEMPORAL_ADDRESS=" + line.Addr().String())
	pid := frozen.engine().PID
	t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	f.role("lead", `if [ ! -e "$MARKS/old" ]; then
			echo early >early.txt; mark old $$; await replaced
			echo late >late.txt; echo "the old result"
		else
			mark replaced; await thawed; echo new >new.txt; echo "the new result"
		fi`)

	// The agent of a frozen worker runs on, and finishes while its successor works.
	id := f.detach("Be replaced")
	old := f.awaitPIDs("old", 1)
	f.eventually("a draft of its files", func() bool { return f.baton("diff", "--name-only", id).ok().stdout == "early.txt\n" })
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	other := f.worker()
	f.awaitGone(old...)
	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	f.role("next", "mark next $$; hang")
	next := f.detach("--role", "next", "Start once the old attempt has given up its slot")
	agent := f.awaitPIDs("next", 1)
	f.mark("thawed")

	task := f.wait(id).done()
	assert.Equal(t, "the new result\n", task.Text)
	assert.Equal(t, []string{"README.md", "early.txt", "new.txt"}, f.branchFiles(task.Branch))
	assert.NotContains(t, f.baton("logs", id).ok().stdout, "the old result")

	// A worker that loses the engine stops its agent.
	line.cut()
	f.awaitGone(agent...)
	f.awaitPIDs("next", 2)
	f.cancel(next)
	f.eventually("the worktrees to go", func() bool { return len(frozen.worktreesLeft())+len(other.worktreesLeft()) == 0 })
}

func TestFaultStoreOrDiskFails(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	worker := f.worker()
	f.role("lead", `name=$(cat); mark "$name"; await "$name-go"; echo work >"$name.txt"; seq 1000`)
	waitsFor := func(id, cause string) {
		t.Helper()
		f.awaitTask(id, cause, func(task api.Task) bool {
			return task.Status == api.StatusPending && strings.Contains(task.WaitingOn, cause)
		})
	}

	id := f.detach("store")
	f.awaitMark("store")
	bundles := filepath.Join(f.store, "bundles")
	require.NoError(t, os.Rename(bundles, bundles+".away"))
	f.write(bundles, "not a directory")
	f.mark("store-go")
	waitsFor(id, "the store ")
	require.NoError(t, os.Remove(bundles))
	task := f.wait(id).done()
	assert.True(t, strings.HasSuffix(task.Text, "\n1000\n"))
	assert.Equal(t, "work", f.branchFile(task.Branch, "store.txt"))
	assert.Len(t, f.lines("store"), 1, "the agent does not run again")

	// No test can fill a disk, so a filter fails as git does on one.
	f.write(".gitattributes", "disk.txt filter=full\n")
	f.commit("Filter")
	worker.git("config", "--global", "filter.full.required", "true")
	worker.git("config", "--global", "filter.full.smudge", "cat")
	worker.git("config", "--global", "filter.full.clean", "test -e "+f.marks+"/freed && exec cat; echo No space left on device >&2; exit 1")
	f.mark("disk-go")
	id = f.detach("disk")
	waitsFor(id, "No space left")
	f.mark("freed")
	assert.Equal(t, "work", f.branchFile(f.wait(id).done().Branch, "disk.txt"))
	assert.Len(t, f.lines("disk"), 1)
}
