package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestFanOutIsCompiled(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		mark turns
		a=$(create Apples worker '"description": "count them"')
		b=$(create Pears worker)
		create Total summer "\"depends_on\": [$a, $b]"
		must return_result '{"text": "only an acknowledgment"}'
		mark planned`, "team: [worker, summer]")
	w.role("worker", `test -e "$MARKS/planned"; title=$(sed -n 1p); mark "$title"; await Apples; await Pears; echo "seven $title"`)
	w.role("summer", `keep inputs; echo fourteen`)

	task := w.run("count the fruit").done()

	assert.Equal(t, "## Apples\n\nseven Apples\n\n## Pears\n\nseven Pears\n\n## Total\n\nfourteen", task.Text)
	assert.Len(t, w.lines("turns"), 1, "compiling needs no turn")
	assert.Zero(t, task.Resumes)
	assert.Contains(t, w.marked("inputs"), "seven Apples")
	assert.Contains(t, w.marked("inputs"), "seven Pears")
}

func TestFanOutIsHandedBack(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		keep "message$BATON_TURN"
		case $BATON_TURN in
		1) create A worker | keep a; create B worker ;;
		2) create C worker "\"depends_on\": [$(cat "$MARKS/a")]" ;;
		*) printf 'my own summary' ;;
		esac`, "team: [worker]", "after_fan_out: resume")
	w.role("worker", `message=$(cat); title=$(echo "$message" | sed -n 1p); mark "input$title" "$message"; echo "result of $title"`)

	task := w.run("go").done()

	assert.Equal(t, "my own summary", task.Text)
	assert.Equal(t, 2, task.Resumes)
	assert.Contains(t, w.marked("message2"), "result of A")
	assert.Contains(t, w.marked("message2"), "result of B")
	assert.Contains(t, w.marked("inputC"), "result of A", "a task may depend on one of an earlier turn")
	assert.Contains(t, w.marked("message3"), "result of C")
}

func TestChildrenStartByPriorityThenAge(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("lead", `
		create low worker '"priority": "low"'
		create older worker
		create younger worker
		create high worker '"priority": 30'
		create urgent worker '"priority": "urgent"'`, "team: [worker]", "max_concurrent_subagents: 1")
	w.role("worker", `mark order "$(cat)"`)

	w.run("go").done()

	assert.Equal(t, []string{"urgent", "high", "older", "younger", "low"}, w.lines("order"))
}

func TestConcurrencyCap(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.settings("orchestration: {max_concurrent_subagents: 2}")
	w.role("lead", `for title in A B C D; do create $title worker; done`, "team: [worker]")
	w.role("worker", `title=$(cat); mark started $title; await "finish$title"`)
	statuses := func(id string) []api.Status {
		return lo.Map(w.show(id).Children, func(child api.Task, _ int) api.Status { return child.Status })
	}

	id := w.detach("go")
	assert.ElementsMatch(t, []string{"A", "B"}, w.awaitLines("started", 2))
	assert.Equal(t, []api.Status{api.StatusRunning, api.StatusRunning, api.StatusPending, api.StatusPending}, statuses(id))
	assert.Equal(t, api.StatusWaiting, w.show(id).Status)

	w.mark("finishB")
	assert.Equal(t, "C", w.awaitLines("started", 3)[2])
	assert.Equal(t, []api.Status{api.StatusRunning, api.StatusDone, api.StatusRunning, api.StatusPending}, statuses(id))

	for _, title := range []string{"A", "C", "D"} {
		w.mark("finish" + title)
	}
	w.wait(id).done()
}

func TestFaultChildEndsBeforeItsParentWaits(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	// A child starts only after the turn, so the way for one to end during it is a cancel.
	w.role("lead", `
		if [ $BATON_TURN != 1 ]; then cat; exit; fi
		create Early worker | tr -d '"' | keep early
		create Instant worker
		await cancelled`, "team: [worker]", "after_fan_out: resume")
	w.role("worker", `echo "$(cat) is ready"`)

	id := w.detach("go")
	early := w.cancel(w.awaitMark("early"))
	require.Equal(t, isCancelled, endingOf(early))
	w.mark("cancelled")
	task := w.wait(id).done()

	assert.Contains(t, task.Text, early.ID+" (worker) ended cancelled")
	assert.Contains(t, task.Text, "Instant is ready")
}

func TestFaultDependencyDoesNotEndDone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(w *world, id string)
		want ending
	}{
		"fails":     {func(w *world, _ string) { w.mark("fail") }, ending{api.StatusFailed, api.CodeAgentFailed}},
		"cancelled": {func(w *world, id string) { w.cancel(id) }, isCancelled},
		"terminated": {func(w *world, id string) {
			require.NoError(w.t, w.temporal().TerminateWorkflow(w.t.Context(), id, "", "by the test"))
		}, ending{api.StatusCancelled, api.CodeTerminated}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.role("lead", `
				a=$(create A doomed)
				b=$(create B worker "\"depends_on\": [$a]")
				create C worker "\"depends_on\": [$b]"
				create D worker`, "team: [doomed, worker]")
			w.role("doomed", `echo draft >draft.txt; echo "half of A"; mark pid $$; mark a "$BATON_TASK_ID"; await fail; exit 1`)
			w.role("worker", `mark ran "$(sed -n 1p)"; echo "the other branch went on"`)

			id := w.detach("go")
			a := w.awaitMark("a")
			c.end(w, a)
			task := w.wait(id).ended(api.StatusFailed, api.CodeChildFailed)

			require.Equal(t, []ending{c.want, isBlocked, isBlocked, isDone}, endings(task.Children))
			assert.Equal(t, []string{"D"}, w.lines("ran"))
			assert.Contains(t, task.Text, "It depends on "+a+", which ended "+string(c.want.Status))
			assert.Contains(t, task.Text, "the other branch went on")
			assert.Contains(t, task.Children[0].Text, "half of A")
			assert.Equal(t, "draft", w.branchFile(task.Children[0].Branch, "draft.txt"))
			assert.NotContains(t, w.branchFiles(task.Branch), "draft.txt", "only work that is done is merged")
			assert.False(t, slices.ContainsFunc(w.awaitPIDs("pid", 1), alive))
		})
	}
}

func TestFaultChildReturnsFiveMegabytes(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	big := strings.Repeat("0123456789abcdé\n", 5<<20/17) + "the end"
	w.write(w.marks+"/big", big)
	w.role("lead", `if [ $BATON_TURN = 1 ]; then must assign_middle '{"task": "go"}'; else keep message; fi`, "team: [middle]")
	w.role("middle", `create Big worker`, "team: [worker]")
	w.role("worker", `cat "$MARKS/big"`)

	task := w.run("go").done()

	tasks := flatten(task)
	require.Len(t, tasks, 3)
	assert.Equal(t, digestOf(big), digestOf(tasks[2].Text))
	assert.Equal(t, digestOf("## Big\n\n"+big), digestOf(tasks[1].Text))
	assert.Less(t, len(w.marked("message")), 2*api.InlineResultBytes)
	assert.Contains(t, w.marked("message"), "read_result")
	c := w.temporal()
	for _, task := range tasks {
		described, err := c.DescribeWorkflowExecution(t.Context(), task.ID, "")
		require.NoError(t, err)
		assert.Less(t, described.GetWorkflowExecutionInfo().GetHistorySizeBytes(), int64(100<<10), task.ID)
	}
}
