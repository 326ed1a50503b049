package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
)

// A queued task runs its caller's command, so a script that queues begins with
// what its copy does. A copy is told apart by its prompt, which begins with "job".
func asJob(script string) string {
	return "message=$(cat)\ncase $message in job*)\n" + script + "\nexit 0;; esac\n"
}

// queueCalls returns a script that calls queue_task with each of the arguments,
// and keeps reply i in the mark "queue<i>".
func queueCalls(arguments ...string) (script string) {
	for i, args := range arguments {
		script += fmt.Sprintf("{ tool queue_task '%s' || true; } | keep queue%d\n", args, i)
	}
	return script
}

// awaitChildren waits until every child of a task has ended, and returns the task.
func (w *world) awaitChildren(task api.Task) api.Task {
	w.t.Helper()
	for _, child := range task.Children {
		w.wait(child.ID).task()
	}
	return w.show(task.ID)
}

func TestQueueWithAnEmptyPolicyMakesOneCopy(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", asJob("echo copy")+queueCalls(
		`{"prompt": "job", "backend": "command"}`, `{"prompt": "job", "model": "opus"}`, `{"prompt": "job", "repo": "a/b"}`,
		`{"prompt": "job", "budget": 1}`, `{"prompt": "job"}`, `{"prompt": "job again"}`,
	), "spawn_policy: {}", "model: opus", "permissions: [comment]", "read_only: true", "priority: 30", "budget: 1")

	root := w.awaitChildren(w.run("go").done())
	for i := range 4 {
		refusal := w.refusal(fmt.Sprint("queue", i))
		assert.Equal(t, api.CodeNotAllowed, refusal.Code, i)
		assert.Equal(t, []string{}, refusal.Allowed, i)
	}
	assert.Equal(t, api.CodeMaxTasks, w.refusal("queue5").Code)
	require.Equal(t, []ending{isDone}, endings(root.Children))
	child := root.Children[0]
	assert.Equal(t, child.ID, markedJSON[api.Reply](w, "queue4").TaskID)
	assert.Equal(t, root.ID, child.SpawnedBy)
	assert.Equal(t, api.TaskGrant{Backend: "command", Model: "opus", Tools: []string{"comment"}, Budget: 4, Priority: 10, ReadOnly: true}, child.Grant)
}

func TestQueuePlannerQueuesImplementors(t *testing.T) {
	t.Parallel()
	w := newWorld(t) // A role in the shared home would be every project's.
	w.write(w.home+"/roles/planner.json", `{
  "name": "planner",
  "permissions": ["manage_issues"],
  "read_only": true,
  "prompt_template": "Project {{project_name}}. Decompose the open work into leaves, then queue one implementor per leaf with queue_task, binding and claiming its issue and passing tools: [\"create_pr\", \"work_issues\"].",
  "dispatch": { "trigger": "idle", "max": 1 },
  "spawn_policy": {
    "tools": ["create_pr", "work_issues"],
    "max_tasks": 5,
    "allow_pre_claim": true,
    "max_budget": 8.0,
    "read_only": false
  }
}`)
	w.taskFile(scriptedTask(w, asJob("")+"echo \"$message\"\n"+queueCalls(append(
		[]string{`{"prompt": "job", "tools": ["create_pr", "work_issues"]}`}, lo.RepeatBy(5, func(int) string { return `{"prompt": "job"}` })...,
	)...), "role: planner"))

	root := decode[[]api.Task](w.run("--file", "tasks.yaml").ok())[0]
	assert.Contains(t, root.Text, "Project project. Decompose")
	assert.Equal(t, api.TaskGrant{Backend: "command", Tools: []string{"manage_issues"}, Budget: 4, Priority: 10, ReadOnly: true}, root.Grant)
	require.Len(t, root.Children, 5)
	assert.Equal(t, api.TaskGrant{Backend: "command", Tools: []string{"create_pr", "work_issues"}, Budget: 8, Priority: 10}, root.Children[0].Grant)
	assert.Equal(t, api.TaskGrant{Backend: "command", Tools: []string{"manage_issues"}, Budget: 8, Priority: 10}, root.Children[1].Grant)
	assert.Equal(t, api.CodeMaxTasks, w.refusal("queue5").Code)
}

func TestQueuedTaskOutlivesItsCaller(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("worker", "")
	w.role("lead", `message=$(cat)
case $message in job*)
	echo "$message $SECRET $(cat draft)" | keep given
	keep system <"$BATON_SYSTEM_PROMPT_FILE"
	tool --list | keep tools
	must report_usage '{"usd": 3}'
	mark running; await release
	echo late >late; exit 0;;
esac
echo unsaved >draft
must report_usage '{"usd": 0.25}'
must queue_task '{"prompt": "job"}'
await running`, "spawn_policy: {}", "team: [worker]", "budget: 1", "env: {SECRET: inherited}",
		"system_prompt: Be the boss.", "prompt_template: 'Boss: {{prompt}}'")

	run := w.run("go")
	root := run.done()
	require.Len(t, root.Children, 1)
	id := root.Children[0].ID
	assert.Equal(t, api.StatusRunning, root.Children[0].Status)
	assert.Contains(t, run.stderr, "The queued task "+id+" goes on")
	assert.Contains(t, w.wait(root.ID).ok().stderr, "The queued task "+id+" goes on")
	assert.Contains(t, w.baton("list").ok().stdout, "done +1 queued")
	assert.Equal(t, "job inherited unsaved\n", w.marked("given"))
	assert.NotContains(t, w.marked("system"), "boss")
	assert.NotContains(t, w.marked("system"), "Your team")
	assert.ElementsMatch(t, []string{"return_result", "ask_user", "report_usage"}, markedJSON[[]string](w, "tools"))

	w.mark("release")
	child := w.wait(id).done()
	assert.Equal(t, "late", w.branchFile(child.Branch, "late"))
	assert.NotContains(t, w.branchFiles(root.Branch), "late")
	listed := w.awaitTasks(1)
	assert.Equal(t, []ending{isDone}, endings(listed[0].Children))
	assert.InDelta(t, 0.25, listed[0].Usage.USD, 0)
	assert.InDelta(t, 3, listed[0].Children[0].Usage.USD, 0)
}

func TestCancelReachesQueuedTasks(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]ending{"hang": isCancelled, "true": isDone} {
		t.Run("after "+name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			queues := asJob("mark pids $$; hang") + `must queue_task '{"prompt": "job"}'` + "\n"
			w.role("lead", queues+"create A worker >/dev/null", "team: [worker]", "spawn_policy: {}")
			w.role("worker", queues+name, "spawn_policy: {}")
			id := w.detach("go")
			pids := w.awaitPIDs("pids", 2)
			if want == isDone {
				w.wait(id).done()
			}
			assert.Equal(t, []ending{want, isCancelled, want, isCancelled}, endings(flatten(w.cancel(id))))
			assert.False(t, lo.SomeBy(pids, alive))
		})
	}
}

func TestQueueCountHoldsAcrossACrashAndAResume(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("worker", "")
	w.role("lead", asJob("")+`
if [ "$BATON_RESUMES" = 0 ]; then
	must queue_task '{"prompt": "job 1"}'
	mark first "$(echo $reply)"
	await crashed
	must queue_task '{"prompt": "job 2"}'
	must assign_worker '{"task": "x"}'
else
`+queueCalls(`{"prompt": "job 1"}`, `{"prompt": "job 3"}`)+"fi", "team: [worker]", "spawn_policy: {max_tasks: 2}")

	id := w.detach("go")
	w.awaitMark("first")
	w.killEngine()
	w.mark("crashed")
	root := w.wait(id).done()

	replies := w.lines("first")
	require.Len(t, replies, 2)
	assert.Equal(t, replies[0], replies[1], "the repeated call gets the same task")
	assert.Equal(t, []string{id, id, ""}, lo.Map(root.Children, func(c api.Task, _ int) string { return c.SpawnedBy }))
	assert.Equal(t, api.CodeMaxTasks, w.refusal("queue0").Code)
	assert.Equal(t, api.CodeMaxTasks, w.refusal("queue1").Code)
}

func TestQueuePolicyOnAWorkflowsInput(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", asJob("")+`must queue_task '{"prompt": "job", "model": "nano"}'`)
	c := w.temporal()
	start := func(suffix, policy string) result {
		id := w.uniqueID() + suffix
		_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: api.TaskQueue}, api.TaskWorkflow,
			api.Request{Project: w.project, Prompt: api.Inline("go"), SpawnPolicy: json.RawMessage(policy)})
		require.NoError(t, err)
		return w.wait(id)
	}
	root := start("", `{"models": ["nano"], "max_budget": 2}`).done()
	require.Len(t, root.Children, 1)
	assert.Equal(t, api.TaskGrant{Backend: "command", Model: "haiku", Tools: []string{}, Budget: 2, Priority: 10}, root.Children[0].Grant)

	text := start("bad", `{"max_tasks": 0}`).ended(api.StatusFailed, api.CodeBadArgument).Text
	assert.Regexp(t, `:1:\d+: spawn_policy\.max_tasks`, text)
	assert.Equal(t, 1, strings.Count(text, "bad-argument"))
}
