package board

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/engine"
	"github.com/baton/baton/internal/store"
)

// scripted returns a client of a board that gives these answers, and the names of the calls so far.
func scripted(t *testing.T, answer func(name string, arg any) (any, error)) (Client, *[]string) {
	var calls []string
	e := &engine.Client{Answer: func(name string, args ...any) (any, error) {
		calls = append(calls, name)
		return answer(name, lo.FirstOrEmpty(args))
	}}
	e.Add(&engine.Run{ID: api.BoardID("/project")})
	return Client{Temporal: e, Store: lo.Must(store.Open(t.TempDir())), Project: "/project"}, &calls
}

func TestAQueryWaitsForABoardThatIsBetweenTwoRuns(t *testing.T) {
	t.Parallel()
	busy := temporal.NewApplicationError(api.BoardStoring, string(api.CodeBusy), api.Errorf(api.CodeBusy, api.BoardStoring))
	for name, refusal := range map[string]error{
		"asked by itself":            serviceerror.NewQueryFailedWithFailure(busy.Error(), temporal.GetDefaultFailureConverter().ErrorToFailure(busy)),
		"asked with a workflow task": serviceerror.NewQueryFailed(busy.Error()),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			refusals := []error{refusal, refusal, nil}
			c, _ := scripted(t, func(string, any) (_ any, err error) {
				err, refusals = refusals[0], refusals[1:]
				return api.CardPage{Cards: []api.Card{{ID: 7, Title: "Seven"}}}, err
			})
			card, err := c.Card(t.Context(), 7)
			require.NoError(t, err)
			assert.Equal(t, "Seven", card.Title)
		})
	}
}

var (
	task    = api.Holder{Task: "dev-1", Role: "dev"}
	binding = api.Proposal{Request: "bind dev-1", By: api.Actor{Holder: task}, Issue: 7, Bound: true}
)

// claimable answers as a board with one card and its lock would, if the lock gave these verdicts.
func claimable(card api.Card, verdicts ...api.Verdict) func(string, any) (any, error) {
	return func(name string, arg any) (answer any, _ error) {
		switch name {
		case api.CardsQuery:
			answer = api.CardPage{Board: "key", Cards: []api.Card{card}}
		case api.ProposeUpdate:
			answer = api.Candidate{Board: "key", Card: &card, Holder: task}
			if card.Holder.Name() != "" || len(arg.(api.Proposal).Skip) > 0 {
				answer = api.Candidate{Reason: api.ReasonTaken}
			}
		case api.VerdictQuery:
			answer, verdicts = verdicts[0], verdicts[1:]
		}
		return answer, nil
	}
}

func TestAClaimAsksTheBoardOnlyForWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	open := api.Card{ID: 7, Status: api.IssueOpen}
	granted := api.Verdict{Granted: true, Holding: api.Holding{Issue: 7, Token: 1, Holder: task}}
	bid := []string{api.ClaimSignal, api.VerdictQuery}
	foreseen := func(c Client) (Claim, error) {
		return c.ClaimFrom(t.Context(), binding, &api.Candidate{Board: "key", Card: new(open), Holder: task})
	}
	confirmed := func(c Client) (Claim, error) { return c.Confirm(t.Context(), binding) }
	heldBy := func(h api.Holder) api.Card { return api.Card{ID: 7, Status: api.IssueClaimed, Token: 1, Holder: h} }

	for name, c := range map[string]struct {
		claim  func(Client) (Claim, error)
		answer func(string, any) (any, error)
		calls  [][]string
		holds  bool
	}{
		"a foreseen candidate":    {foreseen, claimable(open, granted), [][]string{bid, {api.HeldSignal}}, true},
		"one that comes too late": {foreseen, claimable(open, api.Verdict{Late: true}, granted), [][]string{bid, {api.ProposeUpdate}, bid, {api.HeldSignal}}, true},
		"one that is lost":        {foreseen, claimable(open, api.Verdict{}), [][]string{bid, {api.ProposeUpdate}}, false},
		"an issue claimed for it": {confirmed, claimable(heldBy(task)), [][]string{{api.CardsQuery}}, true},
		"one that is still open":  {confirmed, claimable(open, granted), [][]string{{api.CardsQuery, api.ProposeUpdate}, bid, {api.HeldSignal}}, true},
		"one that another holds":  {confirmed, claimable(heldBy(api.Holder{Task: "dev-2"})), [][]string{{api.CardsQuery, api.ProposeUpdate}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, calls := scripted(t, c.answer)
			claim, err := c.claim(client)
			require.NoError(t, err)
			assert.Equal(t, lo.Flatten(c.calls), *calls)
			if assert.Equal(t, c.holds, claim.Card != nil) && c.holds {
				assert.Equal(t, []any{"key", task, 1}, []any{claim.Board, claim.Card.Holder, claim.Card.Token})
			}
		})
	}
}
