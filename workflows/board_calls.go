package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

// serve answers the board's queries and Updates. No handler blocks, so none is
// ever running when the board continues-as-new.
func (b *board) serve(ctx workflow.Context) error {
	return errors.Join(
		workflow.SetQueryHandler(ctx, api.OverviewQuery, func() (api.Overview, error) {
			return issues.Overview(&b.Board, workflow.Now(ctx)), b.available()
		}),
		workflow.SetQueryHandler(ctx, api.CardsQuery, func(f api.CardFilter) (api.CardPage, error) {
			return issues.Page(&b.Board, f), b.available()
		}),
		workflow.SetQueryHandler(ctx, api.BoardQuery, func() (api.Board, error) {
			rest := b.Board
			rest.Cards = nil
			return rest, b.available()
		}),
		decideOn(ctx, b, api.ConfigureUpdate, func(c api.BoardConfig) (func() struct{}, *api.Error) {
			return func() struct{} {
				issues.Configure(&b.Board, c)
				return struct{}{}
			}, nil
		}),
		decideOn(ctx, b, api.ChangeUpdate, func(c api.Change) (func() []int, *api.Error) {
			return issues.Change(&b.Board, c, workflow.Now(ctx))
		}),
		decideOn(ctx, b, api.ProposeUpdate, func(p api.Proposal) (func() api.Candidate, *api.Error) {
			if theirs := issues.SpokenFor(&b.Board, p, workflow.Now(ctx)); theirs != nil && has(ctx, "skip-spoken-for") {
				p.Skip = append(p.Skip, theirs...)
			}
			return issues.Propose(&b.Board, p, workflow.Now(ctx))
		}),
		decideOn(ctx, b, api.LandingUpdate, func(news api.LandingNews) (func() api.Landing, *api.Error) {
			return issues.Hear(&b.Board, news, workflow.Now(ctx))
		}),
		decideOn(ctx, b, api.ReserveUpdate, func(auto api.AutoTask) (func() api.AutoTask, *api.Error) {
			return issues.Reserve(&b.Board, auto, workflow.Now(ctx))
		}),
	)
}

// decideOn serves one kind of Update. Its refusal is the handler's and not the
// validator's, because only the handler may first take the signals that were sent
// before it: a claimant must find the board as its own last word left it.
func decideOn[In, Out any](ctx workflow.Context, b *board, name string, decide func(In) (func() Out, *api.Error)) error {
	return workflow.SetUpdateHandlerWithOptions(ctx, name, func(ctx workflow.Context, in In) (out Out, _ error) {
		b.updates++
		if err := b.available(); err != nil {
			return out, err
		}
		for selector := b.listen(ctx); selector.HasPending(); {
			selector.Select(ctx)
		}
		b.changed.SendAsync(true)
		apply, refusal := decide(in)
		if refusal != nil {
			return out, rejection(refusal)
		}
		b.unsettled = true
		return apply(), nil
	}, workflow.UpdateHandlerOptions{Validator: func(In) error {
		if b.leaving {
			return storing()
		}
		return b.available()
	}})
}

func (b *board) available() error {
	if b.busy {
		return storing()
	}
	return nil
}

func storing() error {
	return rejection(api.Errorf(api.CodeBusy, api.BoardStoring))
}
