package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/policy/issues"
)

// DefaultRetryIn is how long an issue that was handed back is not offered.
const DefaultRetryIn = time.Minute

// Claim is the answer to a claim.
type Claim struct {
	api.Claimed
	// Card is the issue that the claimant holds. With the reason wip it held it before.
	Card *api.Card
	// Board is the key of the board.
	Board string
}

// Claim is the one way in which anybody comes to hold an issue. The board names
// a candidate, that issue's lock decides, and a loser tries the next candidate.
func (c Client) Claim(ctx context.Context, p api.Proposal) (Claim, error) {
	return c.ClaimFrom(ctx, p, nil)
}

// ClaimFrom is [Client.Claim] with the first candidate, if the board has named that already.
func (c Client) ClaimFrom(ctx context.Context, p api.Proposal, candidate *api.Candidate) (Claim, error) {
	for ; ; candidate = nil {
		if candidate == nil {
			proposed, err := c.Propose(ctx, p)
			if err != nil {
				return Claim{}, err
			}
			candidate = &proposed
		}
		card := candidate.Card
		// An outside claimant repeats a request only if it lost the answer. A task
		// makes all its claims under one, and knows what it has been told.
		if candidate.Reason == api.ReasonWIP && card != nil && p.By.Task == "" && card.Request == p.Request {
			return c.granted(ctx, candidate.Board, card)
		} else if candidate.Reason != "" {
			return Claim{api.Claimed{Reason: candidate.Reason, Message: candidate.Message}, card, candidate.Board}, nil
		}
		verdict, err := c.bid(ctx, candidate.Board, *card, api.ClaimSignal, api.Bid{
			Request: fmt.Sprintf("%s/%d", p.Request, candidate.Deadline.UnixNano()),
			Holder:  candidate.Holder, Token: card.Token, Deadline: candidate.Deadline,
		})
		if err != nil {
			return Claim{}, err
		}
		if verdict.Granted {
			issues.Grant(card, verdict.Holding)
			return c.granted(ctx, candidate.Board, card)
		}
		if !verdict.Late {
			p.Skip = append(p.Skip, card.ID)
		}
	}
}

// Confirm is [Client.Claim] for a task whose issue may have been claimed for it. To find
// that it has takes only a query.
func (c Client) Confirm(ctx context.Context, binding api.Proposal) (Claim, error) {
	key, cards, err := c.cards(ctx, binding.Issue)
	if err == nil && cards[0].Holder.Is(binding.By.Holder) && !cards[0].Status.Closed() {
		return Claim{Card: &cards[0], Board: key}, nil
	}
	return c.Claim(ctx, binding)
}

func (c Client) granted(ctx context.Context, key string, card *api.Card) (Claim, error) {
	issue, err := c.Whole(ctx, key, *card)
	return Claim{api.Claimed{Issue: &issue}, card, key}, err
}

// Propose is the first half of a claim: it shows whether one could succeed.
func (c Client) Propose(ctx context.Context, p api.Proposal) (candidate api.Candidate, err error) {
	err = c.update(ctx, api.ProposeUpdate, p, &candidate)
	return candidate, err
}

// Release ends the actor's claim on an issue.
func (c Client) Release(ctx context.Context, request string, by api.Actor, issue int, r api.Release) (api.Issue, error) {
	key, err := c.asHolder(ctx, by, issue, api.ReleaseSignal, api.Bid{Request: request, Release: &r})
	if err == nil {
		err = c.remark(ctx, key, issue, request, by.Holder, r.Reason)
	}
	if err != nil {
		return api.Issue{}, err
	}
	return c.Get(ctx, issue)
}

// Renew starts the lease of a holder that is not a task again.
func (c Client) Renew(ctx context.Context, request string, by api.Actor, issue int) (api.Issue, error) {
	if _, err := c.asHolder(ctx, by, issue, api.RenewSignal, api.Bid{Request: request}); err != nil {
		return api.Issue{}, err
	}
	return c.Get(ctx, issue)
}

// asHolder sends a bid in the holder's name. An actor that names no claim means
// the one that the board shows for it.
func (c Client) asHolder(ctx context.Context, by api.Actor, issue int, signal string, bid api.Bid) (key string, err error) {
	if err := c.refuseIfStopped(ctx); err != nil {
		return "", err
	}
	key, cards, err := c.cards(ctx, issue)
	if err != nil {
		return "", err
	}
	card := cards[0]
	if strings.EqualFold(by.Member, card.Holder.Member) {
		by.Member = card.Holder.Member
	}
	if card.Status.Closed() || !card.Holder.Is(by.Holder) {
		// This may be the repeat of a release whose answer was lost.
		switch verdict, err := c.verdict(ctx, api.LockID(key, issue), bid.Request); {
		case err != nil && !errors.As(err, new(*serviceerror.NotFound)):
			return "", err
		case verdict != nil && verdict.Granted:
			return key, nil
		case card.Status.Closed():
			return "", api.Errorf(api.CodeNotAllowed, "issue %d is %s, so nobody holds it", issue, card.Status)
		}
		return "", issues.NotHolder(issue, card.Holder)
	}
	bid.Holder, bid.Token = by.Holder, lo.Ternary(by.Claim.Issue == issue, by.Claim.Token, card.Token)
	verdict, err := c.bid(ctx, key, card, signal, bid)
	if err == nil && !verdict.Granted {
		err = issues.NotHolder(issue, verdict.Holder)
	}
	return key, err
}

// lockOf says how an issue's lock is started.
func (c Client) lockOf(key string, card api.Card) (client.StartWorkflowOptions, api.Lock) {
	return client.StartWorkflowOptions{
		ID: api.LockID(key, card.ID), TaskQueue: api.TaskQueue,
		// A lock that completed was closed for good. One that somebody terminated
		// starts again from what the board last heard.
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		StaticSummary:         api.Literal(fmt.Sprintf("#%d %s", card.ID, card.Title)),
	}, api.Lock{Project: c.Project, Holding: api.Holding{Issue: card.ID, Token: card.Token, Holder: card.Holder}}
}

// Relock starts those locks of some cards that were terminated or cancelled. The last
// renewal went with the old lock, so a lease begins again.
func (c Client) Relock(ctx context.Context, key string, cards []api.Card) error {
	for _, card := range cards {
		options, lock := c.lockOf(key, card)
		if _, err := c.Temporal.ExecuteWorkflow(ctx, options, api.LockWorkflow, lock); err != nil {
			return fmt.Errorf("start the lock of issue %d again: %w", card.ID, err)
		}
	}
	return nil
}

// bid signals an issue's lock, and reads the verdict under the bid's request ID.
func (c Client) bid(ctx context.Context, key string, card api.Card, signal string, bid api.Bid) (api.Verdict, error) {
	options, lock := c.lockOf(key, card)
	id := options.ID
	_, err := c.Temporal.SignalWithStartWorkflow(ctx, id, signal, bid, options, api.LockWorkflow, lock)
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
		return api.Verdict{}, nil
	} else if err != nil {
		return api.Verdict{}, fmt.Errorf("signal the lock of issue %d: %w", card.ID, err)
	}

	var verdict *api.Verdict
	stopped := retry.Doubling(time.Millisecond, time.Second).While(ctx, func() bool {
		verdict, err = c.verdict(ctx, id, bid.Request)
		return err == nil && verdict == nil
	})
	if err = cmp.Or(stopped, err); err != nil {
		return api.Verdict{}, fmt.Errorf("read the verdict on issue %d: %w", card.ID, err)
	}
	// The lock tells the board too. Telling it from here as well means that
	// whatever the caller asks next, the board already knows.
	if verdict.Granted || verdict.Token == card.Token+1 && verdict.Holder.Name() != "" {
		err = c.Temporal.SignalWorkflow(ctx, api.BoardID(c.Project), "", api.HeldSignal, verdict.Holding)
	}
	return *verdict, err
}

// verdict returns nil for a request that the lock has not answered.
func (c Client) verdict(ctx context.Context, lock, request string) (verdict *api.Verdict, err error) {
	err = patiently(ctx, func() error {
		answer, err := c.Temporal.QueryWorkflow(ctx, lock, "", api.VerdictQuery, request)
		if err != nil {
			return err
		}
		return answer.Get(&verdict)
	})
	return verdict, err
}

// Sources returns the work that an issue's task starts with: what was done on the
// issue and its ancestors before, and on everything that they depend on. Work that has
// landed is taken from its target.
func (c Client) Sources(ctx context.Context, card api.Card) (sources []api.Source, err error) {
	var finished []int
	for at := card; ; {
		work, err := c.workOf(ctx, at)
		if err != nil {
			return nil, err
		}
		sources, finished = append(sources, work), slices.Concat(finished, at.DependsOn, at.Parts)
		if at.Parent == 0 {
			break
		}
		_, parent, err := c.cards(ctx, at.Parent)
		if err != nil {
			return nil, err
		}
		at = parent[0]
		at.Parts = nil // Siblings' work reaches an issue only through a dependency.
	}
	for len(finished) > 0 {
		_, cards, err := c.cards(ctx, finished...)
		if err != nil {
			return nil, err
		}
		finished = nil
		for _, done := range cards {
			work, err := c.workOf(ctx, done)
			if err != nil {
				return nil, err
			}
			sources, finished = append(sources, work), append(finished, done.Parts...)
		}
	}
	return lo.Uniq(lo.Filter(append(sources, card.Merge...), func(s api.Source, _ int) bool { return s.Commit != "" })), nil
}
