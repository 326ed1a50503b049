package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestANudgeGetsATurnOnlyIfTheRunningAgentMissedIt(t *testing.T) {
	t.Parallel()
	for hears, want := range map[int][]api.Cause{1: {api.CauseStart}, 2: {api.CauseStart, api.CauseNudge}} {
		w := newTree(t, func(a *agent) {
			if a.takes = time.Hour; a.Number == hears {
				a.result.Heard = []string{"n"}
			}
		})
		nudge := api.Nudge{ID: "n", Text: api.Inline("Use tabs")}
		var inbox []api.Nudge
		w.at(time.Minute, func() { w.send(rootID, api.NudgeUpdate, nudge) })
		w.at(2*time.Minute, func() { w.send(rootID, api.NudgeUpdate, nudge) })
		w.at(3*time.Minute, func() { inbox = query[[]api.Nudge](w, rootID, api.InboxQuery) })

		root := w.run()

		assert.Equal(t, "done", ending(root))
		assert.Equal(t, []api.Nudge{nudge}, inbox, "sent twice, it is there once")
		assert.Equal(t, want, w.causes(rootID))
		assert.Len(t, w.attempts[len(w.attempts)-1].Nudges, hears-1)
		assert.Empty(t, root.State.Warnings)
	}
}

func TestAQuestionWaitsForItsAnswerAtNoCost(t *testing.T) {
	t.Parallel()
	const week = 7 * 24 * time.Hour
	w := newTree(t, func(a *agent) {
		if a.takes = time.Hour; a.opens() {
			assert.True(t, a.call(api.AskUpdate, api.Question{Attempt: a.Attempt, Text: api.Inline("Which one?")}).EndTurn)
		}
	})
	var waiting api.State
	var early, empty, answered <-chan api.Reply
	answer := api.Answer{Text: api.Inline("The second")}
	w.at(time.Minute, func() { early = w.send(rootID, api.AnswerUpdate, answer) })
	w.at(week, func() {
		waiting = query[api.State](w, rootID, api.StateQuery)
		empty, answered = w.send(rootID, api.AnswerUpdate, api.Answer{}), w.send(rootID, api.AnswerUpdate, answer)
	})

	assert.Equal(t, "done", ending(w.run()))

	assert.Equal(t, []any{api.StatusWaiting, "a person to answer: Which one?"}, []any{waiting.Status, waiting.WaitingOn})
	assert.Equal(t, []api.Code{api.CodeNotAllowed, api.CodeBadArgument, ""}, []api.Code{refusal(early), refusal(empty), refusal(answered)})
	assert.Equal(t, []api.NeedKind{api.NeedAnswer}, w.needs())
	require.Equal(t, []api.Cause{api.CauseStart, api.CauseAnswer}, w.causes(rootID))
	next := w.attempts[1]
	assert.Equal(t, []any{week, "The second", 0}, []any{next.at.Round(time.Minute), next.Say.Preview, next.Resumes})
}

func TestAStepWaitsForApproval(t *testing.T) {
	t.Parallel()
	for approve, want := range map[bool][]string{
		true:  {"done", "done", "done"},
		false: {"done", "blocked (rejected)", "blocked (dependency-failed)"},
	} {
		w := newTree(t, func(a *agent) { a.takes = time.Hour }).planned(
			api.Step{ID: "build"},
			api.Step{ID: "deploy", DependsOn: []string{"build"}, Terms: api.Terms{Approval: true}},
			api.Step{ID: "announce", DependsOn: []string{"deploy"}},
		)
		verdict := api.Answer{Child: "root.2-dev", Approve: &approve, Text: api.Inline("Because")}
		var early, nudged <-chan api.Reply
		w.at(time.Minute, func() {
			early, nudged = w.send(rootID, api.AnswerUpdate, verdict), w.send(rootID, api.NudgeUpdate, api.Nudge{ID: "n"})
		})
		w.at(9*time.Hour, func() { w.send(rootID, api.AnswerUpdate, verdict) })

		assert.Equal(t, want, rows(w.run()))

		assert.Equal(t, api.CodeNotAllowed, refusal(early), "nobody has seen what it would deploy")
		assert.Equal(t, api.CodeNotAllowed, refusal(nudged), "a plan has no agent")
		assert.Equal(t, []api.NeedKind{api.NeedApproval}, w.needs())
		if approve {
			assert.Equal(t, 9*time.Hour, w.starts()["deploy"])
			assert.Equal(t, "Because", w.of("deploy")[0].Task.Remark.Preview)
		} else {
			assert.Len(t, w.attempts, 1)
		}
	}
}
