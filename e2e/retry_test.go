package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// retry is `baton retry --json ARGS`.
func (w *world) retry(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"retry", "--json"}, args...)...)
}

// chainOfThree is a lead whose children run one after another, each spending a
// dollar and writing a file. The second runs trouble until the mark "mended" exists.
func (w *world) chainOfThree(trouble string) {
	w.role("lead", `mark runs lead
a=$(create A first); b=$(create B second "\"depends_on\": [$a]"); create C third "\"depends_on\": [$b]" >/dev/null`, "team: [first, second, third]")
	w.role("first", "mark runs first; echo >first\n"+spends(1, 1))
	w.role("second", "mark runs second\n"+spends(1, 1)+`if [ -e "$MARKS/mended" ]; then echo >second; else echo >draft; mark troubled; `+trouble+"; fi")
	w.role("third", "mark runs third; echo >third\n"+spends(1, 1))
}

func TestRetryRunsOnlyWhatIsNotDone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		trouble string
		stop    func(w *world, id string)
		want    ending
	}{
		"failed":    {"exit 1", func(*world, string) {}, ending{api.StatusFailed, api.CodeChildFailed}},
		"cancelled": {"hang", func(w *world, id string) { w.cancel(id) }, isCancelled},
		"terminated": {"hang", func(w *world, id string) {
			require.NoError(w.t, w.temporal().TerminateWorkflow(w.t.Context(), id, "", "test"))
			w.wait(id + ".2-second").task()
		}, ending{api.StatusCancelled, api.CodeTerminated}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.chainOfThree(tc.trouble)
			id := w.detach("go")
			w.awaitMark("troubled")
			tc.stop(w, id)
			before := w.wait(id).ended(tc.want.Status, tc.want.Code)

			w.mark("mended")
			root := w.retry(id).done()
			assert.Equal(t, []string{"lead", "first", "second", "second", "third"}, w.lines("runs"))
			assert.Equal(t, []ending{isDone, isDone, isDone}, endings(root.Children))
			assert.Equal(t, before.Branch, root.Branch)
			assert.Equal(t, []string{"README.md", "draft", "first", "second", "third"}, w.branchFiles(root.Branch))
			w.billed(root, 1)
			assert.Equal(t, []ending{isDone}, endings(w.awaitTasks(1)))
			assert.Contains(t, w.retry(id).refused(1, api.CodeNotAllowed), "is done")
		})
	}
}

func TestRetryOfALoneAgent(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(w *world, id string){
		"cancelled": func(w *world, id string) { w.cancel(id) },
		"terminated": func(w *world, id string) {
			require.NoError(w.t, w.temporal().TerminateWorkflow(w.t.Context(), id, "", "test"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.role("lead", spends(1, 1)+"if [ -e draft ]; then echo finished; else echo >draft; mark started; hang; fi")
			id := w.detach("go")
			w.awaitMark("started")
			stop(w, id)
			root := w.retry(id).done()
			assert.Equal(t, "finished\n", root.Text)
			assert.InDelta(t, 2, w.billed(root, 1), 0)
		})
	}
}

func TestRetryNeedsMoreMoneyThanWasSpent(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", spends(3, 1))
	id := w.run("--budget", "2", "go").ended(api.StatusUnfinished, api.CodeBudgetExhausted).ID

	assert.Contains(t, w.retry(id).refused(1, api.CodeBudgetExhausted), "--budget")
	w.retry(id, "--budget", "2").refused(1, api.CodeBudgetExhausted)
	w.retry(id, "--budget", "NaN").refused(2, api.CodeBadArgument)
	assert.InDelta(t, 3, w.billed(w.retry(id, "--budget", "3").ended(api.StatusUnfinished, api.CodeBudgetExhausted), 1), 0)
	root := w.retry(id, "--budget", "10").done()
	assert.InDelta(t, 6, w.billed(root, 1), 0)
	assert.InDelta(t, 10, root.Grant.Budget, 0)
}

func TestRetryGivesNewMoneyToChildren(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", "create A middle >/dev/null", "team: [middle]")
	w.role("middle", "create B worker >/dev/null", "team: [worker]")
	w.role("worker", spends(4, 0.5)+"echo >made")
	id := w.run("--budget", "1", "go").exits(1).task().ID

	root := w.retry(id, "--budget", "10").done()
	assert.Contains(t, w.branchFiles(root.Branch), "made")
	w.billed(root, 0.5)
}

func TestRetryShowsAChildThatIsToRunAgain(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", "for t in A B C; do create $t worker >/dev/null; done", "team: [worker]", "max_concurrent_subagents: 1")
	w.role("worker", `[ -e "$MARKS/mended" ] || { `+spends(1, 1)+"exit 1; }; mark again; await release")
	before := w.run("go").exits(1).task()
	id, second, third := before.ID, before.Children[1], before.Children[2]

	w.mark("mended")
	racers := []*command{w.start("retry", "--detach", id), w.start("retry", "--detach", id)}
	assert.ElementsMatch(t, []int{0, 1}, []int{racers[0].wait().code, racers[1].wait().code})
	w.awaitMark("again")
	assert.Contains(t, w.retry(id).refused(1, api.CodeNotAllowed), "has not ended")
	assert.Contains(t, w.retry(second.ID).refused(1, api.CodeNotAllowed), "part of task "+id+",")

	root := w.show(id)
	assert.Equal(t, []ending{{Status: api.StatusRunning}, {Status: api.StatusPending}, {Status: api.StatusPending}}, endings(root.Children))
	assert.Equal(t, root.Children[1], w.show(second.ID))
	assert.Equal(t, second.Branch, root.Children[1].Branch)
	w.billed(root, 1)

	dropped := w.cancel(third.ID)
	assert.Equal(t, isCancelled, endingOf(dropped))
	assert.Equal(t, third.Branch, dropped.Branch)
	waiting := w.start("wait", "--json", second.ID)
	w.mark("release")
	waiting.wait().done()
	w.billed(w.wait(id).ended(api.StatusFailed, api.CodeChildFailed), 1)
	assert.Len(t, w.lines("again"), 2)
}

func TestRetryOfAQueuedTask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", asJob(spends(1, 1))+`case $BATON_TASK_ID in *.*) exit 0;; esac
must queue_task '{"prompt": "job"}'`, "spawn_policy: {max_budget: 1}")
	root := w.awaitChildren(w.run("go").done())
	require.Equal(t, []ending{isOutOfMoney}, endings(root.Children))

	assert.Equal(t, root.ID, w.retry(root.Children[0].ID, "--budget", "5").done().SpawnedBy)
	listed := w.awaitTasks(1)
	assert.Equal(t, []ending{isDone}, endings(listed[0].Children))
}

func TestRetryRefusesWhatNeverBeganOrIsNoLongerTrusted(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", "exit 1")
	id := w.uniqueID()
	w.retry(id).refused(1, api.CodeUnknownTask)
	w.run("--id", id, "--base", "nowhere", "go").refused(2, api.CodeBadArgument)
	assert.Contains(t, w.retry(id).refused(1, api.CodeNotAllowed), "baton run")

	id = w.run("go").exits(1).task().ID
	w.baton("trust", "--revoke").ok()
	w.retry(id).refused(1, api.CodeUntrustedProject)
}

func TestRetryOfALeadThatAssigns(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		budget, worker, resumed string
		runs                    []string
	}{
		"its child left nothing": {"2", spends(5, 0.5), "", []string{"lead 0", "worker", "worker", "lead 1"}},
		"both ran out of money":  {"2.1", spends(5, 0.5), spends(1, 0.5), []string{"lead 0", "worker", "lead 1", "worker", "lead 1"}},
		"its last turn failed":   {"9", "", `[ -e "$MARKS/mended" ]`, []string{"lead 0", "worker", "lead 1", "lead 1"}},
		"it gave up": {"9", "", `[ -e "$MARKS/mended" ] || must return_result '{"status": "blocked", "reason": "no"}'`,
			[]string{"lead 0", "worker", "lead 1", "lead 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.role("lead", `mark runs "lead $BATON_RESUMES"
if [ "$BATON_RESUMES" = 0 ]; then must assign_worker '{"task": "x"}'; exit; fi
`+tc.resumed, "team: [worker]")
			w.role("worker", "mark runs worker\n"+tc.worker+"echo >made", "budget: 100")
			id := w.run("--budget", tc.budget, "go").exits(1).task().ID

			w.mark("mended")
			root := w.retry(id, "--budget", "10").done()
			assert.Equal(t, tc.runs, w.lines("runs"))
			assert.Equal(t, []ending{isDone}, endings(root.Children))
			assert.Contains(t, w.branchFiles(root.Branch), "made")
			w.billed(root, 0.5)
		})
	}
}

func TestRetryOfADeepTreeThatWasJustTerminated(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", "create A middle >/dev/null; create D keeper >/dev/null", "team: [middle, keeper]")
	w.role("keeper", "await terminated") // The root must not end by itself in between.
	w.role("middle", "create B quick >/dev/null; create C slow >/dev/null", "team: [quick, slow]", "max_concurrent_subagents: 1")
	w.role("quick", "mark quick; echo >quick\n"+spends(1, 0.25))
	w.role("slow", spends(1, 0.25)+"[ -e slow ] || { echo >slow; mark started; hang; }")
	id := w.detach("go")
	w.awaitMark("started")
	for _, victim := range []string{id + ".1-middle", id} {
		require.NoError(t, w.temporal().TerminateWorkflow(t.Context(), victim, "", "test"))
	}
	w.mark("terminated")

	root := w.retry(id).done()
	assert.Equal(t, []ending{isDone, isDone, isDone, isDone, isDone}, endings(flatten(root)))
	assert.Equal(t, []string{"README.md", "quick", "slow"}, w.branchFiles(root.Branch))
	assert.Len(t, w.lines("quick"), 1)
	assert.InDelta(t, 0.75, w.billed(root, 0.25), 0)
}
