package ending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// resultOf joins the parts of a task's result that its ending asks for.
func (a *Activities) resultOf(ctx context.Context, s *api.State, ending api.Ending) (api.Text, error) {
	results := policy.Included(s, ending)
	own := lo.Ternary(ending.Own, s.Text, api.Text{})
	if len(results) == 0 && ending.Reason == "" {
		return own, nil
	}
	text, err := a.Store.Text(ctx, own)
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
		body, err := a.Store.Head(ctx, r.Text, each)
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
		if ending.Reason, err = a.Store.Text(ctx, ending.Detail); err != nil {
			return api.Text{}, err
		}
	}
	if ending.Reason != "" {
		parts = append(parts, cmp.Or(string(ending.Code), string(ending.Status))+": "+ending.Reason)
	}
	parts = lo.Compact(lo.Map(parts, func(part string, _ int) string { return strings.TrimRight(part, "\n") }))
	return a.Store.PutText(ctx, strings.Join(parts, "\n\n"))
}

// reportOf puts a task's output, if it has one, after its text.
func (a *Activities) reportOf(ctx context.Context, text, output api.Text) (api.Text, error) {
	if output.Len() == 0 {
		return api.Text{}, nil
	}
	words, textErr := a.Store.Text(ctx, text)
	data, outputErr := a.Store.Text(ctx, output)
	if err := errors.Join(textErr, outputErr); err != nil {
		return api.Text{}, err
	}
	return a.Store.PutText(ctx, api.WithOutput(words, data))
}
