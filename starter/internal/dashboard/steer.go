package dashboard

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/tree"
)

// typed returns what a person wrote in a form.
func typed(form url.Values) string { return unixLines(form.Get("text")) }

// budgetIn returns nil if the form's budget was left empty.
func budgetIn(form url.Values) (*float64, error) {
	given := strings.TrimPrefix(strings.TrimSpace(form.Get("budget")), "$")
	if given == "" {
		return nil, nil
	}
	usd, err := strconv.ParseFloat(given, 64)
	if err != nil {
		return nil, api.Errorf(api.CodeBadArgument, "a budget is an amount in USD, such as 2.50, not %q", api.Title(given))
	}
	return &usd, nil
}

func (s *Server) answer(ctx context.Context, form url.Values) (reply, error) {
	id, verdict := form.Get("id"), form.Get("verdict")
	approve, known := map[string]*bool{"": nil, "approve": new(true), "reject": new(false)}[verdict]
	if !known {
		return reply{}, api.Errorf(api.CodeBadArgument, "a verdict is approve or reject, not %q", api.Title(verdict))
	}
	// The page may be old, and the task may have asked something else since.
	d, err := s.opts.Client.Inspect(ctx, id, api.PreviewBytes)
	if err != nil {
		return reply{}, err
	}
	if own, waits := d.OwnNeed(); !waits || (need{Need: own}).Version() != form.Get("version") {
		return reply{}, api.Errorf(api.CodeNotAllowed, "task %s no longer waits for this, so nothing was sent; its page shows how it stands", id)
	}
	_, err = s.opts.Client.Answer(ctx, id, typed(form), approve)
	return reply{Message: map[string]string{"": "Answered ", "approve": "Approved ", "reject": "Rejected "}[verdict] + id + "."}, err
}

func (s *Server) nudge(ctx context.Context, form url.Values) (reply, error) {
	nudged, err := s.opts.Client.Nudge(ctx, form.Get("id"), typed(form), form.Has("interrupt"))
	return reply{Message: lo.Ternary(nudged.Status == api.NudgeDelivered, "The nudge was delivered.", "The nudge is queued for the agent.")}, err
}

func (s *Server) cancel(ctx context.Context, form url.Values) (reply, error) {
	task, err := s.opts.Client.Cancel(tree.Briefly(ctx), form.Get("id"))
	return reply{Message: "Task " + task.ID + " ended " + string(task.Status) + "."}, err
}

func (s *Server) fork(ctx context.Context, form url.Values) (reply, error) {
	budget, err := budgetIn(form)
	if err != nil {
		return reply{}, err
	}
	id, _, err := s.opts.Client.Fork(ctx, api.Request{Fork: form.Get("id"), Prompt: api.Inline(typed(form)), Budget: budget}, "")
	return reply{Message: "Started the fork " + id + ".", Location: taskURL(id)}, err
}

func (s *Server) retry(ctx context.Context, form url.Values) (reply, error) {
	budget, err := budgetIn(form)
	if err == nil {
		err = s.opts.Client.Retry(ctx, form.Get("id"), budget)
	}
	return reply{Message: "The task goes on."}, err
}

func (s *Server) followUp(ctx context.Context, form url.Values) (reply, error) {
	budget, err := budgetIn(form)
	if err == nil {
		err = s.opts.Client.Continue(ctx, form.Get("id"), typed(form), budget)
	}
	return reply{Message: "The task goes on."}, err
}
