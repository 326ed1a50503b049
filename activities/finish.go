package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/workspace"
	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// finish makes a task's work safe, and stores its result and its record. An
// error means that the store failed, and the workflow tries until it does not:
// no task is reported as ended before its result is stored.
func (a *Activities) finish(ctx context.Context, in api.FinishInput) (api.Outcome, error) {
	s, ending := in.State, in.Ending
	if s.Key != "" {
		ctx, leave, err := a.occupy(ctx, s.Key, afterAll)
		if err != nil {
			return api.Outcome{}, err
		}
		defer leave()
		if err := a.catchUp(ctx, &s); err != nil {
			return api.Outcome{}, err
		}
		a.putAway(ctx, &s)
		if ending, err = a.deliver(ctx, &s, ending); err != nil {
			return api.Outcome{}, err
		}
	}

	text, err := a.resultOf(ctx, &s, ending)
	if err != nil {
		return api.Outcome{}, err
	}
	report, err := a.reportOf(ctx, text, s.Output)
	if err != nil {
		return api.Outcome{}, err
	}
	outcome := api.Outcome{
		Status: ending.Status, Code: ending.Code, Text: text, Report: report,
		Branch: s.Work.Branch, Commit: s.Work.Commit, PR: s.Pull.URL, Usage: s.Total(),
	}
	// If the branch cannot be moved, the task's own takes its place.
	if carried := s.Taken.Branch; carried != "" && carried != s.Work.Branch && policy.EndOf(&s, outcome).Work.Commit != "" && workspace.Carry(ctx, s.Work.Workspace, carried) == nil {
		outcome.Branch = carried
	}
	s.Status, s.WaitingOn, s.Outcome = ending.Status, "", new(outcome)
	if outcome.Record, err = a.opts.Store.PutJSON(ctx, s); err == nil && policy.ConcernsBoard(&s) {
		err = a.board(s.Project).Ended(ctx, policy.EndOf(&s, outcome))
	}
	return outcome, err
}

// catchUp adds what an attempt used and said that never reported back.
func (a *Activities) catchUp(ctx context.Context, s *api.State) error {
	if s.Turn.Finished {
		return nil
	}
	last, err := a.opts.Store.Checkpoint(ctx, s.Key)
	if err != nil {
		return err
	}
	s.Used = s.Used.Max(last.Used)
	s.Turn.Attempt = max(s.Turn.Attempt, last.Attempt)
	if last.Turn == s.Turn.Number {
		s.Work.Marked = lo.Union(s.Work.Marked, last.Conflicted) // The turn did not get to resolve them.
	}
	switch {
	case last.Turn != s.Turn.Number || s.Turn.Spoke:
	case last.Result != nil:
		s.Text = last.Result.Text
	case last.Text != "":
		s.Text, err = a.opts.Store.PutText(ctx, last.Text)
	}
	return err
}

// putAway merges what it still can, and removes the worktree. The task's ending
// stands whatever git does: a worktree that cannot be saved is left in place.
func (a *Activities) putAway(ctx context.Context, s *api.State) {
	if s.Work.Repo == "" {
		return
	}
	keep := !s.Role.Grant.ReadOnly
	var err error
	if len(s.Work.Unmerged) > 0 {
		if s.Work, err = a.mergeClean(ctx, s.Key, s.Work); err != nil {
			policy.Warn(s, err.Error())
		}
	}
	if len(s.Work.Unmerged) > 0 {
		policy.Warn(s, "the work on these branches is not merged into its own: "+strings.Join(branches(s.Work.Unmerged), ", "))
	}
	commit, err := a.workspaces.Release(ctx, s.Key, s.Work.Workspace, fmt.Sprintf("%s\n\nTask %s, as it was stopped.", s.Title, s.ID), keep)
	if err != nil {
		policy.Warn(s, "its worktree is kept: "+err.Error())
	} else {
		s.Work.Commit = commit
	}
}

// resultOf joins the parts of a task's result that its ending asks for.
func (a *Activities) resultOf(ctx context.Context, s *api.State, ending api.Ending) (api.Text, error) {
	results := policy.Included(s, ending)
	own := lo.Ternary(ending.Own, s.Text, api.Text{})
	if len(results) == 0 && ending.Reason == "" {
		return own, nil
	}
	text, err := a.opts.Store.Text(ctx, own)
	if err != nil {
		return api.Text{}, err
	}
	parts := []string{text}

	// Each child's result stays whole under its own ID, so only this copy is cut.
	each := api.MaxResultBytes
	if lo.SumBy(results, func(r api.Result) int { return r.Text.Len() }) > api.MaxResultBytes {
		each /= len(results)
	}
	for _, r := range results {
		body, err := a.opts.Store.Head(ctx, r.Text, each)
		if err != nil {
			return api.Text{}, err
		}
		parts = append(parts, "## "+r.Title)
		if r.Status != api.StatusDone {
			parts = append(parts, fmt.Sprintf("Task %s ended %s.", r.ID, r.Ending()))
		}
		parts = append(parts, body)
		if len(body) < r.Text.Len() {
			parts = append(parts, fmt.Sprintf("The rest is in the result of task %s.", r.ID))
		}
	}
	if ending.Detail.Len() > 0 {
		if ending.Reason, err = a.opts.Store.Text(ctx, ending.Detail); err != nil {
			return api.Text{}, err
		}
	}
	if ending.Reason != "" {
		parts = append(parts, cmp.Or(string(ending.Code), string(ending.Status))+": "+ending.Reason)
	}
	parts = lo.Compact(lo.Map(parts, func(part string, _ int) string { return strings.TrimRight(part, "\n") }))
	return a.opts.Store.PutText(ctx, strings.Join(parts, "\n\n"))
}

// reportOf puts a task's output, if it has one, after its text.
func (a *Activities) reportOf(ctx context.Context, text, output api.Text) (api.Text, error) {
	if output.Len() == 0 {
		return api.Text{}, nil
	}
	words, textErr := a.opts.Store.Text(ctx, text)
	data, outputErr := a.opts.Store.Text(ctx, output)
	if err := errors.Join(textErr, outputErr); err != nil {
		return api.Text{}, err
	}
	if strings.TrimSpace(words) == data {
		words = ""
	}
	return a.opts.Store.PutText(ctx, strings.Join(lo.Compact([]string{strings.TrimRight(words, "\n"), data}), "\n\n"))
}
