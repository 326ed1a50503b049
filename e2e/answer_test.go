package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// asker asks one question, and returns the answer as its result.
const asker = `if [ "$BATON_TURN" = 1 ]; then
	mark askers $$
	must ask_user '{"question": "Which database?\nBoth are installed."}'
else
	printf 'told: '; cat
fi`

const askerQuestion = "Which database?\nBoth are installed."

// gatedPlan writes a plan whose second step waits for approval, and returns its path.
func (w *world) gatedPlan() string {
	w.role("step", `mark steps "$BATON_TASK_ID"; cat`)
	path := filepath.Join(w.dir, "plan.yaml")
	w.write(path, `steps:
  - {id: build, role: step, prompt: Build it.}
  - {id: ship, role: step, prompt: Ship it., depends_on: [build], approval: true}
  - {id: tell, role: step, prompt: Tell them., depends_on: [ship]}
`)
	return path
}

// awaitNeeds waits until n tasks of a tree wait for a person.
func (w *world) awaitNeeds(id string, n int) api.Task {
	w.t.Helper()
	return w.awaitTask(id, "a person to be needed", func(task api.Task) bool { return len(task.Needs) == n })
}

// awaitNeedsMe waits until `list --needs-me` has exactly these tasks.
func (w *world) awaitNeedsMe(ids ...string) (tasks []api.Task) {
	w.t.Helper()
	w.eventually(fmt.Sprint("--needs-me to list ", ids), func() bool {
		tasks = w.tasks("--needs-me")
		return lo.ElementsMatch(ids, lo.Map(tasks, func(task api.Task, _ int) string { return task.ID }))
	})
	return tasks
}

func (w *world) answer(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"answer", "--json"}, args...)...)
}

func TestAnswerAndApprovalWaitAcrossRestarts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("asker", asker)
	question, plan := w.detach("--role", "asker", "Pick one."), w.detach("--file", w.gatedPlan())
	w.awaitNeeds(question, 1)
	ship := w.awaitNeeds(plan, 1).Children[1].ID
	assert.False(t, alive(w.awaitPIDs("askers", 1)[0]))

	w.killEngine()
	w.awaitNeedsMe(question, ship)
	w.baton("down").ok()
	w.awaitNeedsMe(question, ship)
	for _, id := range []string{question, plan} {
		described, err := w.temporal().DescribeWorkflowExecution(t.Context(), id, "")
		require.NoError(t, err)
		assert.Empty(t, described.GetPendingActivities(), "waiting holds no slot")
	}
	assert.Len(t, w.lines("steps"), 1)

	w.answer(question, "SQLite").ok()
	assert.Equal(t, ship, decode[api.Need](w.answer(plan, "--approve", "Use the staging key.").ok()).TaskID)

	answered := w.wait(question).done()
	assert.Equal(t, "told: SQLite", answered.Text)
	assert.Zero(t, answered.Resumes)
	assert.Contains(t, w.wait(plan).done().Children[1].Text, "Use the staging key.")
	assert.Len(t, w.lines("askers"), 1)
	assert.Len(t, w.lines("steps"), 3)
	w.awaitNeedsMe()
	assert.Contains(t, w.answer(question, "Again").refused(1, api.CodeTaskEnded), "has ended")
}

func TestAnswerRejectsAStep(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	id := w.detach("--file", w.gatedPlan())
	steps := w.awaitNeeds(id, 1).Children
	ship := w.show(steps[1].ID)
	assert.Equal(t, api.StatusWaiting, ship.Status)
	assert.Equal(t, "a person to approve: Ship it.", ship.WaitingOn)
	w.awaitNeedsMe(ship.ID)
	assert.Contains(t, w.baton("list", "--needs-me").ok().stdout, "baton answer --approve "+ship.ID)

	assert.Contains(t, w.answer(ship.ID, "Fine").refused(2, api.CodeBadArgument), "--approve or --reject")
	w.answer(ship.ID, "--approve", "--reject").refused(2, api.CodeBadArgument)
	w.answer(ship.ID).refused(2, api.CodeBadArgument)
	w.answer(steps[0].ID, "--approve").refused(1, api.CodeTaskEnded)
	w.answer(steps[2].ID, "--approve").refused(1, api.CodeNotAllowed)
	w.answer("nobody", "--approve").refused(1, api.CodeUnknownTask)
	assert.Contains(t, w.nudge(ship.ID, "Hurry").refused(1, api.CodeNotAllowed), "has not started")
	assert.Contains(t, w.nudge(id, "Hurry").refused(1, api.CodeNotAllowed), "is a plan")
	assert.Contains(t, w.fork(id, "Again").refused(1, api.CodeNotAllowed), "is a plan")
	assert.Contains(t, w.fork(ship.ID, "Again").refused(1, api.CodeNotAllowed), "has not begun")

	reason := strings.Repeat("Not on a Friday. ", 30) + "Try on Monday."
	w.answer(ship.ID, "--reject", reason).ok()
	plan := w.wait(id).ended(api.StatusFailed, api.CodeChildFailed)
	assert.Equal(t, []ending{isDone, {api.StatusBlocked, api.CodeRejected}, isBlocked}, endings(plan.Children))
	assert.Contains(t, plan.Children[1].Text, reason)
	assert.Len(t, w.lines("steps"), 1)
	assert.Contains(t, w.followUp(id, "More").refused(1, api.CodeNotAllowed), "is a plan")

	w.baton("retry", "--detach", id).ok()
	w.awaitNeeds(id, 1)
	assert.Len(t, w.lines("steps"), 1, "a retry asks again")
	w.answer(id, "--approve").ok()
	w.wait(id).done()
}

func TestAnswerReachesAGrandchild(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	const delegate = `if [ "$BATON_TURN" = 1 ]; then must assign_%s '{"task": "Pick one."}'; else cat; fi`
	w.role("top", fmt.Sprintf(delegate, "middle"), "team: [middle]")
	w.role("middle", fmt.Sprintf(delegate, "asker"), "team: [asker]")
	w.role("asker", asker)
	id := w.uniqueID()
	grandchild := id + ".1-middle.1-asker"
	run := w.start("run", "--json", "--role", "top", "--id", id, "Go.")
	command := "baton answer " + grandchild + " TEXT"
	w.eventually("the command that answers", func() bool { return strings.Contains(w.read(run.stderr), command) })

	root := w.show(id)
	assert.Equal(t, api.StatusWaiting, root.Status)
	assert.Equal(t, "a person to answer "+grandchild+": Which database?", root.WaitingOn)
	assert.Equal(t, []api.Need{{TaskID: grandchild, Kind: api.NeedAnswer, Question: askerQuestion}}, root.Needs)
	assert.Equal(t, root.Needs, w.awaitNeedsMe(grandchild)[0].Needs)
	assert.Empty(t, w.outsideGit().tasks("--needs-me"), "another project")

	w.startWithInput("\ufeffSQLite", "answer", id, "-").wait().ok()
	ran := run.wait()
	assert.Contains(t, ran.done().Text, "told: SQLite")
	for _, once := range []string{command, "Which database?", "Both are installed."} {
		assert.Equal(t, 1, strings.Count(ran.stderr, once), "%q in %s", once, ran)
	}
}

func TestAnswerNeedsANameWhenSeveralWait(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("boss", `if [ "$BATON_TASK_ID" = "${BATON_TASK_ID%.*}" ]; then
	must queue_task '{"prompt": "One"}'; must queue_task '{"prompt": "Two"}'
else `+asker+`; fi`, "spawn_policy: {max_tasks: 2}")
	root := w.run("--role", "boss", "Go.").done()
	one, two := root.Children[0].ID, root.Children[1].ID
	w.awaitNeedsMe(one, two)

	refused := w.answer(root.ID, "SQLite")
	refused.refused(2, api.CodeBadArgument)
	assert.Equal(t, []string{one, two}, decode[api.Error](refused).Allowed)
	w.answer(one, " ").refused(2, api.CodeBadArgument)
	w.answer(one, "--reject", "Neither.").ok()
	assert.Equal(t, "told: No. Neither.", w.wait(one).done().Text)
	w.answer(root.ID, "--approve").ok()
	assert.Equal(t, "told: Yes.", w.wait(two).done().Text)
}

type notice struct {
	Event, Root, Project, Text, Branch string
	TaskID                             string `json:"task_id"`
	Status                             api.Status
}

func TestNotifyGetsEachEvent(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings(fmt.Sprintf(`notify: "cat >> '%s/events'"`, w.marks))
	w.role("asker", asker)
	question, plan := w.detach("--role", "asker", "Pick one."), w.detach("--file", w.gatedPlan())
	w.awaitLines("events", 2)
	w.answer(question, "SQLite").ok()
	w.answer(plan, "--approve").ok()
	asked, planned := w.wait(question).done(), w.wait(plan).done()

	assert.ElementsMatch(t, []notice{
		{"question", question, w.project, askerQuestion, "", question, api.StatusWaiting},
		{"approval", plan, w.project, "Ship it.", "", planned.Children[1].ID, api.StatusWaiting},
		{"ended", question, w.project, asked.Text, asked.Branch, question, api.StatusDone},
		{"ended", plan, w.project, planned.Text, planned.Branch, plan, api.StatusDone},
	}, lo.Map(w.lines("events"), func(line string, _ int) (n notice) {
		require.NoError(t, json.Unmarshal([]byte(line), &n), line)
		return n
	}))
}

func TestNotifyThatFailsCostsAWarning(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings(`notify: "echo the pager is down >&2; exit 3"`)
	w.role("asker", asker)
	warned := func(task api.Task) bool {
		return slices.ContainsFunc(task.Warnings, func(s string) bool { return strings.Contains(s, "the pager is down") })
	}
	id := w.detach("--role", "asker", "Pick one.")
	w.awaitTask(id, "the warning", warned)
	w.answer(id, "SQLite").ok()
	assert.True(t, warned(w.wait(id).done()))

	w.role("quiet", "echo fine")
	quiet := w.run("--role", "quiet", "Go.").done()
	assert.True(t, warned(quiet), "a failure at the end: %q", quiet.Warnings)
}
