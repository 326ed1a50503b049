package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

func doneAt(commit string) api.Outcome {
	return api.Outcome{Status: api.StatusDone, Branch: "baton/" + commit, Commit: commit, Record: "record"}
}

func isGone(commit string) bool { return commit == "gone" }

func TestChildWhoseCommitIsGoneRunsBeforeItsParentHearsOfIt(t *testing.T) {
	t.Parallel()
	s := lead(resuming)
	create(s, "a")
	create(s, "b")
	finishTurn(s)
	runChildren(t, s, map[string]api.Outcome{"a": doneAt("gone"), "b": doneAt("b")})
	require.Equal(t, policy.StepResume, step(s))
	policy.Begin(s)
	policy.Book(s, api.TurnResult{Stop: api.StopFailed})

	policy.Recover(s, api.Work{}, isGone)
	reopen(s, api.StatusFailed, 20*api.Dollar)

	require.Equal(t, policy.StepChildren, step(s))
	assert.Equal(t, []string{"a"}, runChildren(t, s, map[string]api.Outcome{"a": doneAt("a")}))
	require.Equal(t, policy.StepResume, step(s))
	in := policy.Begin(s)
	assert.ElementsMatch(t, []int{0, 1}, in.News)
	assert.Equal(t, []api.Source{{Branch: "baton/b", Commit: "b"}, {Branch: "baton/a", Commit: "a"}}, in.Work.Unmerged)
}

func TestTaskWhoseCommitIsGoneStartsAgainWithItsChildrensWork(t *testing.T) {
	t.Parallel()
	s := lead()
	create(s, "a")
	finishTurn(s)
	runChildren(t, s, map[string]api.Outcome{"a": doneAt("a")})
	s.Work.Commit, s.Work.Unmerged, s.Text = "gone", nil, api.Inline("old")

	policy.Recover(s, api.Work{Workspace: api.Workspace{Commit: "start"}}, isGone)
	reopen(s, api.StatusDone, 20*api.Dollar)

	require.Equal(t, policy.StepTurn, step(s))
	in := policy.Begin(s)
	assert.Equal(t, []any{2, api.CauseLost, "start"}, []any{in.Number, in.Cause, in.Work.Commit})
	assert.Equal(t, []api.Source{{Branch: "baton/a", Commit: "a"}}, in.Work.Unmerged)
	assert.Empty(t, s.Text)
}

func TestResultOfAnAttemptWhoseFilesWereLostDoesNotCount(t *testing.T) {
	t.Parallel()
	for lost, want := range []string{"first", "second"} {
		s := lead()
		policy.Return(s, api.Return{Attempt: 1, Text: api.Inline("first")}).Apply()
		crash(s)
		policy.Book(s, api.TurnResult{Stop: api.StopFinished, Text: api.Inline("second"), Lost: lost})
		assert.Equal(t, api.Inline(want), s.Text)
	}
}
