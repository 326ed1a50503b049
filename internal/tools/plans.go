package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/taskstate"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

type planArgs struct {
	Steps   []json.RawMessage `json:"steps,omitempty"` // see [roles.Steps]
	TodoIDs []int             `json:"todo_ids,omitempty" jsonschema:"Run these todos as the steps, with their dependencies."`
	Role    string            `json:"role,omitempty" jsonschema:"For the steps that name none. Default: your own."`
}

// digest identifies the call however its steps were spelled. A running task has stored the
// digests of its calls, so this form is fixed. Steps that do not fit it count as they were written.
func (a planArgs) digest(name string) string {
	var fixed struct {
		Steps []struct {
			ID           string          `json:"id"`
			Role         string          `json:"role,omitempty"`
			Prompt       string          `json:"prompt"`
			DependsOn    []string        `json:"depends_on,omitempty"`
			Priority     *priority       `json:"priority,omitempty"`
			OutputSchema json.RawMessage `json:"output_schema,omitempty"`
			Verify       string          `json:"verify,omitempty"`
			Approval     bool            `json:"approval,omitempty"`
			Retry        *struct {
				MaxAttempts int `json:"max_attempts"`
			} `json:"retry,omitempty"`
		} `json:"steps,omitempty"`
		planArgs
	}
	written := json.NewDecoder(bytes.NewReader(lo.Must(json.Marshal(a))))
	if written.DisallowUnknownFields(); written.Decode(&fixed) != nil {
		return digest(name, a)
	}
	return digest(name, fixed)
}

type planned struct {
	reply
	Steps map[string]string `json:"steps"` // each step's task ID
}

func (c *caller) runPlan() tool {
	const name = "plan_run"
	description := "Run a graph of steps as helpers, each when its dependencies are done, then end your turn. You are resumed with every result."
	t := define(name, description, func(ctx context.Context, a planArgs) (p planned, err error) {
		switch n := len(a.Steps) + len(a.TodoIDs); {
		case (len(a.Steps) == 0) == (len(a.TodoIDs) == 0):
			return p, api.Errorf(api.CodeBadArgument, "give either steps or todo_ids")
		case n > api.MaxChildren:
			return p, api.Errorf(api.CodeTooLarge, "a plan has at most %d steps, not %d", api.MaxChildren, n)
		}
		sp := api.Spawn{Digest: a.digest(name), Graph: true}
		var steps []roles.Step
		if a.TodoIDs = lo.Uniq(a.TodoIDs); len(a.TodoIDs) > 0 {
			steps, err = c.todoSteps(ctx, a.TodoIDs)
		} else {
			steps, err = roles.Steps(lo.Must(json.Marshal(a.Steps)))
		}
		if err != nil {
			return p, err
		}
		for i, s := range steps {
			if steps[i].Role, err = c.stepRole(s, cmp.Or(a.Role, c.Task.Role.Name)); err != nil {
				return p, fmt.Errorf("step %q: %w", s.ID, err)
			}
		}
		if sp.Plan, err = Plan(ctx, c.store, c.Snapshot, steps); err != nil {
			return p, err
		}
		for i, id := range a.TodoIDs {
			sp.Steps[i].Todo = id
		}
		if p.reply, err = c.spawn(ctx, sp); err != nil {
			return p, err
		}
		p.Steps = map[string]string{}
		for i, id := range p.taskIDs {
			p.Steps[steps[i].ID] = id
		}
		return p, nil
	})
	schema := t.InputSchema.(*jsonschema.Schema).CloneSchemas()
	schema.Properties["steps"].Items, t.InputSchema = roles.StepSchema(), schema
	return t
}

// stepRole returns the name of the role that takes a step, if the caller may ask for that step.
func (c *caller) stepRole(s roles.Step, defaultRole string) (string, error) {
	role, err := c.helper(cmp.Or(s.Role, defaultRole))
	switch {
	case err != nil:
		return "", err
	case len(s.Verify) > 0 && !c.hasShell():
		return "", api.Errorf(api.CodeNotAllowed, "verify runs a shell command, and your role may not; leave it out").Allowing(nil)
	}
	return role.Name, api.CheckPrompt("prompt", s.Prompt)
}

// hasShell reports whether the agent can already run any command.
func (c *caller) hasShell() bool {
	role, err := c.Snapshot.RoleOf(c.Task)
	return c.Task.Role.Grant.Backend == api.BackendCommand || err == nil && agent.HasShell(role)
}

func (c *caller) todoSteps(ctx context.Context, ids []int) (steps []roles.Step, err error) {
	s, err := taskstate.Get(ctx, c.client, c.run())
	if err != nil {
		return nil, err
	}
	name := func(id, _ int) string { return fmt.Sprint("todo-", id) }
	for _, id := range ids {
		todo, ok := lo.Find(s.Todos, func(t api.Todo) bool { return t.ID == id })
		if !ok {
			return nil, api.Errorf(api.CodeBadArgument, "there is no todo %d; todo_list shows them", id)
		}
		if refusal := policy.OpenTodo(&s, todo, ids); refusal != nil {
			return nil, refusal
		}
		steps = append(steps, roles.Step{ID: name(id, 0), Prompt: todo.Content, MaxAttempts: 1, DependsOn: lo.Map(lo.Intersect(todo.DependsOn, ids), name)})
	}
	return steps, nil
}

// Plan returns steps, whose roles the snapshot has, in the form that a workflow takes.
func Plan(ctx context.Context, st *store.Store, snapshot *roles.Snapshot, steps []roles.Step) (p api.Plan, err error) {
	for _, s := range steps {
		step := api.Step{ID: s.ID, Role: s.Role, DependsOn: s.DependsOn, Priority: s.Priority}
		step.Retries, step.Approval = s.MaxAttempts-1, s.Approval
		if step.Prompt, err = st.PutText(ctx, s.Prompt); err != nil {
			return p, err
		}
		if step.Checks, err = StoreChecks(ctx, st, s.Checks); err != nil {
			return p, err
		}
		p.Steps = append(p.Steps, step)
	}
	for _, name := range lo.Uniq(lo.Map(steps, func(s roles.Step, _ int) string { return s.Role })) {
		p.Roles = append(p.Roles, snapshot.Contract(lo.Must(snapshot.Helper(name))))
	}
	return p, nil
}

// StoreChecks always uses the store, because a command may hold a key.
func StoreChecks(ctx context.Context, st *store.Store, checks roles.Checks) (api.Text, error) {
	if len(checks.OutputSchema)+len(checks.Verify) == 0 {
		return api.Text{}, nil
	}
	data := lo.Must(json.Marshal(checks))
	ref, err := st.Put(ctx, data)
	return api.Text{Ref: ref, Size: len(data)}, err
}
