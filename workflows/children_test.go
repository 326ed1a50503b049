package workflows_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestATaskWaitsForItsChildAndResumesInANewRun(t *testing.T) {
	t.Parallel()
	w := newTree(t, func(a *agent) {
		switch {
		case a.opens():
			a.result.Conversation.ID, a.takes = "talk", time.Hour
			assert.True(t, a.delegate(api.StyleAssign, "a").EndTurn)
		case !a.isRoot():
			a.takes = time.Hour
			a.say("The child's result")
		}
	})
	var waiting api.State
	w.at(90*time.Minute, func() { waiting = query[api.State](w, rootID, api.StateQuery) })

	assert.Equal(t, "done", ending(w.run()))

	assert.Equal(t, map[string]time.Duration{"a": time.Hour}, w.starts(), "it starts from what the turn leaves")
	assert.Equal(t, []any{api.StatusWaiting, false}, []any{waiting.Status, waiting.Turn.Live})
	assert.Equal(t, 2, w.runs)
	require.Equal(t, []api.Cause{api.CauseStart, api.CauseResults}, w.causes(rootID))
	resume := w.of(rootID)[1]
	assert.Equal(t, []any{1, "talk", []int{0}}, []any{resume.Resumes, resume.Conversation.ID, resume.News})
	assert.Equal(t, "The child's result", resume.Children[0].Text.Preview)
}

func TestFifteenResumesAreAllThatATaskGets(t *testing.T) {
	t.Parallel()
	var codes []api.Code
	w := newTree(t, func(a *agent) {
		if a.isRoot() {
			codes = append(codes, codeOf(a.delegate(api.StyleAssign, "again")))
		}
	})

	root := w.run()

	assert.Equal(t, "failed (resume-limit)", ending(root))
	assert.Equal(t, append(make([]api.Code, 15), api.CodeResumeLimit), codes)
	assert.Equal(t, slices.Repeat([]string{"done"}, 15), rows(root))
	assert.Equal(t, []int{15, 16}, []int{root.State.Resumes, w.runs})
}

func TestChildrenStartAsDependenciesAndTheCapAllow(t *testing.T) {
	t.Parallel()
	w := newTree(t, func(a *agent) {
		if a.isRoot() {
			first := a.create("a")
			a.create("after a and slow", first, a.create("slow"))
			a.create("b")
			return
		}
		a.say(a.Task.Title)
		if a.takes = time.Hour; a.Task.Title == "slow" {
			a.takes = 5 * time.Hour
		}
	})
	w.root.Limits.Concurrent = 2

	assert.Equal(t, "done", ending(w.run()))

	assert.Equal(t, map[string]time.Duration{"a": 0, "slow": 0, "b": time.Hour, "after a and slow": 5 * time.Hour}, w.starts())
	assert.Equal(t, "slow", w.of("after a and slow")[0].Inputs[1].Text.Preview)
	assert.Len(t, w.of(rootID), 1, "results are compiled with no model call")
}

func TestTheGateRefusesAndNoChildIsMade(t *testing.T) {
	t.Parallel()
	for code, c := range map[api.Code]struct {
		limit func(root *api.Role)
		made  int
		last  api.Style
	}{
		api.CodeUnknownRole:   {func(r *api.Role) { r.Team = []string{"other"} }, 0, api.StyleCreate},
		api.CodeDepthExceeded: {func(r *api.Role) { r.Limits.Depth = 0 }, 0, api.StyleCreate},
		api.CodeMaxTasks:      {func(r *api.Role) { r.Limits.Tasks = 2 }, 2, api.StyleCreate},
		api.CodeStyleLocked:   {func(*api.Role) {}, 1, api.StyleAssign},
	} {
		var got api.Code
		w := newTree(t, func(a *agent) {
			if a.opens() {
				for i := range c.made {
					a.create(fmt.Sprint(i))
				}
				got = codeOf(a.delegate(c.last, "refused"))
			}
		})
		c.limit(&w.root)

		root := w.run()

		assert.Equal(t, code, got)
		assert.Equal(t, "done", ending(root), code)
		assert.Len(t, root.State.Children, c.made, code)
	}
}

func TestAChildAtTheGreatestDepthCannotDelegate(t *testing.T) {
	t.Parallel()
	codes := map[int]api.Code{}
	w := newTree(t, func(a *agent) { codes[a.Task.Depth] = codeOf(a.delegate(api.StyleCreate, "deeper")) })

	assert.Equal(t, "done", ending(w.run()))
	assert.Equal(t, map[int]api.Code{0: "", 1: "", 2: api.CodeDepthExceeded}, codes)
}

func TestACancelReachesEveryChildBeforeTheTaskEnds(t *testing.T) {
	t.Parallel()
	w := newTree(t, func(a *agent) {
		if a.isRoot() {
			a.create("quick")
			a.create("unstarted", a.create("endless"))
		} else if a.Task.Title == "endless" {
			a.takes = never
		}
	})
	w.at(time.Hour, func() { w.env.CancelWorkflow() })

	root := w.run()

	assert.Equal(t, "cancelled", ending(root))
	assert.Equal(t, []string{"done", "cancelled", "cancelled"}, rows(root))
	assert.Equal(t, "cancelled", ending(w.ended["root.2-dev"]))
	assert.Empty(t, w.of("unstarted"))
}

func TestOneChildIsCancelledAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	w := newTree(t, func(a *agent) { a.takes = 2 * time.Hour }).
		planned(api.Step{ID: "a"}, api.Step{ID: "b"}, api.Step{ID: "after a", DependsOn: []string{"a"}})
	w.at(time.Hour, func() { w.env.SignalWorkflow(api.CancelChildSignal, "root.1-dev") })

	assert.Equal(t, []string{"cancelled", "done", "blocked (dependency-failed)"}, rows(w.run()))
}

func TestAHelperStartsAtOnceAndIsCancelledIfNeverCollected(t *testing.T) {
	t.Parallel()
	w := newTree(t, func(a *agent) {
		if a.takes = time.Hour; a.opens() {
			a.startHelper("forgotten")
		} else if !a.isRoot() {
			a.takes = never
		}
	})

	root := w.run()

	assert.Equal(t, "done", ending(root))
	assert.Equal(t, map[string]time.Duration{"forgotten": 0}, w.starts())
	assert.Equal(t, []api.Cause{api.CauseStart, api.CauseReminder}, w.causes(rootID))
	assert.Equal(t, []string{"cancelled"}, rows(root))
}

func TestAPlanRetriesAStepAndBlocksWhatFollowsAFailure(t *testing.T) {
	t.Parallel()
	w := newTree(t, func(a *agent) {
		if a.Task.Title == "broken" || a.Task.Title == "flaky" && a.Attempt == 1 {
			a.fail(api.CodeAgentFailed)
		}
	}).planned(
		api.Step{ID: "flaky", Terms: api.Terms{Retries: 1}}, api.Step{ID: "after flaky", DependsOn: []string{"flaky"}},
		api.Step{ID: "broken", Terms: api.Terms{Retries: 2}}, api.Step{ID: "after broken", DependsOn: []string{"broken"}},
	)

	root := w.run()

	assert.Equal(t, "failed (child-failed)", ending(root))
	assert.Equal(t, []string{"done", "done", "failed (agent-failed)", "blocked (dependency-failed)"}, rows(root))
	assert.Equal(t, []int{0, 2, 3, 0}, []int{len(w.of(rootID)), len(w.of("flaky")), len(w.of("broken")), len(w.of("after broken"))})
}
