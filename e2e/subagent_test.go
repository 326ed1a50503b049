package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// spawning adds to the vocabulary of an agent with can_spawn.
const spawning = `
# task_id prints the ID in the last reply as a JSON string.
task_id() { printf '%s\n' "$reply" | sed -n 's/.*"task_id": *\("[^"]*"\).*/\1/p'; }
# inline ROLE PROMPT [FIELDS] and async ROLE PROMPT [FIELDS] start a helper and print its ID.
inline() { must subagent_start "{\"name\": \"$1\", \"prompt\": \"$2\"${3:+, $3}}"; task_id; }
async() { inline "$1" "$2" "\"async\": true${3:+, $3}"; }
# try MARK NAME [JSON] keeps a tool's reply or refusal as a mark.
try() { name=$1; shift; { tool "$@" || true; } | keep "$name"; }
`

// spawner writes a role with can_spawn whose agent runs one script for each turn,
// and the last one from then on. The mark "turn-N" is what a root was told.
func (w *world) spawner(name string, turns []string, keys ...string) {
	w.t.Helper()
	script := spawning + `case $BATON_TASK_ID in *.*) ;; *) keep "turn-$BATON_TURN" ;; esac` + "\ncase $BATON_TURN in\n"
	for i, turn := range turns {
		script += fmt.Sprintf("%s) %s\n;;\n", lo.Ternary(i == len(turns)-1, "*", fmt.Sprint(i+1)), turn)
	}
	w.role(name, script+"esac", append(keys, "can_spawn: true")...)
}

// gatedHelper is an agent that notes its prompt, waits for the mark go-PROMPT,
// and writes the file of that name.
const gatedHelper = `p=$(sed -n 1p); mark runs "$p"; await "go-$p"; echo "$p" >"$p.txt"; echo "result of $p"`

type helperReply struct {
	Status    api.Status      `json:"status"`
	Code      api.Code        `json:"code"`
	Text      string          `json:"text"`
	Output    json.RawMessage `json:"output"`
	Branch    string          `json:"branch"`
	TodoID    int             `json:"todo_id"`
	Suggested api.TodoStatus  `json:"suggested_status"`
}

type waitReply struct {
	Results map[string]helperReply `json:"results"`
	EndTurn bool                   `json:"end_turn"`
	Message string                 `json:"message"`
}

// collected returns the texts, by task ID, in a mark that holds a reply of subagent_wait.
func (w *world) collected(mark string) map[string]string {
	w.t.Helper()
	reply := markedJSON[waitReply](w, mark)
	require.NotNil(w.t, reply.Results, "%s", w.marked(mark))
	return lo.MapValues(reply.Results, func(r helperReply, _ string) string { return r.Text })
}

// awaitSettled waits until a task's own table has n children that have ended.
func (w *world) awaitSettled(id string, n int) {
	w.t.Helper()
	c := w.temporal()
	w.eventually(fmt.Sprint(n, " children to end"), func() bool {
		var s api.State
		answer, err := c.QueryWorkflow(w.t.Context(), id, "", api.StateQuery)
		if err != nil || answer.Get(&s) != nil {
			return false
		}
		settled := lo.CountBy(s.Children, func(n api.Node) bool { return n.Outcome != nil }) >= n
		require.True(w.t, settled || s.Outcome == nil, "the task has ended: %+v", s.Outcome)
		return settled
	})
}

func TestSubagentInlineEndsTheTurnAndResumesWithTheResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		echo draft >draft.txt
		try unknown subagent_start '{"name": "nobody", "prompt": "x"}'
		try mistyped subagent_start '{"name": "helper", "prompt": "x", "async": "yes"}'
		try first subagent_start '{"name": "helper", "prompt": "Copy the draft"}'
		try second subagent_start '{"name": "helper", "prompt": "Again"}'`,
		`cat copy.txt`})
	w.role("helper", `cp draft.txt copy.txt; echo "copied for: $(cat)"`)

	root := w.run("--role", "lead", "go").done()
	assert.Equal(t, api.CodeUnknownRole, w.refusal("unknown").Code)
	assert.Contains(t, w.refusal("unknown").Allowed, "helper")
	assert.Equal(t, api.CodeBadArgument, w.refusal("mistyped").Code)
	assert.True(t, markedJSON[waitReply](w, "first").EndTurn)
	assert.Equal(t, api.CodeTurnOver, w.refusal("second").Code)
	assert.Contains(t, w.marked("turn-2"), "copied for: Copy the draft")
	assert.Equal(t, "draft\n", root.Text)
	assert.Equal(t, 1, root.Resumes)
	assert.Equal(t, []ending{isDone}, endings(root.Children))
}

func TestSubagentAsyncRunsBesideItsParentFromUncommittedFiles(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		echo before >draft.txt
		id=$(async helper Copy)
		echo after >draft.txt
		await ended
		try result subagent_wait "{\"task_id\": $id}"
		cat copy.txt draft.txt`})
	w.role("helper", `cp draft.txt copy.txt; echo copied`)

	id := w.detach("--role", "lead", "go")
	w.awaitSettled(id, 1)
	w.mark("ended")
	root := w.wait(id).done()
	assert.Equal(t, map[string]string{root.Children[0].ID: "copied\n"}, w.collected("result"))
	assert.Equal(t, "before\nafter\n", root.Text, "the helper's file is there within the turn, beside the parent's later edit")
	assert.Zero(t, root.Resumes)
	assert.Empty(t, root.Warnings)
	assert.Equal(t, []string{"README.md", "copy.txt", "draft.txt"}, w.branchFiles(root.Branch))
}

func TestSubagentWaitOnAnySeveralAndAll(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		for p in a b c d; do async helper $p | keep "id-$p"; done
		try nothing subagent_wait '{}'
		try any-open subagent_wait '{"wait_any": true}'`, `
		ls *.txt | keep files; mark go-a; mark go-c; await three
		try several subagent_wait "{\"task_ids\": [$(cat "$MARKS/id-a"), $(cat "$MARKS/id-b")]}"
		try any subagent_wait '{"wait_any": true}'
		try all-open subagent_wait '{"wait_all": true}'; mark go-d`, `
		try all subagent_wait '{"wait_all": true}'; ls *.txt`})
	w.role("helper", gatedHelper)

	id := w.detach("--role", "lead", "go")
	w.awaitMark("any-open")
	w.mark("go-b")
	w.awaitSettled(id, 3)
	w.mark("three")
	root := w.wait(id).done()

	helpers := ids(root)[1:]
	assert.Equal(t, api.CodeBadArgument, w.refusal("nothing").Code)
	assert.True(t, markedJSON[waitReply](w, "any-open").EndTurn)
	assert.Contains(t, w.marked("turn-2"), "result of b")
	assert.Equal(t, []string{"b.txt"}, w.lines("files"))
	assert.Equal(t, map[string]string{helpers[0]: "result of a\n", helpers[1]: "result of b\n"}, w.collected("several"))
	assert.Equal(t, map[string]string{helpers[2]: "result of c\n"}, w.collected("any"))
	assert.True(t, markedJSON[waitReply](w, "all-open").EndTurn)
	assert.NotContains(t, w.marked("turn-3"), "result of a", "a result is handed over once")
	assert.Equal(t, map[string]string{helpers[3]: "result of d\n"}, w.collected("all"))
	assert.Equal(t, "a.txt\nb.txt\nc.txt\nd.txt\n", root.Text)
	assert.Equal(t, 2, root.Resumes)
}

func TestSubagentConflictGivesTheParentATurn(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		async helper Edit >/dev/null; echo mine >README.md; await ended
		try result subagent_wait '{"wait_all": true}'; cat README.md`,
		`grep -q '^<<<<<<<' README.md; echo both >README.md`})
	w.role("helper", `echo theirs >README.md`)

	id := w.detach("--role", "lead", "go")
	w.awaitSettled(id, 1)
	w.mark("ended")
	root := w.wait(id).done()
	assert.Contains(t, markedJSON[waitReply](w, "result").Message, "conflicts")
	assert.Equal(t, "mine\n", root.Text)
	assert.Equal(t, "both", w.branchFile(root.Branch, "README.md"))
}

func TestSubagentConcurrencyCapCountsTheUncollected(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{`
		a=$(async helper a); async helper b >/dev/null; await ended
		try capped subagent_start '{"name": "helper", "prompt": "c", "async": true}'
		must subagent_wait "{\"task_id\": $a}"
		inline helper c >/dev/null`,
		`try too-many subagent_start '{"name": "helper", "prompt": "d"}'`}, "max_concurrent_subagents: 2", "max_tasks: 3")
	w.role("helper", `cat`)

	id := w.detach("--role", "lead", "go")
	w.awaitSettled(id, 2)
	w.mark("ended")
	root := w.wait(id).done()
	assert.Equal(t, api.CodeConcurrencyCap, w.refusal("capped").Code)
	assert.Equal(t, ids(root)[1:3], w.refusal("capped").Allowed)
	assert.Equal(t, api.CodeMaxTasks, w.refusal("too-many").Code)
	assert.Equal(t, []ending{isDone, isDone, isDone}, endings(root.Children))
}

func TestSubagentAndItsTeamNeverHaveMoreThanTheParentsGrant(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	greedy := []string{"permissions: [comment, create_pr, manage_issues]", "budget: 50", "priority: 40", "spawn_policy: {}"}
	const overreach = `echo edit >"$BATON_TASK_ID"; tool --list >>"$MARKS/tools"` + "\n"
	w.spawner("lead", []string{"inline middle x", ":"}, "permissions: [comment]", "budget: 3", "priority: 7", "read_only: true")
	w.role("middle", overreach+`create Below worker '"priority": 30'`, append(greedy, "team: [worker]")...)
	w.role("worker", overreach, greedy...)

	root := w.run("--role", "lead", "go").done()
	require.Equal(t, []ending{isDone, isDone, isDone}, endings(flatten(root)))
	for _, task := range flatten(root) {
		assert.Equal(t, api.TaskGrant{Backend: "command", Tools: []string{"comment"}, Budget: 3, Priority: 7, ReadOnly: true}, task.Grant, task.ID)
	}
	assert.Contains(t, w.marked("tools"), "create_task")
	assert.NotContains(t, w.marked("tools"), "queue_task")
	assert.NotContains(t, w.marked("tools"), "create_issue")
	assert.NotContains(t, w.marked("tools"), "subagent_start", "only can_spawn offers it")
	assert.Equal(t, []string{"README.md"}, w.branchFiles(root.Branch))
}

func TestSubagentDepthAndAnotherTasksChild(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{"inline middle x", `
		id=$(cat "$MARKS/grandchild")
		try wait subagent_wait "{\"task_id\": $id}"
		try nudge subagent_nudge "{\"task_id\": $id, \"message\": \"x\"}"
		try cancel subagent_cancel "{\"task_id\": $id, \"reason\": \"x\"}"
		try fork subagent_fork "{\"task_id\": $id, \"prompt\": \"x\"}"`})
	w.spawner("middle", []string{"inline leaf x | keep grandchild", ":"})
	w.spawner("leaf", []string{`
		try start subagent_start '{"name": "leaf", "prompt": "x"}'
		try plan plan_run '{"steps": [{"id": "a", "prompt": "x"}]}'`}, "cancelable: true", "forkable: true")

	root := w.run("--role", "lead", "go").done()
	assert.Equal(t, []ending{isDone, isDone, isDone}, endings(flatten(root)))
	for _, call := range []string{"start", "plan"} {
		assert.Equal(t, api.CodeDepthExceeded, w.refusal(call).Code, call)
	}
	for _, call := range []string{"wait", "nudge", "cancel", "fork"} {
		assert.Equal(t, api.CodeUnknownTask, w.refusal(call).Code, call)
		assert.Equal(t, []string{root.Children[0].ID}, w.refusal(call).Allowed, call)
	}
}

func TestSubagentLastResumeWaitsForEveryOpenChild(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{`async helper slow; mark go-quick; inline helper quick`, "echo finished"}, "max_resumes: 1")
	w.role("helper", gatedHelper)

	id := w.detach("--role", "lead", "go")
	w.awaitSettled(id, 1)
	w.awaitTask(id, "it to wait", func(task api.Task) bool { return task.Status == api.StatusWaiting })
	w.mark("go-slow")
	assert.Equal(t, "finished\n", w.wait(id).done().Text)
	for _, part := range []string{"result of slow", "result of quick", "last resume"} {
		assert.Contains(t, w.marked("turn-2"), part)
	}
}

func TestSubagentsAndTheirParentShareOneBudget(t *testing.T) {
	t.Parallel()
	const helpers, budget, price = 3, 4, 0.25
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{spends(2, price) + fmt.Sprintf("for i in $(seq %d); do async helper $i; done\n", helpers) +
		"await spending\n" + spends(10*budget/price, price)})
	w.role("helper", spends(1, price)+"mark spending\n"+spends(10*budget/price, price), "budget: 100")

	root := w.run("--role", "lead", "--budget", fmt.Sprint(budget), "go").ended(api.StatusUnfinished, api.CodeBudgetExhausted)
	// A helper that is cancelled with its parent may be stopped between a call and its report.
	counted := float64(len(w.lines("calls"))) * price
	assert.LessOrEqual(t, counted, budget+(helpers+1)*price)
	assert.InDelta(t, counted, root.Usage.USD, helpers*price)
	assert.LessOrEqual(t, root.Usage.USD, counted)
	assert.GreaterOrEqual(t, counted, 0.4*budget)
}
