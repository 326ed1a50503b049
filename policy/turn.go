package policy

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// maxStalls is how many more turns an agent gets after one that left a merge
// conflict unresolved.
const maxStalls = 2

// Begin makes the next attempt of the current turn the live one, and returns its input.
func Begin(s *api.State) api.TurnInput {
	in := api.TurnInput{
		Task:         s.Spec,
		Number:       s.Turn.Number,
		Attempt:      s.Turn.Attempt + 1,
		Cause:        s.Turn.Cause,
		Resumes:      s.Resumes,
		Taken:        s.Taken,
		Inputs:       s.Inputs,
		Children:     Results(s),
		Conversation: s.Conversation,
		Work:         s.Work,
		Used:         s.Used,
		Allowance:    Allowance(s),
		MayAsk:       MayAsk(s),
	}
	for i, n := range s.Children {
		if n.Outcome != nil && !n.Told {
			in.News = append(in.News, i)
		}
	}
	s.Turn.Attempt, s.Turn.Live, s.Turn.Spoke = in.Attempt, true, false
	return in
}

// Book ends the live attempt and keeps whatever it made, however it ended.
func Book(s *api.State, r api.TurnResult) {
	s.Turn.Live = false
	s.Used = s.Used.Max(r.Used)
	Warn(s, r.Warnings...)
	s.Conversation = lo.CoalesceOrEmpty(r.Conversation, s.Conversation)
	if r.Work.Commit != "" {
		if r.Stop == api.StopFinished && stalled(s.Work, r.Work) {
			s.Turn.Stalls++
		}
		s.Work = r.Work
	}

	// "Conflict resolved" is not a better result than the one already given.
	if s.Turn.Cause != api.CauseConflict && (r.Stop == api.StopFinished || r.Text != api.Text{}) {
		s.Text, s.Turn.Spoke = r.Text, true
	}
	if ret := s.Turn.Returned; ret != nil {
		s.Text = lo.CoalesceOrEmpty(ret.Text, s.Text)
		s.Output = lo.CoalesceOrEmpty(ret.Output, s.Output)
	}
	if r.Stop == api.StopFinished {
		s.Turn.Finished = true
		for i := range s.Children {
			s.Children[i].Told = s.Children[i].Outcome != nil
		}
		for _, a := range s.Turn.Accepted {
			s.Children[a.Child].Told = false // A person may have cancelled it already.
		}
	}
}

// stalled reports whether a turn left a conflict and got no further with it.
func stalled(before, after api.Work) bool {
	progress := len(after.Unmerged) < len(before.Unmerged) || len(before.Marked) > 0
	return len(after.Marked) > 0 || len(after.Unmerged) > 0 && !progress
}

// Step is what a task does next.
type Step int

// The steps of a task.
const (
	StepTurn     Step = iota // take the current turn
	StepChildren             // run the children until all have ended
	StepMerge                // merge what merges cleanly
	StepResume               // continue-as-new, into the next turn
	StepEnd
)

// Advance moves a task on to its next step. The Ending belongs to StepEnd.
func Advance(s *api.State) (Step, api.Ending) {
	delegated := delegatedThisTurn(s) || s.Turn.Reopened
	switch ret := s.Turn.Returned; {
	case !s.Turn.Finished:
		return StepTurn, api.Ending{}
	case Open(s) > 0:
		return StepChildren, api.Ending{}
	case s.Turn.Overran:
		return StepEnd, Stopped(api.Errorf(api.CodeResumeLimit,
			"the task tried to delegate again after its last resume (max_resumes is %d)", s.Role.Limits.Resumes))
	case delegated && !compiles(s):
		return resume(s, api.CauseResults)
	case delegated && len(s.Work.Unmerged) > 0 && !s.Turn.Merged:
		s.Turn.Merged = true
		return StepMerge, api.Ending{}
	case delegated && !s.Work.Settled():
		return resume(s, api.CauseConflict)
	case !delegated && ret != nil && ret.Blocked:
		return StepEnd, api.Ending{Status: api.StatusBlocked, Reason: ret.Reason, Own: true, Children: compiles(s)}
	case !s.Work.Settled() && s.Turn.Stalls > maxStalls:
		return StepEnd, Stopped(unresolved(s.Work))
	case !s.Work.Settled():
		nextTurn(s, api.CauseConflict, s.Turn.Stalls)
		return StepTurn, api.Ending{}
	case compiles(s):
		return StepEnd, compiled(s)
	}
	return StepEnd, api.Ending{Status: api.StatusDone, Own: true}
}

func compiles(s *api.State) bool {
	return s.Style == api.StyleCreate && s.Role.AfterFanOut != api.FanInResume
}

// resume is always within the limit, because the gate admits a child only while
// a resume is left.
func resume(s *api.State, cause api.Cause) (Step, api.Ending) {
	s.Resumes++
	nextTurn(s, cause, 0)
	return StepResume, api.Ending{}
}

func nextTurn(s *api.State, cause api.Cause, stalls int) {
	s.Turn = api.Turn{Number: s.Turn.Number + 1, Attempt: s.Turn.Attempt, Cause: cause, Stalls: stalls}
}

func compiled(s *api.State) api.Ending {
	var failed []string
	for i, n := range s.Children {
		if !n.Queued && !done(n) {
			failed = append(failed, fmt.Sprintf("%s ended %s", s.ChildID(i), n.Outcome.Status))
		}
	}
	if failed == nil {
		return api.Ending{Status: api.StatusDone, Children: true}
	}
	return api.Ending{Status: api.StatusFailed, Code: api.CodeChildFailed, Reason: "not every child is done: " + list(failed), Children: true}
}

func unresolved(w api.Work) *api.Error {
	what := "conflict markers remain in " + list(w.Marked)
	if len(w.Marked) == 0 {
		what = "these branches are not merged: " + list(lo.Map(w.Unmerged, func(s api.Source, _ int) string { return s.Branch }))
	}
	return api.Errorf(api.CodeMergeConflict, "%s; every branch is kept, so finish the merge on %s by hand", what, w.Branch)
}

func list(items []string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Stopped is the ending of a task that could not go on. It keeps all its text.
func Stopped(err *api.Error) api.Ending {
	status := api.StatusFailed
	switch err.Code {
	case api.CodeBudgetExhausted, api.CodeTokenLimit, api.CodeTurnLimit, api.CodeTimeLimit:
		status = api.StatusUnfinished
	case api.CodeAlreadyClaimed:
		status = api.StatusBlocked
	case api.CodeIssueClosed:
		status = api.StatusCancelled
	}
	return api.Ending{Status: status, Code: err.Code, Reason: err.Message, Own: true, Children: true}
}

// Cancelled is the ending of a task that was told to stop. It keeps all its text.
func Cancelled() api.Ending {
	return api.Ending{Status: api.StatusCancelled, Own: true, Children: true}
}
