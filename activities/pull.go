package activities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/tools"
	"github.com/baton/baton/activities/internal/workspace"
	"github.com/baton/baton/activities/steer"
	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// This file is a task's pull request: at the start, at its agent's call, and at the end.

// branchPrefix begins every branch that Baton pushes.
const branchPrefix = "baton/"

// deliveryTime bounds the forge's part in the end of a task.
const deliveryTime = 10 * time.Minute

// issueBranch is the head of an issue's pull request, whichever task works on it. The
// suffix keeps apart the issues of two boards that push to one repository.
func issueBranch(card api.Card) string {
	sum := sha256.Sum256(fmt.Append(nil, card.Created.UnixNano()))
	return fmt.Sprintf("%sissue-%d-%x", branchPrefix, card.ID, sum[:3])
}

// headOf returns the branch on the forge that a task's work goes to, and the issue
// that it is work on, if any.
func (a *Activities) headOf(ctx context.Context, task api.Spec, taken api.Taken, pull api.Pull) (branch string, issue api.Card, err error) {
	if policy.Holds(taken) {
		card, err := a.board(task.Project).Card(ctx, taken.Issue)
		switch {
		case err != nil:
			return "", issue, err
		case card.Token != taken.Token:
			return "", card, api.Errorf(api.CodeAlreadyClaimed, "this task no longer holds issue %d, so its work is not pushed", card.ID)
		case !card.Reviewing:
			return issueBranch(card), card, nil
		}
	}
	// The branch of an issue that it has given up is another task's now.
	return cmp.Or(lo.Ternary(taken.Released, "", pull.Branch), branchPrefix+task.Key), issue, nil
}

// pullOn returns the number of an issue's pull request, if that is in a task's repository.
func (a *Activities) pullOn(task api.Spec, card api.Card) int {
	repo, number := a.opts.Forge.PullAt(card.PR)
	return lo.Ternary(strings.EqualFold(repo, task.Role.Grant.Repo), number, 0)
}

// feeds reports whether an issue has a pull request from the branch that Baton keeps
// for it. An agent may attach any other, and that must not let it push there.
func (a *Activities) feeds(ctx context.Context, task api.Spec, card api.Card) (bool, error) {
	number := a.pullOn(task, card)
	if number == 0 {
		return false, nil
	}
	f, err := a.forge()
	if err != nil {
		return false, err
	}
	pull, err := f.Pull(ctx, task.Role.Grant.Repo, number)
	if err != nil && api.AsError(err).Code == api.CodeNotFound {
		return false, nil
	}
	return pull.Head.Name == issueBranch(card), err
}

func (a *Activities) attach(ctx context.Context, task api.Spec, taken api.Taken, card api.Card, url string) error {
	if card.ID == 0 || card.PR == url {
		return nil
	}
	_, err := a.board(task.Project).Change(ctx, api.Change{
		Request: fmt.Sprintf("attach %s %d %s", task.Key, taken.Token, url), By: policy.Actor(task, taken),
		Kind: api.ChangeAttachPR, Issue: card.ID, PR: url,
	})
	return err
}

// withForge adds to an issue's sources what people have pushed to its pull request,
// and leaves out work that was done in another repository.
func (t *attempt) withForge(ctx context.Context, card api.Card, sources []api.Source) []api.Source {
	if t.opts.Forge.Kind == "" {
		return sources
	}
	sources, elsewhere := lo.FilterReject(sources, func(s api.Source, _ int) bool { return workspace.History(t.Work.Repo).Has(ctx, s.Commit) })
	if len(elsewhere) > 0 {
		t.Event(api.Event{Kind: api.EventNote, Text: "This work is not in the task's repository, and is not merged: " + strings.Join(branches(elsewhere), ", ")})
	}
	pushed, err := t.pushedTo(ctx, card)
	if err != nil {
		// The push at the end looks again, so nothing is overwritten for want of this.
		t.Event(api.Event{Kind: api.EventNote, Text: "The pull request's latest commits could not be read: " + err.Error()})
	} else if pushed.Commit != "" && pushed.Commit != card.Work.Commit {
		sources = append(sources, pushed)
	}
	return sources
}

func (t *attempt) pushedTo(ctx context.Context, card api.Card) (pushed api.Source, err error) {
	if ours, err := t.feeds(ctx, t.Task, card); !ours || err != nil {
		return pushed, err
	}
	r, err := t.resolve(ctx, t.Task.Role.Grant.Repo, t.Task.Remote.Head)
	if err == nil {
		pushed.Branch = r.head.Name + ":" + issueBranch(card)
		pushed.Commit, err = r.fetch(ctx, r.head, issueBranch(card), t.Work.Workspace)
	}
	return pushed, err
}

// PullNumber implements [tools.Host].
func (t *attempt) PullNumber(ctx context.Context) (int, error) {
	issue := cmp.Or(t.Holding().Issue, t.Task.Origin.Issue, t.Task.Origin.Scope)
	if t.Pull.Number != 0 || issue == 0 {
		return t.Pull.Number, nil
	}
	card, err := t.Board().Card(ctx, issue)
	return t.pullOn(t.Task, card), err
}

// Propose implements [tools.Host].
func (t *attempt) Propose(ctx context.Context, pull api.Pull) (p tools.Proposed, err error) {
	before, taken := t.Pull, t.Holding()
	s := shipment{task: t.Task, work: t.Work.Workspace, pull: pull, merge: t.mergePushed}
	var issue api.Card
	if s.branch, issue, err = t.headOf(ctx, t.Task, taken, before); err != nil {
		return p, err
	}
	if before.Branch == s.branch {
		pull.URL, pull.Number, pull.Branch = before.URL, before.Number, before.Branch
	}
	// The record also shows that this attempt is still the task's.
	if err := t.recordPull(ctx, pull); err != nil {
		return p, err
	}
	if t.desk.merging() || len(t.desk.merge.Files) > 0 {
		err = api.Errorf(api.CodeMergeConflict, "nothing is pushed in a turn that resolves conflicts")
	} else if s.work.Commit, err = t.Save(ctx); err == nil {
		p, err = t.publish(ctx, s)
	}
	if err != nil {
		if api.AsError(err).Code == api.CodeBadArgument {
			return p, errors.Join(err, t.recordPull(ctx, before))
		}
		return p, fmt.Errorf("%w. Your work is safe, and Baton tries again when your task ends done; you may end your turn", err)
	}
	if p.Warning != "" {
		t.desk.warn(p.Warning)
	}
	pull.URL, pull.Number, pull.Branch = p.URL, p.Number, s.branch
	if err := t.attach(ctx, t.Task, taken, issue, p.URL); err != nil {
		return p, err
	}
	return p, t.recordPull(ctx, pull)
}

func (d *desk) warn(warning string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.warnings = append(d.warnings, warning)
}

func (t *attempt) mergePushed(ctx context.Context, pushed api.Source) (string, error) {
	if _, err := t.Adopt(ctx, []api.Source{pushed}); err != nil {
		return "", err
	}
	return t.Save(ctx)
}

func (t *attempt) recordPull(ctx context.Context, pull api.Pull) error {
	pull.Attempt = t.Attempt
	_, err := steer.Update(ctx, t.opts.Client, t.thisRun(), api.PullUpdate, pull)
	if err == nil {
		t.Pull = pull
	} else if api.AsError(err).Code == api.CodeStaleAttempt {
		t.Abandon()
	}
	return err
}

// deliver pushes the work of a task that is done to its pull request, and opens the
// one that was asked for. If that fails, so does a task that can be retried.
func (a *Activities) deliver(ctx context.Context, s *api.State, ending api.Ending) (api.Ending, error) {
	holds := policy.Holds(s.Taken) && s.Remote != (api.Remote{})
	if ending.Status != api.StatusDone || !s.PR && s.Pull.Title == "" && s.Pull.URL == "" && !holds {
		return ending, nil
	}
	bounded, cancel := context.WithTimeout(ctx, deliveryTime)
	defer cancel()
	err := a.ship(bounded, s, ending)
	switch {
	case err == nil || ctx.Err() != nil:
		return ending, ctx.Err()
	case errors.Is(err, errNoCommits), errors.Is(err, errClosed), api.AsError(err).Code == api.CodeAlreadyClaimed:
		policy.Warn(s, err.Error())
	case s.Parent != "" && s.SpawnedBy == "" && !holds:
		// Its parent must still get the work.
		policy.Warn(s, "its work is not in a pull request: "+err.Error())
	default:
		return policy.Undelivered(ending, lo.Ternary(s.SpawnedBy == "", s.Root, s.ID), api.AsError(err)), nil
	}
	return ending, nil
}

func (a *Activities) ship(ctx context.Context, s *api.State, ending api.Ending) error {
	branch, issue, err := a.headOf(ctx, s.Spec, s.Taken, s.Pull)
	var pull api.Pull
	switch asked := s.PR || s.Pull.Pending(); {
	case err != nil:
		// This is also what a repeat finds, once the board has heard of the ending.
		s.Pull.URL = cmp.Or(s.Pull.URL, issue.PR)
		return lo.Ternary(asked || api.AsError(err).Code != api.CodeAlreadyClaimed, err, nil)
	case s.Pull.Pending():
		pull = s.Pull
	case asked:
		pull.Title = s.Title
		if pull.Body, err = a.resultOf(ctx, s, ending); err != nil {
			return err
		}
	case s.Pull.Branch != branch:
		if ours, err := a.feeds(ctx, s.Spec, issue); !ours || err != nil {
			return err
		}
	}
	if s.Work.Commit == s.Remote.Start && s.Pull.URL == "" {
		return lo.Ternary[error](pull.Title != "", errNoCommits, nil)
	}
	p, err := a.publish(ctx, shipment{
		task: s.Spec, work: s.Work.Workspace, branch: branch, pull: pull,
		merge: func(ctx context.Context, pushed api.Source) (string, error) {
			s.Work.Unmerged = lo.Union(s.Work.Unmerged, []api.Source{pushed})
			a.putAway(ctx, s)
			return s.Work.Commit, nil
		},
	})
	if err != nil {
		return err
	}
	policy.Warn(s, lo.Compact([]string{p.Warning})...)
	s.Pull.URL, s.Pull.Number, s.Pull.Branch = p.URL, p.Number, branch
	return a.attach(ctx, s.Spec, s.Taken, issue, p.URL)
}
