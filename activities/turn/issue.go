package turn

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/steer"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// This file is an attempt's dealings with the issue that its task holds.

// Board implements [tools.Host].
func (t *attempt) Board() board.Client { return t.Boards(t.Task.Project) }

// Holding implements [tools.Host].
func (t *attempt) Holding() api.Taken {
	t.claiming.Lock()
	defer t.claiming.Unlock()
	return t.Taken
}

func (t *attempt) subject() string { return policy.Subject(t.Task, t.Holding()) }

// secureIssue makes sure that no agent runs on an issue that is not its task's:
// one that is bound to an issue claims it, and one that holds one still does.
func (t *attempt) secureIssue(ctx context.Context) error {
	if policy.Holds(t.Taken) {
		card, err := t.Board().Card(ctx, t.Taken.Issue)
		switch {
		case err != nil || card.ClosedBy == t.Task.ID:
			return err
		case card.Status.Closed():
			return api.Errorf(api.CodeIssueClosed, "issue %d was closed, so the work on it is not taken up again", card.ID)
		case card.Token != t.Taken.Token:
			return api.Errorf(api.CodeAlreadyClaimed, "this task no longer holds issue %d", card.ID)
		}
	}
	if t.Taken.Issue != 0 || t.Task.Origin.Issue == 0 || t.Task.Origin.Member != "" && t.Cause != api.CauseHandBack {
		return nil
	}
	defer t.openAhead(ctx)()
	claim, err := t.Board().Confirm(ctx, policy.Binding(t.Task))
	if err != nil {
		return err
	}
	if claim.Card == nil || claim.Card.ID != t.Task.Origin.Issue {
		return api.Errorf(api.CodeAlreadyClaimed, "the task could not claim its issue: %s", claim.Message)
	}
	t.claim, t.claimed = claim, time.Now()
	return t.Take(ctx, *claim.Card)
}

// Take implements [tools.Host].
func (t *attempt) Take(ctx context.Context, card api.Card) (err error) {
	taken := api.Taken{Claim: api.Claim{Issue: card.ID, Token: card.Token}, Generation: card.Generation, Base: t.Work.Commit}
	taken.Title, taken.Working, taken.Parts = card.Title, !card.Reviewing, len(card.Parts)
	if t.Work.Repo != "" {
		if !card.Reviewing {
			taken.Branch, taken.Tip = card.Work.Branch, card.Work.Commit
		}
		if taken.Sources, err = t.Board().Sources(ctx, card); err != nil {
			return err
		}
		for i, source := range taken.Sources {
			if !t.Work.Travels() {
				taken.Sources[i].Commit = workspace.LatestTip(ctx, t.Work.Repo, source)
			} else if err := t.visit.Receive(ctx, source.Commit); err != nil && !api.IsCode(err, api.CodeNotFound) {
				return err // One that is not found may be another repository's.
			}
		}
		taken.Sources = t.withForge(ctx, card, taken.Sources)
		taken.Starts = append([]string{taken.Base}, workspace.Commits(taken.Sources)...)
		if taken.Working {
			// Of the sources, the issue's earlier work and its pull request are its own.
			others := lo.Reject(taken.Sources, func(s api.Source, _ int) bool { return s.Branch == card.Work.Branch || strings.Contains(s.Branch, ":") })
			key := t.Task.Key
			if t.Cause == api.CauseHandBack { // Its base is its own work by now.
				key += "-" + strconv.Itoa(t.Number)
			} else {
				others = append(others, api.Source{Commit: taken.Base})
			}
			if err := t.Board().Began(ctx, t.claim.Board, card.ID, key, others); err != nil {
				return err
			}
		}
	}
	if err := t.record(ctx, taken); err != nil {
		return err
	}
	if t.workdir == nil {
		t.Work.Unmerged = lo.Union(t.Work.Unmerged, taken.Sources)
		return nil
	}
	_, err = t.workdir.adopt(ctx, taken.Sources)
	return err
}

// LetGo implements [tools.Host].
func (t *attempt) LetGo(ctx context.Context, work api.Source) error {
	taken := t.Holding()
	if work.Commit != "" && work.Commit != taken.Base {
		taken.Base = ""
	}
	taken.Released, taken.Sources = true, nil
	return t.record(ctx, taken)
}

func (t *attempt) record(ctx context.Context, taken api.Taken) error {
	taken.Attempt = t.Attempt
	if _, err := steer.Update(ctx, t.Client, t.thisRun(), api.TakeUpdate, taken); err != nil {
		if api.AsError(err).Code == api.CodeStaleAttempt && t.stop != nil {
			t.Abandon()
		}
		return err
	}
	t.claiming.Lock()
	defer t.claiming.Unlock()
	t.Taken = taken
	return nil
}

// issueVars fills in the issue that a task holds or was started for, and returns what
// its agent must hear of it whatever its role's template leaves out. A member gets the
// body only by claiming, which is what makes a wake cheap.
func (t *attempt) issueVars(ctx context.Context, vars *roles.Vars) (notice string, err error) {
	origin, held := t.Task.Origin, t.Holding()
	id := cmp.Or(held.Issue, origin.Issue)
	if vars.Event, err = t.Store.Text(ctx, origin.Event); err != nil || id == 0 {
		return "", err
	}
	issue, err := t.issue(ctx, id)
	if err != nil {
		return "", fmt.Errorf("read issue %d: %w", id, err)
	}
	vars.IssueID, vars.IssueTitle = strconv.Itoa(issue.ID), issue.Title
	if held.Issue == 0 {
		return "", nil
	}
	if vars.IssueBody = issue.Body; held.Released {
		return "", nil
	}
	// Only a dispatched task has the issue for its prompt, as it was then.
	prompted := origin.Automatic && origin.Member == "" && origin.Issue == id && t.Task.SpawnedBy == ""
	return roles.IssueNotice(issue, !prompted), nil
}

// issue does not ask the board for the card that a claim has brought a moment ago.
func (t *attempt) issue(ctx context.Context, id int) (api.Issue, error) {
	if card := t.claim.Card; card != nil && card.ID == id && clock.Since(t.claimed) < time.Second {
		return t.Board().Whole(ctx, t.claim.Board, *card)
	}
	return t.Board().Get(ctx, id)
}
