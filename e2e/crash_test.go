package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestKilledEngineRedoesNothingThatWasFinished(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `
		mark runs lead
		first=$(create First worker)
		create Planner planner "\"depends_on\": [$first]"`, "team: [worker, planner]")
	w.role("planner", `
		mark runs planner; echo attempt >>notes.txt
		mark ids "$(create Same worker) $(create Same worker)"
		await killed
		create Last worker`, "team: [worker]")
	w.role("worker", `mark runs "$(sed -n 1p)"; echo done >"$BATON_TASK_ID"`)

	run := w.start("run", "--json", "go")
	w.awaitMark("ids")
	w.killEngine()
	// Nobody starts the engine again but the command that was waiting.
	ids := w.awaitLines("ids", 2)
	w.mark("killed")
	task := run.wait().done()

	assert.Equal(t, ids[0], ids[1], "a repeated call gets the same task")
	assert.ElementsMatch(t, []string{"lead", "First", "planner", "planner", "Same", "Same", "Last"}, w.lines("runs"))
	assert.Equal(t, slices.Repeat([]ending{isDone}, 6), endings(flatten(task)))
	assert.Equal(t, "attempt\nattempt", w.branchFile(task.Branch, "notes.txt"), "uncommitted edits survive")
	assert.Len(t, w.branchFiles(task.Branch), 2+4)
}

// breeder starts a grandchild in a session of its own that ignores SIGTERM, after
// noting any process of an earlier attempt that is still running.
const breeder = `
	for pid in $(cat "$MARKS/pids" 2>/dev/null); do
		if kill -0 $pid 2>/dev/null && ! grep -qs ') Z ' /proc/$pid/stat; then mark survivors $pid; fi
	done
	(setsid sh -c 'trap "" TERM HUP; echo $$ >>"$0/pids"; while [ -d "$0" ]; do sleep 1; done' "$MARKS" &)
	mark parents $PPID; mark pids $$
	await finish`

func TestFaultGrandchildOfAKilledWorker(t *testing.T) {
	t.Parallel()
	for name, supervisorToo := range map[string]bool{"the engine": false, "the engine and the agent's supervisor": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.role("lead", breeder)

			id := w.detach("go")
			old := w.awaitPIDs("pids", 2)
			if supervisorToo {
				// The engine is stopped first, so that neither can tidy up after the other.
				engine := w.engine().PID
				require.NoError(t, syscall.Kill(engine, syscall.SIGSTOP))
				require.NoError(t, syscall.Kill(w.awaitPIDs("parents", 1)[0], syscall.SIGKILL))
				require.NoError(t, syscall.Kill(engine, syscall.SIGKILL))
				w.awaitGone(engine)
			} else {
				w.killEngine()
				w.awaitGone(old...) // with no engine running
			}
			w.engine()
			assert.False(t, slices.ContainsFunc(old, alive), "another worker could have the turn by now")
			all := w.awaitPIDs("pids", 4)
			w.mark("finish")
			w.wait(id).done()

			assert.Empty(t, w.lines("survivors"))
			assert.False(t, slices.ContainsFunc(all, alive))
		})
	}
}

func TestFaultUsersOwnAgentIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(w.dir+"/bin/agent-cli", "#!/bin/sh\n"+`echo $$ >>"$1"; while [ -e "$1" ]; do sleep 1; done`)
	require.NoError(t, os.Chmod(w.dir+"/bin/agent-cli", 0o700))
	w.addPath(w.dir + "/bin")
	w.role("lead", `mark dir "$PWD"; exec agent-cli "$MARKS/pids"`)

	id := w.detach("go")
	w.awaitPIDs("pids", 1)
	// The same program with the same arguments, in the task's own worktree.
	own := exec.CommandContext(t.Context(), "sh", "-c", `exec agent-cli "$0/pids"`, w.marks)
	own.Dir, own.Env = w.awaitMark("dir"), w.env
	require.NoError(t, own.Start())
	t.Cleanup(func() { _ = own.Wait() })
	w.awaitPIDs("pids", 2)

	w.killEngine()
	w.engine()
	pids := w.awaitPIDs("pids", 3)
	w.cancel(id)
	w.baton("down").ok()

	assert.Equal(t, []int{own.Process.Pid}, slices.DeleteFunc(pids, func(pid int) bool { return !alive(pid) }))
}

func TestCancelAfterACrashKeepsTextAndFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `mark runs; echo draft >draft.txt; echo "half a result"; hang`)

	id := w.detach("go")
	w.eventually("the words to be stored", func() bool { return strings.Contains(w.baton("logs", id).ok().stdout, "half a result") })
	w.killEngine()
	task := w.cancel(id)

	assert.Equal(t, isCancelled, endingOf(task))
	assert.Contains(t, task.Text, "half a result")
	assert.Equal(t, "draft", w.branchFile(task.Branch, "draft.txt"))
}

// The workflow gives up on an attempt before the attempt can know. Here that
// happens for certain, where after a sleep it is a race.
func TestAgentThatLeavesOnStaleAttemptHasNotFinished(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		if [ -e "$MARKS/first" ]; then printf 'the real result'; exit; fi
		mark first; await abandoned
		tool return_result '{"text": "too late"}' || echo 'I was told to stop'`)
	c := w.temporal()

	id := w.detach("go")
	w.awaitMark("first")
	described, err := c.DescribeWorkflowExecution(t.Context(), id, "")
	require.NoError(t, err)
	turn := described.GetPendingActivities()[0].GetActivityId()
	require.NoError(t, c.CompleteActivityByID(t.Context(), w.engine().Namespace, id, "", turn, nil, errors.New("given up")))
	w.show(id) // A query is answered only after the workflow has had that news. A tool's Update could come with it.
	w.mark("abandoned")

	assert.Equal(t, "the real result", w.wait(id).done().Text)
}

// suspend freezes processes, as a laptop's lid does, for longer than it takes a
// turn's heartbeat to time out. One of an agent's may have just been stopped.
func suspend(pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	time.Sleep(api.HeartbeatTimeout + time.Second)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
}

func TestFaultLaptopSleepsAgainAndAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// With one slot, an attempt that was given up on has time to find that out for itself.
	w.machineSettings("worker: {max_agents: 1}")
	// Like a model, the agent leaves politely when it is told that its attempt is over.
	w.role("lead", `
		trap 'echo "I was stopped"; exit 0' TERM
		mark ids "$(create A worker)"
		until [ -e "$MARKS/finish" ]; do
			case $(tool create_task '{"title": "Probe", "assigned_to": "nobody"}') in
			*stale-attempt*) echo "I was told to stop"; exit 0 ;;
			*unknown-role*) mark beats "$PPID $$" ;;
			esac
		done
		create B worker`, "team: [worker]")
	w.role("worker", `mark runs "$(cat)"`)
	// working waits until an agent is at work, and returns it with its supervisor.
	working := func() (supervisor, agent int) {
		beats := len(w.lines("beats"))
		w.eventually("an agent to be at work", func() bool {
			require.Empty(t, w.lines("runs"), "the turn counted as finished")
			return len(w.lines("beats")) > beats+3
		})
		_, err := fmt.Sscan(w.lines("beats")[beats+3], &supervisor, &agent)
		require.NoError(t, err)
		return supervisor, agent
	}

	run := w.start("run", "--json", "go")
	for range 2 {
		supervisor, agent := working()
		suspend(run.Process.Pid, w.engine().PID, supervisor, agent)
	}
	working()
	w.mark("finish")
	task := run.wait().done()

	assert.Equal(t, []ending{isDone, isDone}, endings(task.Children))
	assert.ElementsMatch(t, []string{"A", "B"}, w.lines("runs"))
	assert.Len(t, slices.Compact(w.lines("ids")), 1)
	t.Logf("the turn took %d attempts", len(w.lines("ids")))
}
