package mcpserver

import (
	"context"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/mcptool"
	"github.com/baton/baton/starter"
	"github.com/baton/baton/starter/internal/preflight"
)

type startArgs struct {
	Prompt string   `json:"prompt" jsonschema:"All that the task needs to know."`
	ID     *string  `json:"id,omitempty" jsonschema:"A name for the task, such as fix-login-timeout. A repeated call with it returns the same task, with existed set, and starts nothing."`
	Role   string   `json:"role,omitempty" jsonschema:"One from list_roles. The default is lead, which delegates to a team."`
	Budget *float64 `json:"budget,omitempty" jsonschema:"The most that it and its descendants may spend, in USD. The default is the role's."`
	Model  string   `json:"model,omitempty" jsonschema:"A model or a tier, instead of the role's."`
	Base   string   `json:"base,omitempty" jsonschema:"The git revision to start from. The default is HEAD."`
}

func (s server) startTask() mcptool.Tool {
	const description = "Start a durable task, and return at once. It goes on after this session ends."
	return define(s, "start_task", description, func(ctx context.Context, c *starter.Client, a startArgs) (*taskView, error) {
		if a.ID != nil {
			if err := preflight.CheckID(*a.ID); err != nil {
				return nil, err
			}
		}
		req := api.Request{Project: s.project, Prompt: api.Inline(a.Prompt), Role: a.Role, Budget: a.Budget, Model: a.Model, Base: a.Base}
		id, existed, err := c.Start(ctx, req, lo.FromPtr(a.ID))
		if err != nil {
			return nil, err
		}
		var task api.Task
		refused, err := c.Accepted(ctx, id)
		if err == nil {
			task, err = c.Show(ctx, id)
		}
		switch {
		case err != nil:
			e := refusal(err)
			return nil, api.Errorf(e.Code, "task %s was started, but cannot be read: %s", id, e.Message)
		case refused != nil && a.ID != nil:
			return nil, api.Errorf(refused.Code, "%s (The id %s is used up: give the next try another.)", refused.Message, id)
		case refused != nil:
			return nil, refused
		}
		view, err := viewOf(task, 0)
		if err == nil {
			view.Existed = existed
		}
		return view, err
	})
}

type nudgeArgs struct {
	ID        string `json:"id"`
	Message   string `json:"message"`
	Interrupt bool   `json:"interrupt,omitempty" jsonschema:"Stop what the agent is doing, and give it the message in a new turn."`
}

type nudged struct {
	api.Nudged
	noted
}

func (s server) nudgeTask() mcptool.Tool {
	const description = "Send a message to the agent of a task that is under way. One that is queued is delivered later."
	return define(s, "nudge_task", description, func(ctx context.Context, c *starter.Client, a nudgeArgs) (*nudged, error) {
		n, err := c.Nudge(ctx, a.ID, a.Message, a.Interrupt)
		return &nudged{Nudged: n}, err
	})
}

type answerArgs struct {
	ID      string `json:"id" jsonschema:"The task_id of an entry in needs."`
	Text    string `json:"text,omitempty" jsonschema:"The answer, or the reason for a verdict."`
	Approve *bool  `json:"approve,omitempty" jsonschema:"The verdict on a step that needs approval."`
}

type answered struct {
	Answered api.Need `json:"answered"`
	noted
}

func (s server) answerTask() mcptool.Tool {
	const description = "Answer a task's question, or approve or reject a step. The task asked for a person: pass on what the user decides."
	return define(s, "answer_task", description, func(ctx context.Context, c *starter.Client, a answerArgs) (*answered, error) {
		need, err := c.Answer(ctx, a.ID, a.Text, a.Approve)
		need.Question = api.Clip(need.Question, lineBytes)
		return &answered{Answered: need}, err
	})
}

type cancelArgs struct {
	ID string `json:"id"`
}

func (s server) cancelTask() mcptool.Tool {
	const description = "Stop a task and its descendants. What they made stays on their branches."
	return define(s, "cancel_task", description, func(ctx context.Context, c *starter.Client, a cancelArgs) (*taskView, error) {
		task, err := c.Cancel(ctx, a.ID)
		if err != nil {
			return nil, err
		}
		return viewOf(task, 0)
	})
}
