package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
)

// scriptedTask returns an entry of a task file whose agent is a script.
func scriptedTask(w *world, script string, keys ...string) string {
	argv := lo.Must(json.Marshal([]string{"sh", "-euc", fmt.Sprintf(prelude, w.marks) + script}))
	return "{" + strings.Join(append([]string{"prompt: go", "command: " + string(argv)}, keys...), ", ") + "}"
}

// taskFile writes tasks.yaml, with entry i on line i+2.
func (w *world) taskFile(entries ...string) {
	w.write("tasks.yaml", "tasks:\n- "+strings.Join(entries, "\n- ")+"\n")
}

func TestTaskFileRunsEveryTask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	base := w.git("rev-parse", "HEAD")
	w.write("later", "")
	w.commit("Later")
	w.role("dev", `mark runs; echo "$(cat) $A $B" $(ls)`, "env: {A: role, B: role}", "budget: 2", "prompt_template: 'Do {{prompt}}'")
	w.taskFile(
		"{prompt: this, role: dev, title: First, env: {B: hunter2}, repo: acme/widgets, budget: 1}",
		scriptedTask(w, asJob("")+`tool --list | keep tools; must queue_task '{"prompt": "job", "tools": ["merge_pr"]}'`,
			"tools: [merge_pr, comment]", "spawn_policy: {}", "priority: high"),
		scriptedTask(w, "exit 3"),
	)
	key := w.uniqueID()
	args := []string{"--file", "tasks.yaml", "--id", key, "--base", base, "--budget", "3", "--model", "nano"}

	tasks := decode[[]api.Task](w.run(args...).exits(1))
	require.Equal(t, []ending{isDone, isDone, {api.StatusFailed, api.CodeAgentFailed}}, endings(tasks))
	assert.Equal(t, []string{key + "-1", key + "-2", key + "-3"}, lo.Map(tasks, func(t api.Task, _ int) string { return t.ID }))
	assert.Equal(t, "First", tasks[0].Title)
	assert.Equal(t, "Do this role hunter2 README.md\n", tasks[0].Text)
	assert.Equal(t, api.TaskGrant{Backend: "command", Model: "haiku", Repo: "acme/widgets", Tools: []string{}, Budget: 1, Priority: 10}, tasks[0].Grant)
	assert.Equal(t, api.TaskGrant{Backend: "command", Model: "haiku", Tools: []string{"comment", "merge_pr"}, Budget: 3, Priority: 20}, tasks[1].Grant)
	assert.NotContains(t, w.marked("tools"), "create_task")
	require.Len(t, tasks[1].Children, 1)
	assert.Equal(t, []string{"merge_pr"}, tasks[1].Children[0].Grant.Tools)

	again := w.baton(append([]string{"run"}, args...)...).exits(1)
	assert.Contains(t, again.stdout, "## First ("+key+"-1)\n\nDo this")
	assert.Equal(t, key+"-1\n"+key+"-2\n"+key+"-3\n", w.baton(append([]string{"run", "--detach"}, args...)...).ok().stdout)
	assert.Len(t, w.lines("runs"), 1)
	w.awaitTasks(3)
}

func TestTaskFileKeepsItsKeysToOneTaskAndOutOfHistory(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("dev", `mark seen "${KEY-none}"; [ -z "${KEY-}" ] || create A dev >/dev/null`, "team: [dev]")
	w.taskFile("{prompt: go, env: {KEY: hunter2}, tools: [merge_pr]}")

	root := decode[[]api.Task](w.run("--file", "tasks.yaml", "--role", "dev").ok())[0]
	assert.Equal(t, []string{"hunter2", "none"}, w.lines("seen"))
	require.Len(t, root.Children, 1)
	assert.Empty(t, root.Children[0].Grant.Tools)

	var history strings.Builder
	for events := w.temporal().GetWorkflowHistory(t.Context(), root.ID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		history.WriteString(event.String())
	}
	assert.Contains(t, history.String(), "merge_pr")
	assert.NotContains(t, history.String(), "hunter2")
}

func TestTaskFileWithABadEntryStartsNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	good := scriptedTask(w, "mark ran", "priority: urgent")
	for _, bad := range []struct {
		entry, field string
		exit         int
		code         api.Code
	}{
		{"{prompt: x, backend: nothing}", ".backend", 2, api.CodeBadArgument},
		{"{prompt: x, command: [no-such-program]}", ".command", 1, api.CodeAgentMissing},
		{"{prompt: x}", "", 1, api.CodeAgentMissing},
	} {
		w.taskFile(good, bad.entry)
		assert.Regexp(t, `^tasks.yaml:3:\d+: tasks\[1\]`+bad.field+":", w.run("--file", "tasks.yaml").refused(bad.exit, bad.code))
	}
	w.taskFile(good)
	assert.Empty(t, w.tasks())
	w.run("--file", "tasks.yaml", "--base", "nowhere").refused(2, api.CodeBadArgument)
	assert.Empty(t, w.marked("ran"))
}

func TestTaskFileDetachedSaysWhichTasksAWorkerRefused(t *testing.T) {
	t.Parallel()
	w := newHosted(t, forges.NewGitHub(t), "").world
	w.taskFile(scriptedTask(w, "true", "priority: urgent"), scriptedTask(w, "true", "repo: ann/missing"))

	r := w.baton("run", "--file", "tasks.yaml", "--detach")

	assert.Equal(t, 1, r.code, r)
	ids := strings.Fields(r.stdout)
	require.Len(t, ids, 2, r)
	assert.Contains(t, r.stderr, ids[1]+" failed: "+string(api.CodeNotFound))
	w.wait(ids[0]).done()
}

func TestTaskFileNeedsNoTrustButItsProjectDoes(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w = w.at(w.dir + "/stranger")
	w.taskFile(scriptedTask(w, "echo ran"))
	assert.Equal(t, "ran\n", decode[[]api.Task](w.run("--file", "tasks.yaml").ok())[0].Text)
	w.role("other", "")
	w.run("--file", "tasks.yaml").refused(1, api.CodeUntrustedProject)
}

func TestTaskFileDetachesAtCtrlC(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.taskFile(scriptedTask(w, "await release"), scriptedTask(w, "await release"))
	key := w.uniqueID()
	run := w.start("run", "--file", "tasks.yaml", "--id", key)
	w.eventually("progress", func() bool { return strings.Contains(w.read(run.stderr), key+"-2 running") })
	require.NoError(t, run.Process.Signal(os.Interrupt))
	assert.Contains(t, run.wait().exits(1).stderr, key+"-2")

	w.mark("release")
	assert.Equal(t, []ending{isDone, isDone}, endings(decode[[]api.Task](w.run("--file", "tasks.yaml", "--id", key).ok())))
}
