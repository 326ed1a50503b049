package tools

import (
	"context"
	"encoding/json"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// waitBytes bounds one reply of results, which a model has to take in whole.
const waitBytes = 32 << 10

type waitArgs struct {
	TaskID  string   `json:"task_id,omitempty"`
	TaskIDs []string `json:"task_ids,omitempty"`
	WaitAll bool     `json:"wait_all,omitempty" jsonschema:"Every helper that you have not collected."`
	WaitAny bool     `json:"wait_any,omitempty" jsonschema:"The first to end: of task_ids, or else of all that you have not collected."`
}

type helperResult struct {
	Status     api.Status      `json:"status"`
	Code       api.Code        `json:"code"`
	Text       string          `json:"text"`
	Output     json.RawMessage `json:"output"`
	NextOffset *int            `json:"next_offset,omitempty"` // for read_result
	Branch     string          `json:"branch,omitempty"`
	TodoID     int             `json:"todo_id,omitempty"`
	Suggested  api.TodoStatus  `json:"suggested_status,omitempty"`
}

type waited struct {
	Results map[string]helperResult `json:"results,omitzero"`
	EndTurn bool                    `json:"end_turn,omitempty"`
	Message string                  `json:"message,omitempty"`
}

func (c *caller) waitForHelpers() tool {
	description := "Collect helpers' results, keyed by task ID. If they are not in yet the reply has end_turn: end your turn, and you are resumed with them."
	return define("subagent_wait", description, func(ctx context.Context, a waitArgs) (waited, error) {
		ids := lo.Compact(append(a.TaskIDs, a.TaskID))
		if len(ids) == 0 && !a.WaitAll && !a.WaitAny || a.WaitAll && a.WaitAny || len(ids) > api.MaxChildren {
			return waited{}, api.Errorf(api.CodeBadArgument, "give task_id, task_ids, or one of wait_all and wait_any")
		}
		return c.collect(ctx, api.Collect{IDs: ids, Any: a.WaitAny})
	})
}

func (c *caller) collect(ctx context.Context, collect api.Collect) (waited, error) {
	collect.Attempt = c.TurnInput.Attempt
	r, err := c.send(ctx, api.CollectUpdate, collect)
	if err != nil || r.EndTurn {
		return waited{EndTurn: true, Message: endTurn}, err
	}
	w := waited{Results: map[string]helperResult{}}
	var sources []api.Source
	for _, got := range r.Collected {
		if w.Results[got.ID], err = c.resultOf(ctx, got, min(api.InlineResultBytes, waitBytes/len(r.Collected))); err != nil {
			return w, err
		}
		if o := got.Outcome; o.Status == api.StatusDone && o.Commit != "" {
			sources = append(sources, api.Source{Branch: o.Branch, Commit: o.Commit})
		}
	}
	left, err := c.Adopt(ctx, sources)
	if left {
		w.Message = "Some of their work conflicts with yours and is not in your files yet. You get a turn to resolve it after this one."
	}
	return w, err
}

func (c *caller) resultOf(ctx context.Context, got api.Collected, limit int) (r helperResult, err error) {
	o := got.Outcome
	r = helperResult{Status: o.Status, Code: o.Code, Branch: o.Branch, TodoID: got.Todo, Suggested: got.Suggested}
	if r.Text, err = c.store.Head(ctx, o.Text, limit); err != nil {
		return r, err
	}
	cut := len(r.Text) < o.Text.Len()
	if o.Report.Len() > 0 {
		var record api.State
		if err := c.store.GetJSON(ctx, o.Record, &record); err != nil {
			return r, err
		}
		output, err := c.store.Head(ctx, record.Output, limit)
		if err != nil {
			return r, err
		}
		if len(output) == record.Output.Len() {
			r.Output = json.RawMessage(output)
		}
		cut = cut || r.Output == nil
	}
	if !cut {
		return r, nil
	}
	// read_result reads the report if there is one, and that may not start with the text.
	start, err := c.store.Head(ctx, lo.CoalesceOrEmpty(o.Report, o.Text), len(r.Text))
	r.NextOffset = new(lo.Ternary(start == r.Text, len(start), 0))
	return r, err
}
