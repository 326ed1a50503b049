package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestReturnResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("lead", `must return_result "$(cat)"; printf 'last words'`)

	task := w.run(`{"text": "the answer", "output": {"n": 9007199254740993, "ok": true}}`).done()
	assert.Equal(t, "the answer", task.Text)
	assert.JSONEq(t, `{"n": 9007199254740993, "ok": true}`, string(task.Output))
	assert.Contains(t, string(task.Output), "9007199254740993", "a number is not rounded on its way")

	task = w.run(`{"status": "blocked", "reason": "the key is missing"}`).ended(api.StatusBlocked, "")
	assert.Contains(t, task.Text, "last words")
	assert.Contains(t, task.Text, "the key is missing")
}

func TestOutputReachesWhoeverWaitsForIt(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("lead", `
		if [ $BATON_TURN != 1 ]; then keep parent; exit; fi
		a=$(create A counter)
		create B reader "\"depends_on\": [$a]"`, "team: [counter, reader]", "after_fan_out: resume")
	w.role("counter", `must return_result '{"output": {"apples": 7}}'; printf counted`)
	w.role("reader", `keep dependant`)

	task := w.run("go").done()

	assert.Equal(t, "counted", task.Children[0].Text)
	for _, reader := range []string{"dependant", "parent"} {
		assert.Contains(t, w.marked(reader), "counted")
		assert.Contains(t, w.marked(reader), "apples")
	}
}

func TestListTasksAndReadResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	long := strings.Repeat("é", api.InlineResultBytes/2+100) + "the end"
	w.write(w.marks+"/long", long)
	w.role("lead", `
		if [ $BATON_TURN = 1 ]; then tool --list | keep tools; create Long worker | keep id; tool list_tasks | keep before; exit; fi
		keep message
		tool list_tasks | keep after
		tool read_result "{\"task_id\": $(cat "$MARKS/id")}" | keep page1
		tool read_result "{\"task_id\": $(cat "$MARKS/id"), \"offset\": 16384}" | keep page2`, "team: [worker]", "after_fan_out: resume")
	w.role("worker", `tool --list | keep workertools; cat "$MARKS/long"`)

	task := w.run("go").done()

	assert.Subset(t, markedJSON[[]string](w, "tools"), []string{"assign_worker", "create_task", "list_tasks", "read_result", "return_result"})
	assert.NotContains(t, markedJSON[[]string](w, "workertools"), "create_task")
	type list struct{ Tasks []api.Task }
	assert.Equal(t, []ending{{Status: api.StatusPending}}, endings(markedJSON[list](w, "before").Tasks))
	after := markedJSON[list](w, "after").Tasks
	require.Equal(t, []ending{isDone}, endings(after))
	assert.Equal(t, task.Children[0].ID, after[0].ID)

	type page struct {
		Text string
		Next int `json:"next_offset"`
	}
	first, second := markedJSON[page](w, "page1"), markedJSON[page](w, "page2")
	assert.NotContains(t, w.marked("message"), "the end")
	assert.Contains(t, w.marked("message"), "offset 16384")
	assert.Equal(t, 16384, first.Next)
	assert.Zero(t, second.Next)
	assert.Equal(t, digestOf(long), digestOf(first.Text+second.Text))
}

func TestTimeLimitKeepsTextAndFiles(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `echo draft >draft.txt; echo "so far, so good"; mark pid $$; hang`, "max_duration_secs: 3")

	task := w.run("go").ended(api.StatusUnfinished, api.CodeTimeLimit)

	assert.Contains(t, task.Text, "so far, so good")
	assert.Contains(t, task.Text, "max_duration_secs")
	assert.Equal(t, "draft", w.branchFile(task.Branch, "draft.txt"))
	assert.False(t, alive(w.awaitPIDs("pid", 1)[0]))
}

func TestAgentThatGoesOnAfterItsTurnIsStopped(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		if [ $BATON_TURN != 1 ]; then cat; exit; fi
		mark pid $$; echo plan >plan.txt; must assign_worker '{"task": "go"}'; hang`, "team: [worker]")
	w.role("worker", `echo "the worker read the $(cat plan.txt)"`)

	task := w.run("go").done()

	assert.Contains(t, task.Text, "the worker read the plan")
	pids := w.awaitPIDs("pid", 1)
	assert.Len(t, pids, 1, "the turn is not taken again")
	assert.False(t, alive(pids[0]))
}

func TestBackgroundProcessesEndWithTheTurn(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `setsid sh -c 'echo $$ >"$0/pid"; exec sleep 600' "$MARKS" & await pid; printf finished`)

	assert.Equal(t, "finished", w.run("go").done().Text)
	assert.False(t, alive(w.awaitPIDs("pid", 1)[0]))
}

func TestAgentGetsAMinimalEnvironment(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.machineSettings("pass_env: [LISTED, REPLACED]")
	w.setenv("GITHUB_TOKEN=dummy", "ANTHROPIC_API_KEY=dummy", "SSH_AUTH_SOCK=dummy", "LANG=C", "LISTED=yes", "REPLACED=machine")
	w.write(".baton/roles/lead.yaml", "backend: command\ncommand: [env]\nenv: {OWN: role, REPLACED: role}\n")

	lines := strings.Split(strings.TrimSpace(w.run("go").done().Text), "\n")

	assert.Subset(t, lines, []string{"LANG=C", "LISTED=yes", "OWN=role", "REPLACED=role", "PATH=" + toolsDir})
	var names []string
	for _, line := range lines {
		name, _, _ := strings.Cut(line, "=")
		names = append(names, name)
	}
	assert.ElementsMatch(t, []string{
		"PATH", "HOME", "TMPDIR", "LANG", "LISTED", "OWN", "REPLACED", "BATON_ATTEMPT", "BATON_PROCESS",
		api.EnvTaskID, api.EnvResumes, api.EnvTurn, api.EnvMCPURL, api.EnvMCPToken, api.EnvBin, api.EnvSystemPrompt,
	}, names)
}
