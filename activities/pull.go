package activities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
)

// This file finds the pull request that belongs to a task or to its issue.

// branchPrefix begins every branch that Baton pushes.
const branchPrefix = "baton/"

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

// pullOf returns an issue's pull request, if that is in a task's repository.
func (a *Activities) pullOf(ctx context.Context, task api.Spec, card api.Card) (none forge.Pull, _ error) {
	repo, number := a.opts.Forge.PullAt(card.PR)
	if number == 0 || task.Role.Grant.Repo == "" {
		return none, nil
	}
	f, err := a.forge()
	if err != nil {
		return none, err
	}
	pull, err := f.Pull(ctx, task.Role.Grant.Repo, number)
	if err != nil {
		return none, lo.Ternary(api.AsError(err).Code == api.CodeNotFound, nil, err)
	}
	// A repository that was renamed still answers to its old name.
	renamed, _ := a.opts.Forge.PullAt(pull.URL)
	same := strings.EqualFold(repo, task.Role.Grant.Repo) || strings.EqualFold(repo, renamed) || pull.Head.Name == issueBranch(card)
	return lo.Ternary(same, pull, none), nil
}

// feeds reports whether an issue has a pull request from the branch that Baton keeps
// for it. An agent may attach any other, and that must not let it push there.
func (a *Activities) feeds(ctx context.Context, task api.Spec, card api.Card) (bool, error) {
	pull, err := a.pullOf(ctx, task, card)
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
		t.Event(api.Event{Kind: api.EventNote, Text: "This work is not in the task's repository, and is not merged: " + strings.Join(workspace.SourceBranches(elsewhere), ", ")})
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
	if err == nil && pushed.Commit != "" {
		err = t.visit.send(ctx, pushed.Commit)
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
	if err != nil {
		return 0, err
	}
	pull, err := t.pullOf(ctx, t.Task, card)
	return pull.Number, err
}
