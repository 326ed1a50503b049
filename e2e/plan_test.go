package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// plannedStep is an agent that notes its run and its message, under the first
// line of that, and writes a file of that name.
const plannedStep = `told=$(cat); p=$(echo "$told" | sed -n 1p); mark runs "$p"; mark "told-$p" "$told"
	echo "$p" >"$p.txt"; echo "result of $p"` + "\n"

var agentFailed = ending{api.StatusFailed, api.CodeAgentFailed}

// planFile writes a plan outside the project, and returns the arguments that run
// it. Each step is the inside of a YAML mapping, after its ID, which is its prompt too.
func (w *world) planFile(keys string, steps ...string) []string {
	text := keys + "\nsteps:\n"
	for _, step := range steps {
		id, _, _ := strings.Cut(step, ",")
		text += "  - {prompt: " + id + ", id: " + step + "}\n"
	}
	path := w.dir + "/plan.yaml"
	w.write(path, text)
	return []string{"--role", "step", "--file", path}
}

func TestPlanRunsByDependencyThenPriorityThenOrder(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", `ls >"$MARKS/files-$BATON_TASK_ID"; tool --list >>"$MARKS/tools"`+"\n"+plannedStep, "spawn_policy: {}")
	root := w.run(w.planFile("max_concurrent_subagents: 1\nverify: test -f last.txt -a -f low.txt",
		"last, depends_on: [second], priority: urgent", "low, priority: 1", "first", "second, depends_on: [first]", "high, priority: 20")...).done()

	assert.Equal(t, []string{"high", "first", "second", "last", "low"}, w.lines("runs"))
	require.Equal(t, []string{"last", "low", "first", "second", "high"}, titlesOf(root.Children))
	assert.Equal(t, []string{"README.md", "first.txt", "second.txt"}, w.lines("files-"+root.Children[0].ID))
	assert.Contains(t, w.marked("told-last"), "result of second")
	assert.NotContains(t, w.marked("tools"), "queue_task")
	assert.Contains(t, root.Text, "## low\n\nresult of low")
	assert.Len(t, w.branchFiles(root.Branch), 6)
}

func TestPlanFillsItsCapAndNoMore(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("step", `mkdir "$MARKS/in.$$"; mark widths "$(($(ls -d "$MARKS"/in.* | wc -l)))"; await go; rmdir "$MARKS/in.$$"`)
	id := w.detach(w.planFile("max_concurrent_subagents: 2", "a", "b", "c", "d")...)
	w.awaitLines("widths", 2)
	assert.Equal(t, []ending{{Status: api.StatusRunning}, {Status: api.StatusRunning}, {Status: api.StatusPending}, {Status: api.StatusPending}},
		endings(w.show(id).Children))
	w.mark("go")
	w.wait(id).done()
	assert.Equal(t, 2, lo.Max(lo.Map(w.lines("widths"), func(n string, _ int) int { return lo.Must(strconv.Atoi(n)) })))
}

func TestPlanFailureBlocksOnlyItsDependantsAndRetryRunsOnlyThose(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", plannedStep)
	w.role("flaky", plannedStep+`echo try >>tries; must report_usage '{"usd": 0.25}'; [ "$(wc -l <tries)" -ge 3 ]`)
	w.role("broken", plannedStep+`must report_usage '{"usd": 0.25}'; [ -e "$MARKS/mended" ]`)
	root := w.run(w.planFile("",
		"flaky, role: flaky, retry: {max_attempts: 5}", "beside, depends_on: [flaky]",
		"broken, role: broken, retry: {max_attempts: 2}", "below, depends_on: [broken, beside]", "bottom, depends_on: [below]",
	)...).ended(api.StatusFailed, api.CodeChildFailed)

	assert.Equal(t, []ending{isDone, isDone, agentFailed, isBlocked, isBlocked}, endings(root.Children))
	assert.Equal(t, map[string]int{"flaky": 3, "beside": 1, "broken": 2}, lo.CountValues(w.lines("runs")))
	assert.InDelta(t, 5*0.25, root.Usage.USD, 1e-6)
	assert.Equal(t, []string{"README.md", "beside.txt", "flaky.txt", "tries"}, w.branchFiles(root.Branch))

	w.mark("mended")
	root = w.baton("retry", "--json", root.ID).done()
	assert.Equal(t, map[string]int{"flaky": 3, "beside": 1, "broken": 3, "below": 1, "bottom": 1}, lo.CountValues(w.lines("runs")))
	assert.InDelta(t, 6*0.25, root.Usage.USD, 1e-6)
	assert.Len(t, w.branchFiles(root.Branch), 7)
}

func TestPlanStepIsTriedAgainAfterItsChecksFail(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", `keep "told-$BATON_TURN"; echo "$BATON_TURN" >count; echo "{\"turn\": $BATON_TURN}"`)
	root := w.run(w.planFile("", `a, verify: "grep -q 4 count", output_schema: {type: object}, retry: {max_attempts: 2}`)...).done()
	assert.JSONEq(t, `{"turn": 4}`, string(root.Children[0].Output))
	assert.NotContains(t, w.marked("told-4"), "person", "nobody asked for this attempt")
}

func TestPlanConflictKeepsEveryBranch(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", plannedStep+`echo "$p" >README.md`)
	root := w.run(w.planFile("repair: false", "a", "b")...).ended(api.StatusFailed, api.CodeMergeConflict)
	for _, step := range root.Children {
		assert.Equal(t, step.Title, w.branchFile(step.Branch, "README.md"))
	}
	assert.Contains(t, []string{"a", "b"}, w.branchFile(root.Branch, "README.md"))

	// The error's remedy works.
	w.git("switch", "--quiet", root.Branch)
	w.git("merge", "--strategy-option=ours", root.Children[0].Branch)
	w.git("merge", "--strategy-option=ours", root.Children[1].Branch)
	w.git("switch", "--quiet", "main")
	root = w.baton("retry", "--json", root.ID).done()
	assert.Len(t, w.lines("runs"), 2)
	assert.Equal(t, []string{"README.md", "a.txt", "b.txt"}, w.branchFiles(root.Branch))
}

func TestPlanConflictIsResolvedByAStepThatDependsOnBothSides(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", plannedStep+`echo "$p" >README.md`)
	root := w.run(w.planFile("", "a", "b", "join, depends_on: [a, b]")...).done()
	assert.Contains(t, w.marked("told-join"), "conflict")
	assert.Equal(t, "join", w.branchFile(root.Branch, "README.md"))
}

func TestPlanWithNoRepairFailsAtOnceOnItsOwnVerify(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", plannedStep)
	root := w.run(w.planFile("repair: false\n"+w.verifyKey(`echo >>"$MARKS/checks"; cat a.txt a.txt; test -e "$MARKS/mended"`), "a")...).
		ended(api.StatusFailed, api.CodeVerifyFailed)
	assert.Regexp(t, `(?s)result of a.*verify-failed.*a\na`, root.Text)
	assert.Len(t, w.lines("checks"), 1)

	w.mark("mended")
	w.baton("retry", "--json", root.ID).done()
	assert.Len(t, w.lines("runs"), 1)
	// No turn lies between the two runs, and the second does not take the place of the first.
	assert.Regexp(t, `(?s)Running verify.*verify failed.*Running verify.*verify succeeded`, w.baton("logs", root.ID).ok().stdout)
}

func TestPlanWithAMistakeStartsNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("step", plannedStep)
	assert.Contains(t, w.run(w.planFile("", "fine", "b, depends_on: [b]")...).refused(2, api.CodeDependencyCycle), "b → b")
	assert.Empty(t, w.tasks())
	assert.Empty(t, w.lines("runs"))
}

func TestPlanFromAListener(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("step", plannedStep)
	w.write(".baton/nightly.yaml", "steps: [{id: a, prompt: a}, {id: b, prompt: \"b\\n{{event}}\", depends_on: [a]}]")
	w.listenerFile("nightly", w.shellSource("echo the-event"), "action: {workflow_path: .baton/nightly.yaml, role: step}")
	w.baton("apply").ok()

	w.awaitMark("runs")
	root := w.wait(w.awaitTasks(1)[0].ID).done()
	assert.Equal(t, []string{"a", "b"}, titlesOf(root.Children))
	assert.Contains(t, w.marked("told-b"), "the-event")
	assert.Equal(t, []string{"README.md", "a.txt", "b.txt"}, w.branchFiles(root.Branch))
}

func TestPlanFromAListenerStaysUnderTheDailyBudgetInALaterAttempt(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.settings("daily_budget: 2\norchestration: {max_depth: 3}")
	w.role("step", `[ -e tried ] || { touch tried; exit 1; }; create More queuer`, "team: [queuer]")
	w.role("queuer", `{ tool queue_task '{"prompt": "x", "budget": 50}' || true; } | keep queued`, "spawn_policy: {max_budget: 50}")
	w.write(".baton/nightly.yaml", "budget: 1\nsteps: [{id: a, role: step, prompt: a, retry: {max_attempts: 2}}]")
	w.listenerFile("nightly", w.shellSource("echo once"), "action: {workflow_path: .baton/nightly.yaml}")
	w.baton("apply").ok()

	w.awaitMark("queued")
	assert.Contains(t, w.refusal("queued").Message, "daily_budget")
}

func TestExamplePlan(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	require.NoError(t, os.CopyFS(w.path("example"), os.DirFS("../examples/plan")))
	w.commit("Add the example")
	args := []string{"-C", "example", "--file", "example/plan.yaml"}
	assert.Contains(t, w.baton(append([]string{"run", "--dry-run"}, args...)...).ok().stdout, "waits for approval")

	id := w.detach(append(args, "--trust")...)
	waiting := w.awaitTask(id, "the approval", func(task api.Task) bool { return len(task.Needs) > 0 })
	assert.Contains(t, waiting.WaitingOn, waiting.Children[2].ID)
	assert.JSONEq(t, `{"verdict": "approve", "findings": []}`, string(waiting.Children[1].Output))
	w.baton("answer", id, "--approve").ok()

	root := w.wait(id).done()
	assert.Equal(t, "A\texample/CHANGELOG.md\nM\texample/greet.sh", w.git("diff", "--name-status", "main", root.Branch))
	assert.Empty(t, w.git("status", "--porcelain"))
}
