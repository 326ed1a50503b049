package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/policy/issues"
)

type trackedArgs struct {
	Title    string    `json:"title"`
	Note     string    `json:"note,omitempty" jsonschema:"The body."`
	Queue    bool      `json:"queue,omitempty" jsonschema:"Put it in the queue of role, for an idle member to claim."`
	Role     string    `json:"role,omitempty"`
	Priority *priority `json:"priority,omitempty" jsonschema:"Higher goes first: a number, or low, normal, high or urgent."`
	Assignee string    `json:"assignee,omitempty" jsonschema:"Give it to this member instead."`
}

type trackArgs struct {
	Tasks   *[]trackedArgs `json:"tasks,omitempty" jsonschema:"Issues to add."`
	Claim   bool           `json:"claim,omitempty" jsonschema:"Take the next issue for your role, or the one that id names."`
	ID      *int           `json:"id,omitempty"`
	Release *struct {
		Task       int     `json:"task" jsonschema:"The issue's number."`
		Reason     string  `json:"reason"`
		RetryInSec *uint32 `json:"retryInSec,omitempty" jsonschema:"How long it is not offered again. Default: 60."`
	} `json:"release,omitempty" jsonschema:"Give back an issue that you cannot finish."`
}

type boardText struct {
	Board string `json:"board"`
}

func (c *caller) trackTasks() tool {
	description := "The project's board. With no arguments it shows the board; or give one of tasks, claim and release. " +
		"You hold one issue at a time, and it is finished when your task ends done."
	return define("track_tasks", description, func(ctx context.Context, a trackArgs) (any, error) {
		switch {
		case lo.Count([]bool{a.Tasks != nil, a.Claim, a.Release != nil}, true) > 1 || a.ID != nil && !a.Claim:
			return nil, api.Errorf(api.CodeBadArgument, "give only one of tasks, claim and release; id goes with claim")
		case a.Tasks != nil && !c.manages():
			return nil, api.Errorf(api.CodeNotAllowed, "adding issues needs the permission manage_issues").Allowing([]string{"claim", "release"})
		case (a.Claim || a.Release != nil) && !c.works():
			return nil, api.Errorf(api.CodeNotAllowed, "holding an issue needs the permission work_issues").Allowing([]string{"tasks"})
		case a.Tasks != nil:
			return c.track(ctx, *a.Tasks)
		case a.Claim:
			return c.claim(ctx, a.ID)
		case a.Release != nil:
			return c.release(ctx, a.Release.Task, a.Release.Reason, a.Release.RetryInSec)
		}
		overview, err := c.Board().Overview(ctx)
		return boardText{issues.Render(overview, time.Now(), issues.AgentBoardChars)}, err
	})
}

func (c *caller) track(ctx context.Context, items []trackedArgs) (issueList, error) {
	if lo.SomeBy(items, func(i trackedArgs) bool { return i.Queue && (i.Role == "" || i.Assignee != "") }) {
		return issueList{}, api.Errorf(api.CodeBadArgument, "an item with queue needs a role, and no assignee")
	}
	return c.addAll(ctx, api.Change{Kind: api.ChangeAdd}, lo.Map(items, func(i trackedArgs, _ int) draftArgs {
		return draftArgs{Title: i.Title, Body: i.Note, Role: i.Role, Assignee: i.Assignee, Priority: i.Priority}
	}))
}

// claim takes the named issue, or the next one. An agent that has not been told of
// the issue that its task holds, because it was retried or bound, gets that one.
func (c *caller) claim(ctx context.Context, id *int) (api.Claimed, error) {
	if id != nil && *id < 1 {
		return api.Claimed{}, issues.Unknown(*id)
	}
	c.claiming.Lock()
	defer c.claiming.Unlock()
	if last := c.Holding(); last.Released && last.Base == "" && c.Work.Repo != "" && lo.FromPtr(id) != last.Issue {
		return api.Claimed{Reason: api.ReasonWIP, Message: fmt.Sprintf("your files hold the work on issue %d; end your task, and a new one takes the next issue", last.Issue)}, nil
	}
	by := c.actor()
	by.Scope = c.Task.Origin.Scope // What it holds does not confine a claim: it makes it wip.
	// One request for all of a task's claims, so that a dead attempt's reservation
	// of the seat does not stand in the way.
	claim, err := c.Board().Claim(ctx, api.Proposal{Request: "claim " + c.Task.ID, By: by, Issue: lo.FromPtr(id), Reviews: c.reviews()})
	card := claim.Card
	if err != nil || card == nil || claim.Issue == nil && (c.toldOf == claimOf(card) || lo.FromPtrOr(id, card.ID) != card.ID) {
		return claim.Claimed, err
	}
	if c.Holding().Claim != claimOf(card) {
		if err := c.Take(ctx, *card); err != nil {
			return api.Claimed{}, err
		}
	}
	c.toldOf = claimOf(card)
	if claim.Issue == nil {
		issue, err := c.Board().Get(ctx, card.ID)
		return api.Claimed{Issue: &issue}, err
	}
	return claim.Claimed, nil
}

func claimOf(card *api.Card) api.Claim { return api.Claim{Issue: card.ID, Token: card.Token} }

// workOn saves and returns the task's work, if it is work on that issue.
func (c *caller) workOn(ctx context.Context, issue int) (work api.Source, err error) {
	if held := c.Holding(); policy.Holds(held) && held.Issue == issue && !c.Task.Role.Grant.ReadOnly && c.Work.Repo != "" {
		work.Branch = cmp.Or(held.Branch, c.Work.Branch)
		work.Commit, err = c.Save(ctx)
	}
	return work, err
}

func (c *caller) claimIssue() tool {
	description := "Take an issue, so that nobody else works on it. Earlier work on it and on its dependencies is merged into your files."
	return define("claim_issue", description, func(ctx context.Context, a issueArg) (api.Claimed, error) {
		claimed, err := c.claim(ctx, &a.IssueID)
		if err == nil && claimed.Issue == nil {
			err = unclaimable(claimed.Reason, claimed.Message)
		}
		return claimed, err
	})
}

func unclaimable(reason api.ClaimReason, message string) *api.Error {
	return api.Errorf(lo.Ternary(reason == api.ReasonTaken, api.CodeAlreadyClaimed, api.CodeNotAllowed), "%s", message)
}

// own returns the issue that a call is about: the one named, else the task's.
func (c *caller) own(id *int) (int, error) {
	if held := c.Holding(); id == nil && !policy.Holds(held) {
		return 0, api.Errorf(api.CodeNotAllowed, "this task holds no issue; claim one first")
	}
	return lo.FromPtrOr(id, c.Holding().Issue), nil
}

type releaseArgs struct {
	IssueID    *int    `json:"issue_id,omitempty" jsonschema:"Default: the issue that you hold."`
	Reason     string  `json:"reason,omitempty" jsonschema:"Why you cannot finish it."`
	RetryInSec *uint32 `json:"retryInSec,omitempty" jsonschema:"How long it is not offered again. Default: 60."`
}

func (c *caller) releaseClaim() tool {
	return define("release_claim", "Give back an issue that you cannot finish. Your work so far stays with it.", func(ctx context.Context, a releaseArgs) (oneIssue, error) {
		id, err := c.own(a.IssueID)
		if err != nil {
			return oneIssue{}, err
		}
		return c.release(ctx, id, a.Reason, a.RetryInSec)
	})
}

func (c *caller) release(ctx context.Context, id int, reason string, seconds *uint32) (_ oneIssue, err error) {
	c.claiming.Lock()
	defer c.claiming.Unlock()
	r := api.Release{HandBack: true, RetryIn: board.DefaultRetryIn}
	if seconds != nil {
		r.RetryIn = time.Duration(*seconds) * time.Second
	}
	if r.Reason, err = c.Board().Text(ctx, "reason", reason); err != nil {
		return oneIssue{}, err
	}
	if r.Work, err = c.workOn(ctx, id); err != nil {
		return oneIssue{}, err
	}
	r.Unchecked = r.Work.Commit != "" && c.checksWorkOn(id) && !slices.Contains(c.Holding().Starts, r.Work.Commit)
	issue, err := c.Board().Release(ctx, rand.Text(), c.actor(), id, r)
	if err != nil {
		return oneIssue{}, err
	}
	return oneIssue{IssueID: id, Issue: issue}, c.LetGo(ctx, r.Work)
}

type splitArgs struct {
	IssueID  *int        `json:"issue_id,omitempty" jsonschema:"Default: the issue that you hold."`
	Children []draftArgs `json:"children" jsonschema:"Each has its parent's role, priority and labels unless it names others."`
}

func (c *caller) splitIssue() tool {
	description := "Split the issue that you hold into child issues for others to take. It completes when they all have."
	return define("split_issue", description, func(ctx context.Context, a splitArgs) (issueList, error) {
		id, err := c.own(a.IssueID)
		if err != nil {
			return issueList{}, err
		}
		return c.addAll(ctx, api.Change{Kind: api.ChangeSplit, Issue: id}, a.Children)
	})
}

type attachArgs struct {
	IssueID *int   `json:"issue_id,omitempty" jsonschema:"Default: the issue that you hold."`
	URL     string `json:"url" jsonschema:"The pull request's address."`
}

func (c *caller) attachPR() tool {
	description := "Attach a pull request to the issue that you hold. The issue then stays in review until that is merged."
	return define("attach_pr", description, func(ctx context.Context, a attachArgs) (oneIssue, error) {
		u, err := url.Parse(a.URL)
		if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || len(a.URL) > api.ReasonBytes {
			return oneIssue{}, api.Errorf(api.CodeBadArgument, "url is an http or https address of at most %d bytes, not %q", api.ReasonBytes, api.Title(a.URL))
		}
		id, err := c.own(a.IssueID)
		if err != nil {
			return oneIssue{}, err
		}
		return one(c.change(ctx, api.Change{Kind: api.ChangeAttachPR, Issue: id, PR: u.String()}, ""))
	})
}
