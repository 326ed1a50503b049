package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestRunPrintsOnlyTheResultOnStdout(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `echo noise >&2; echo "the answer"`)
	id := w.uniqueID()

	r := w.baton("run", "--id", id, "go").ok()

	assert.Equal(t, "the answer\n", r.stdout)
	for _, part := range []string{w.engine().UI + "namespaces/default/workflows/" + id + "\n", "baton/" + id, "$0.00"} {
		assert.Contains(t, r.stderr, part)
	}
}

func TestTaskJSONHasEveryField(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `true`)

	fields := decode[map[string]any](w.run("go").ok())

	assert.Subset(t, fields, map[string]any{
		"role": "lead", "title": "go", "status": "done", "code": "", "text": "", "output": nil, "depth": 0.0, "resumes": 0.0,
		"spawned_by": "", "issue_id": nil, "waiting_on": "", "warnings": []any{}, "children": []any{},
		"usage": map[string]any{"usd": 0.0, "tokens": 0.0, "estimated": false},
		"grant": map[string]any{"backend": "command", "model": "", "repo": "", "tools": []any{}, "budget": 4.0, "priority": 10.0, "read_only": false},
	})
}

func TestPromptOnStdinStaysText(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `tee prompt.txt`)
	prompt := "--héllo `date` $(date) {{prompt}} \"it's\" <b>\r\n\n"
	prompt += strings.Repeat("x", api.MaxPromptBytes-len(prompt))

	task := w.startWithInput(prompt, "run", "--json", "-").wait().done()

	assert.Equal(t, digestOf(prompt), digestOf(task.Text))
	assert.Equal(t, digestOf(prompt), digestOf(w.branchFile(task.Branch, "prompt.txt")))
}

func TestSameIDAttaches(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `mark runs; await finish; must return_result "{\"text\": \"$(cat)\"}"`)
	id := w.uniqueID() + ` nightly/2026: "é"`

	racing := lo.Times(3, func(int) *command { return w.start("run", "--json", "--id", id, "first") })
	w.awaitMark("runs")
	late := w.start("run", "--json", "--id", id, "while it runs")
	w.eventually("the late command to attach", func() bool { return strings.Contains(w.read(late.stderr), "attaching") })
	w.mark("finish")

	for _, c := range append(racing, late) {
		task := c.wait().done()
		assert.Equal(t, id, task.ID)
		assert.Equal(t, "first", task.Text)
	}
	assert.Equal(t, "first", w.run("--id", id, "after its end").done().Text)
	assert.Len(t, w.lines("runs"), 1)
}

func TestDetachWaitAndList(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `await finish; create A worker`, "team: [worker]")
	w.role("worker", `echo worked`)
	older := w.run("--role", "worker", "older").done()

	id := strings.TrimSpace(w.baton("run", "--detach", "newer").ok().stdout)
	early := w.baton("wait", "--json", "--timeout", "200ms", id).exits(1).task()
	assert.False(t, early.Status.Ended())
	w.mark("finish")
	task := w.wait(id).done()

	assert.Equal(t, task, w.show(id))
	assert.Equal(t, task, w.cancel(id), "cancelling an ended task changes nothing")
	assert.Equal(t, "worked\n", w.wait(task.Children[0].ID).done().Text)
	ids := func(args ...string) []string {
		return lo.Map(w.tasks(args...), func(task api.Task, _ int) string { return task.ID })
	}
	assert.Equal(t, []string{id, older.ID}, ids())
	assert.Equal(t, []string{id}, ids("--limit", "1"))
	assert.Empty(t, ids("-C", w.marks))
}

func TestLogsFollowsUntilTheEnd(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		if [ $BATON_TURN = 1 ]; then echo "first words"; await seen; must assign_worker '{"task": "go"}'; exit; fi
		echo "a complaint" >&2; echo "last words"`, "team: [worker]")
	w.role("worker", `true`)

	id := w.detach("the prompt")
	logs := w.start("logs", "-f", id)
	w.eventually("the first words in the log", func() bool { return strings.Contains(w.read(logs.stdout), "first words") })
	w.mark("seen")
	out := logs.wait().ok().stdout

	for _, part := range []string{"the prompt", "first words", "a complaint", "last words"} {
		assert.Equal(t, 1, strings.Count(out, part), "%q in:\n%s", part, out)
	}
	events := decode[[]api.Event](w.baton("logs", "--json", id).ok())
	steps := lo.Map(events, func(e api.Event, _ int) api.Event { return api.Event{Turn: e.Turn, Kind: e.Kind, Tool: e.Tool} })
	assert.Subset(t, steps, []api.Event{
		{Turn: 1, Kind: api.EventMessage}, {Turn: 1, Kind: api.EventText}, {Turn: 2, Kind: api.EventMessage}, {Turn: 2, Kind: api.EventStderr},
	})
}

func TestCtrlCDetaches(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `mark runs; await finish; printf finished`)

	run := w.start("run", "--json", "go")
	w.awaitMark("runs")
	require.NoError(t, run.Process.Signal(os.Interrupt))
	r := run.wait().exits(1)
	id := w.awaitTasks(1)[0].ID
	assert.Contains(t, r.stderr+r.stdout, "baton wait "+id)
	w.mark("finish")

	assert.Equal(t, "finished", w.wait(id).done().Text)
	assert.Len(t, w.lines("runs"), 1)
}
