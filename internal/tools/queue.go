package tools

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

type queueArgs struct {
	Prompt   string    `json:"prompt" jsonschema:"What to do. The task sees nothing else, so include all that it needs."`
	Backend  *string   `json:"backend,omitempty" jsonschema:"Leave out to use yours."`
	Model    *string   `json:"model,omitempty" jsonschema:"Leave out to use yours."`
	Repo     *string   `json:"repo,omitempty" jsonschema:"As owner/name. Leave out to use yours."`
	Tools    *[]string `json:"tools,omitempty" jsonschema:"Its permissions. Leave out to pass on yours; an empty list gives it none."`
	Budget   *float64  `json:"budget,omitempty" jsonschema:"In USD. Leave out for the default."`
	IssueID  *int      `json:"issue_id,omitempty" jsonschema:"An unclaimed issue, at or below your own, for it to work on."`
	PreClaim bool      `json:"pre_claim,omitempty" jsonschema:"Claim that issue for it now, so that nobody else is offered it."`
}

func (c *caller) queueTask() tool {
	const name = "queue_task"
	description := "Hand work off to a new task, which starts at once from your files as they are now and goes on after you end. " +
		"You do not get its result. Your spawn policy bounds what you may name, and a refusal says what is allowed."
	return define(name, description, func(ctx context.Context, a queueArgs) (_ reply, err error) {
		h := api.Handoff{
			Attempt: c.TurnInput.Attempt, Digest: digest(name, a), Title: api.Title(a.Prompt),
			Backend: a.Backend, Model: a.Model, Repo: a.Repo, Tools: a.Tools,
		}
		if h.Issue, h.PreClaim = lo.FromPtr(a.IssueID), a.PreClaim; h.Issue < 1 && (a.IssueID != nil || a.PreClaim) {
			return reply{}, api.Errorf(api.CodeBadArgument, "issue_id is the number of an issue, and pre_claim needs one")
		}
		// One that the policy does not allow is the gate's to refuse.
		if p := c.Task.Role.SpawnPolicy; a.Backend != nil && slices.Contains(p.Backends, *a.Backend) {
			if err := c.CheckBackend(api.Role{Name: c.Task.Role.Name, Grant: api.Grant{Backend: *a.Backend}}); err != nil {
				return reply{}, err
			}
		}
		if a.Budget != nil {
			budget, err := api.ParseBudget(*a.Budget)
			if err != nil {
				return reply{}, err
			}
			h.Budget = &budget
		}
		if a.Model != nil && *a.Model != "" {
			h.Model = new(c.Snapshot.Model(*a.Model))
		}
		if h.Prompt, err = c.storePrompt(ctx, "prompt", a.Prompt); err != nil {
			return reply{}, err
		}
		if h.Commit, err = c.Commit(ctx); err != nil {
			return reply{}, err
		}
		return c.handOff(ctx, h)
	})
}
