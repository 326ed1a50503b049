package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/simulation/engine"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/policy/issues"
)

// This file fakes a board's activities, and its clients, after packages dispatch and board.

var boardID = api.BoardID(projectName)

// A desk is what the world has of a board.
type desk struct {
	key      string
	archived map[int]api.Card
	owners   map[int]owner
	toldOf   map[int]bool // the issues that the notify command has heard of
	worked   map[int]bool // a task has ended done with it
	approved map[int]bool
	owed     map[string]api.Money // by each life of a task that has ended
}

// An owner has been granted an issue, and believes that it holds it until it is over.
type owner struct {
	name  string
	token int
	over  func() bool
}

func newDesk() desk {
	return desk{archived: map[int]api.Card{}, owners: map[int]owner{}, toldOf: map[int]bool{}, worked: map[int]bool{}, approved: map[int]bool{}, owed: map[string]api.Money{}}
}

func (w *world) serveBoard() {
	serve(w, api.LaunchActivity, w.launch)
	serve(w, api.SurveyActivity, w.survey)
	serve(w, api.RelockActivity, func(*engine.Attempt, api.Relock) (done struct{}, _ error) { return done, nil }) // No lock is terminated.
	serve(w, api.ArchiveActivity, func(_ *engine.Attempt, in api.Archive) (done struct{}, _ error) {
		for _, card := range in.Cards {
			w.archived[card.ID] = card
		}
		return done, nil
	})
}

// patiently repeats a call while the board is between two runs.
func (w *world) patiently(p *engine.Process, call func() error) error {
	for ; ; p.Sleep(3 * time.Second) {
		err := call()
		if refusal := w.refusalIn(err); refusal == nil {
			return err
		} else if refusal.Code != api.CodeBusy {
			return refusal
		}
	}
}

func (w *world) askBoard(p *engine.Process, name string, arg, out any) error {
	return w.patiently(p, func() error { return p.Update(w.To(boardID), name, arg, out) })
}

func (w *world) card(p *engine.Process, id int) api.Card {
	var page api.CardPage
	lo.Must0(w.patiently(p, func() error { return p.Query(w.To(boardID), api.CardsQuery, &page, api.CardFilter{IDs: []int{id}}) }))
	return lo.FirstOr(page.Cards, w.archived[id])
}

// claim returns the card that the claimant holds, or nil.
func (w *world) claim(p *engine.Process, proposal api.Proposal) (*api.Card, error) {
	return w.claimFrom(p, proposal, nil)
}

func (w *world) claimFrom(p *engine.Process, proposal api.Proposal, c *api.Candidate) (*api.Card, error) {
	for ; ; c = nil {
		if c == nil {
			c = new(api.Candidate)
			if err := w.askBoard(p, api.ProposeUpdate, proposal, c); err != nil || c.Reason != "" {
				return c.Card, err
			}
		}
		w.key = c.Board
		v := w.bid(p, *c.Card, api.ClaimSignal, api.Bid{Request: fmt.Sprint(proposal.Request, "/", c.Deadline.UnixMilli()), Holder: c.Holder, Token: c.Card.Token, Deadline: c.Deadline})
		if v.Granted {
			issues.Grant(c.Card, v.Holding)
			return c.Card, nil
		} else if !v.Late {
			w.meet("claim lost")
			proposal.Skip = append(proposal.Skip, c.Card.ID)
		}
	}
}

func (w *world) bid(p *engine.Process, card api.Card, signal string, bid api.Bid) api.Verdict {
	id, lock := api.LockID(w.key, card.ID), api.Lock{Project: projectName, Holding: api.Holding{Issue: card.ID, Token: card.Token, Holder: card.Holder}}
	if p.Signal(w.OrStart(id, api.LockWorkflow, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY, lock), signal, bid) != nil {
		return api.Verdict{}
	}
	var v *api.Verdict
	for lo.Must0(p.Query(w.To(id), api.VerdictQuery, &v, bid.Request)); v == nil; lo.Must0(p.Query(w.To(id), api.VerdictQuery, &v, bid.Request)) {
		p.Sleep(3 * time.Second)
	}
	if v.Granted || v.Token == card.Token+1 && v.Holder.Name() != "" {
		lo.Must0(p.Signal(w.To(boardID), api.HeldSignal, v.Holding))
	}
	return *v
}

func (w *world) launch(a *engine.Attempt, in api.Launch) (bool, error) {
	auto := in.Auto
	if auto.HandBack != "" {
		return w.resumeAuthor(a, auto)
	}
	// Unlike the real one it takes the board's candidate however old that is, which asks more of the lock.
	if in.Candidate == nil && w.card(a.Process, auto.Issue).Status.Closed() {
		return false, nil
	}
	if auto.PreClaim {
		if card, err := w.claimFrom(a.Process, policy.PreClaim(auto), in.Candidate); err != nil || card == nil {
			return false, err
		}
	}
	request := api.Request{Project: in.Project, Role: auto.Role, Prompt: api.Inline("Work"), Budget: new(auto.Budget.USD()), Origin: policy.OriginOfAuto(auto)}
	_ = a.Start(auto.Task, api.TaskWorkflow, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, api.TaskInput{Request: request}) // A repeat finds the task.
	return true, nil
}

func (w *world) survey(a *engine.Attempt, in api.Survey) (found api.Surveyed, _ error) {
	for _, id := range in.Tasks {
		if r := w.Latest(id); r == nil {
			found.Ends = append(found.Ends, api.TaskEnd{Task: id})
		} else if !r.Open() {
			s, err := w.state(a.Process, id)
			outcome, collectErr := w.collect(a, id)
			if err = cmp.Or(err, collectErr); err != nil {
				return found, err
			}
			found.Ends = append(found.Ends, policy.EndOf(&s, outcome))
		}
	}
	return found, nil
}

// secureIssue has a task claim the issue that it is bound to, or see that it still holds it.
func (a *agent) secureIssue() error {
	origin := a.Task.Origin
	if policy.Holds(a.Taken) {
		card := a.w.card(a.Process, a.Taken.Issue)
		switch {
		case card.ClosedBy == a.task.ID:
		case card.Status.Closed():
			return api.Errorf(api.CodeIssueClosed, "issue %d was closed", card.ID)
		case card.Token != a.Taken.Token:
			held := a.w.owners[card.ID]
			a.w.expect(held.name != a.task.ID || held.over(), oneOwner, "%s has lost issue %d, though it is alive", a.task.ID, card.ID)
			return api.Errorf(api.CodeAlreadyClaimed, "this task no longer holds issue %d", card.ID)
		}
	}
	if a.Taken.Issue != 0 || origin.Issue == 0 || origin.Member != "" && a.Cause != api.CauseHandBack {
		return nil
	}
	if card := a.w.card(a.Process, origin.Issue); card.Holder.Is(a.actor().Holder) && !card.Status.Closed() {
		return a.take(&card)
	}
	card, err := a.w.claim(a.Process, policy.Binding(a.Task))
	if err == nil && (card == nil || card.ID != origin.Issue) {
		err = api.Errorf(api.CodeAlreadyClaimed, "the task could not claim its issue")
	}
	if err != nil {
		return err
	}
	return a.take(card)
}

func (a *agent) actor() api.Actor { return policy.Actor(a.Task, a.Taken) }

func (a *agent) claimNext() error {
	card, err := a.w.claim(a.Process, api.Proposal{Request: "claim " + a.task.ID, By: a.actor()})
	if err != nil || card == nil {
		return err
	}
	return a.take(card)
}

func (a *agent) take(card *api.Card) error {
	t, life := a.task, a.task.lives
	taken := api.Taken{Attempt: a.number(), Claim: api.Claim{Issue: card.ID, Token: card.Token}, Generation: card.Generation, Base: a.Work.Commit, Working: !card.Reviewing}
	if taken.Working {
		taken.Sources = lo.Compact(append(card.Merge, card.Work))
	}
	reply, err := a.call(api.TakeUpdate, taken)
	if err != nil {
		return err
	} else if reply.Refusal != nil {
		return reply.Refusal
	}
	a.Taken, a.Work.Unmerged = taken, lo.Union(a.Work.Unmerged, taken.Sources)
	a.w.own(card, t.ID, func() bool { return t.lives != life || t.ending || !a.w.Latest(t.ID).Open() })
	return a.pause(time.Second)
}

// change writes to the issue that the task holds. An agent goes on after a refusal.
func (a *agent) change(c api.Change) error {
	c.Request, c.By, c.Issue = fmt.Sprint(a.task.ID, "/", a.Number, "/", c.Kind), a.actor(), a.Taken.Issue
	if err := a.w.askBoard(a.Process, api.ChangeUpdate, c, nil); !errors.As(err, new(*api.Error)) {
		return err
	}
	return nil
}

func (a *agent) review() error {
	if a.dice.oneIn(4) {
		return a.change(api.Change{Kind: api.ChangeReject, Note: api.Inline("Not like this.")})
	}
	a.w.approved[a.Taken.Issue] = true
	return a.change(api.Change{Kind: api.ChangeApprove})
}

func (a *agent) source() api.Source { return api.Source{Branch: a.Work.Branch, Commit: a.task.files} }

func (a *agent) split() error {
	return a.change(api.Change{Kind: api.ChangeSplit, Drafts: []api.Draft{{Title: "A part"}}, Work: a.source()})
}

func (a *agent) release() error {
	w, taken := a.w, a.Taken
	if held := w.owners[taken.Issue]; held.token == taken.Token {
		w.owners[taken.Issue] = owner{held.name, held.token, func() bool { return true }}
	}
	release := &api.Release{HandBack: true, Reason: api.Inline("Not now."), RetryIn: 10 * time.Second, Work: a.source(), Unchecked: true}
	w.bid(a.Process, w.card(a.Process, taken.Issue), api.ReleaseSignal, api.Bid{Request: "release " + a.task.ID, Holder: a.actor().Holder, Token: taken.Token, Release: release})
	taken.Attempt, taken.Released, taken.Base, taken.Sources = a.number(), true, "", nil
	_, err := a.call(api.TakeUpdate, taken)
	return err
}
