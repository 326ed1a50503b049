package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/baton/baton/api"
)

func TestCancelReachesTheTreeAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		quick=$(create Quick quick)
		slow=$(create Slow middle "\"depends_on\": [$quick]")
		create Never quick "\"depends_on\": [$slow]"`, "team: [quick, middle]")
	w.role("quick", `echo quick >quick.txt; echo "a whole result"`)
	w.role("middle", `must assign_slow '{"task": "go"}'`, "team: [slow]")
	w.role("slow", `echo draft >draft.txt; echo "half a result"; mark pid $$; hang`)

	run := w.start("run", "--json", "--id", w.uniqueID(), "go")
	pid := w.awaitPIDs("pid", 1)[0]
	task := w.cancel(w.uniqueID())

	assert.False(t, alive(pid))
	tasks := flatten(task)
	require.Equal(t, []ending{isCancelled, isDone, isCancelled, isCancelled, isCancelled}, endings(tasks))
	assert.Contains(t, task.Text, "a whole result")
	assert.Contains(t, task.Text, "half a result")
	assert.Equal(t, "quick", w.branchFile(task.Branch, "quick.txt"))
	assert.Equal(t, "draft", w.branchFile(tasks[3].Branch, "draft.txt"))
	assert.Equal(t, task, run.wait().ended(api.StatusCancelled, ""))
}

func TestFaultEveryChildStartsFiveMore(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings("orchestration: {max_tasks: 4, max_concurrent_subagents: 2}")
	w.role("lead", `
		mark pids $$
		for n in 1 2 3 4 5; do tool create_task "{\"title\": \"$n\", \"assigned_to\": \"lead\"}" >/dev/null || true; done
		case $BATON_TASK_ID in *.*.*) mark leaves; hang ;; esac`, "team: [lead]")

	id := w.detach("grow")
	w.awaitMark("leaves")
	task := w.cancel(id)

	pids := w.awaitPIDs("pids", 3)
	assert.LessOrEqual(t, len(pids), 1+2+4, "agents that ever ran")
	assert.False(t, slices.ContainsFunc(pids, alive))
	for _, task := range flatten(task) {
		assert.Equal(t, isCancelled, endingOf(task), task.ID)
		assert.LessOrEqual(t, task.Depth, 2, task.ID)
		assert.LessOrEqual(t, len(task.Children), 4, task.ID)
	}
	c := w.temporal()
	w.eventually("no workflow to be left", func() bool {
		open, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{
			Query: api.AttrRoot + " = '" + id + "' AND ExecutionStatus = 'Running'",
		})
		require.NoError(t, err)
		return open.GetCount() == 0
	})
	assert.Len(t, w.lines("pids"), len(pids), "nothing starts after the cancel")
	assert.NotContains(t, w.git("worktree", "list"), "\n")
}

func TestFaultChildIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.machineSettings("worker: {max_agents: 1}")
	w.role("lead", `create A stubborn`, "team: [stubborn]")
	w.role("stubborn", `trap '' TERM INT HUP; echo "I will not stop"; hang & mark pids $!; mark pids $$; hang`)
	w.role("next", `printf 'I got the slot'`)

	id := w.detach("go")
	pids := w.awaitPIDs("pids", 2)
	next := w.detach("--role", "next", "go")
	began := time.Now()
	task := w.cancel(id)
	t.Logf("the cancel took %v; the benchmark holds it to its target", time.Since(began))

	assert.Equal(t, []ending{isCancelled, isCancelled}, endings(flatten(task)))
	assert.Contains(t, task.Text, "I will not stop")
	assert.False(t, slices.ContainsFunc(pids, alive))
	assert.Equal(t, "I got the slot", w.wait(next).done().Text)
}
