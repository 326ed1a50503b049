package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// A badCall is a tool call that must be refused, with a message that says something.
type badCall struct {
	call string
	code api.Code
	says string
}

// tryAll returns a script that makes each call, and a check of the refusals.
func (w *world) tryAll(calls ...badCall) (script string, check func()) {
	for i, c := range calls {
		script += fmt.Sprintf("\ntool %s >\"$MARKS/refusal%d\" && mark exit 0 || mark exit $?", c.call, i)
	}
	return script, func() {
		w.t.Helper()
		require.Len(w.t, w.lines("exit"), len(calls))
		for i, c := range calls {
			refusal := w.refusal(fmt.Sprint("refusal", i))
			assert.Equal(w.t, "1", w.lines("exit")[i], c.call)
			assert.Equal(w.t, c.code, refusal.Code, c.call)
			assert.Contains(w.t, refusal.Message, c.says, c.call)
		}
	}
}

func TestBadCallsCreateNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.write(w.marks+"/huge", `{"task": "`+strings.Repeat("x", api.MaxPromptBytes+1)+`"}`)
	script, check := w.tryAll(
		badCall{`create_task '{"title": "A", "assigned_to": "nobody"}'`, api.CodeUnknownRole, "nobody"},
		badCall{`assign_worker`, api.CodeBadArgument, "task"},
		badCall{`assign_worker - <"$MARKS/huge"`, api.CodeTooLarge, "task"},
	)
	w.role("lead", script, "team: [worker]")
	w.role("worker", `true`)

	task := w.run("go").done()

	check()
	assert.Equal(t, []string{"worker"}, w.refusal("refusal0").Allowed)
	assert.Empty(t, task.Children)
}

func TestOneAssignmentATurnInOneStyle(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	script, check := w.tryAll(
		badCall{`assign_worker '{"task": "first"}'`, api.CodeTurnOver, "end your turn"},
		badCall{`return_result '{"text": "early"}'`, api.CodeTurnOver, "end your turn"},
	)
	w.role("lead", `
		if [ $BATON_TURN = 2 ]; then tool create_task '{"title": "A", "assigned_to": "worker"}' | keep later; exit; fi
		must assign_worker '{"task": "first"}'`+script, "team: [worker]")
	w.role("worker", `true`)

	task := w.run("go").done()

	check()
	assert.Equal(t, api.CodeStyleLocked, w.refusal("later").Code, "the style outlasts a resume")
	assert.Len(t, task.Children, 1)
}

func TestMaxTasksCountsAWholeLife(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	script, check := w.tryAll(
		badCall{`create_task '{"title": "D", "assigned_to": "worker"}'`, api.CodeMaxTasks, "3"},
		badCall{`assign_worker '{"task": "D"}'`, api.CodeStyleLocked, "create_task"},
	)
	w.role("lead", `
		case $BATON_TURN in
		1) create Same worker; create Same worker ;;
		2) create C worker`+script+` ;;
		esac`, "team: [worker]", "after_fan_out: resume", "max_tasks: 3")
	w.role("worker", `true`)

	task := w.run("go").done()

	check()
	assert.Equal(t, []ending{isDone, isDone, isDone}, endings(task.Children))
}

func TestDepthIsBounded(t *testing.T) {
	t.Parallel()
	for setting, depth := range map[string]int{"": 2, "1": 1, "0": 0} {
		t.Run(fmt.Sprint("max_depth ", depth), func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t).outsideGit()
			w.setenv("BATON_ORCHESTRATION_MAX_DEPTH=" + setting)
			w.role("lead", `[ $BATON_TURN != 1 ] || tool assign_lead '{"task": "deeper"}' | keep reply`, "team: [lead]")

			tasks := flatten(w.run("go").done())

			require.Len(t, tasks, depth+1)
			deepest := tasks[depth]
			assert.Equal(t, depth, deepest.Depth)
			assert.Equal(t, api.CodeDepthExceeded, w.refusal("reply").Code)
			require.Len(t, deepest.Warnings, 1)
			assert.Contains(t, deepest.Warnings[0], "depth-exceeded")
		})
	}
}

func TestTokenOfAnEarlierTurnIsStale(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		if [ $BATON_TURN = 1 ]; then mark token "$BATON_MCP_TOKEN"; must assign_worker '{"task": "first"}'; exit; fi
		BATON_MCP_TOKEN=$(cat "$MARKS/token")
		tool assign_worker '{"task": "second"}' | keep reply`, "team: [worker]")
	w.role("worker", `true`)

	task := w.run("go").done()

	assert.Equal(t, api.CodeStaleAttempt, w.refusal("reply").Code)
	assert.Len(t, task.Children, 1)
}

func TestRolesAreReadOnceForTheWholeTree(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `mark started; await edited; create A worker`, "team: [worker]")
	w.role("worker", `echo "as at the start"`)

	id := w.detach("go")
	w.awaitMark("started")
	w.role("worker", `echo edited`)
	w.mark("edited")

	assert.Contains(t, w.wait(id).done().Text, "as at the start")
}
