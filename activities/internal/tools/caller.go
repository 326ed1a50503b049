package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/activities/store"
	"github.com/baton/baton/api"
)

// caller is one attempt's agent. Its methods are the tools.
type caller struct {
	Attempt
	client client.Client
	store  *store.Store
}

// offered returns the tools that this task may use, and no others.
func (c *caller) offered() []tool {
	role := c.Task.Role
	tools := []tool{c.returnResult()}
	if len(role.Team) > 0 {
		for _, member := range role.Team {
			tools = append(tools, c.assign(member))
		}
		tools = append(tools, c.createTask(), c.listTasks())
	}
	if len(role.Team) > 0 || len(c.Inputs) > 0 {
		tools = append(tools, c.readResult())
	}
	if role.SpawnPolicy != nil {
		tools = append(tools, c.queueTask())
	}
	if role.Grant.Backend == api.BackendCommand {
		tools = append(tools, c.reportUsage())
	}
	return tools
}

func (c *caller) notOffered(name string, offered []tool) *api.Error {
	err := api.Errorf(api.CodeNotAllowed, "this task has no tool %q", api.Title(name))
	if member, ok := strings.CutPrefix(name, assignPrefix); ok && len(c.Task.Role.Team) > 0 {
		err = api.Errorf(api.CodeUnknownRole, "%q is not in your team", api.Title(member))
	}
	return err.Allowing(slices.Sorted(slices.Values(lo.Map(offered, func(t tool, _ int) string { return t.name }))))
}

// reply answers a call that changed the task.
type reply struct {
	TaskID  string `json:"task_id,omitempty"`
	EndTurn bool   `json:"end_turn,omitempty"`
	Message string `json:"message"`
}

// update puts a call to the task's workflow, and answers with message if the
// workflow accepts it.
func (c *caller) update(ctx context.Context, name string, arg any, message string) (reply, error) {
	var r api.Reply
	handle, err := c.client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: c.Task.ID, RunID: c.RunID, UpdateName: name, Args: []any{arg},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = handle.Get(ctx, &r)
	}
	if rejection, ok := errors.AsType[*temporal.ApplicationError](err); ok && rejection.HasDetails() {
		err = rejection.Details(&r.Refusal)
	}
	if _, ended := errors.AsType[*serviceerror.NotFound](err); ended {
		r.Refusal, err = api.Errorf(api.CodeStaleAttempt, "task %s has ended or moved on; stop working", c.Task.ID), nil
	}
	switch {
	case err != nil:
		return reply{}, fmt.Errorf("the engine did not answer: %w", err)
	case r.Refusal != nil:
		if r.Refusal.Code == api.CodeStaleAttempt {
			c.Abandon()
		}
		return reply{}, r.Refusal
	case r.EndTurn:
		c.EndTurn()
	}
	return reply{TaskID: r.TaskID, EndTurn: r.EndTurn, Message: message}, nil
}

// digest identifies a call by its meaning, however its JSON was spelled.
func digest(name string, args any) string {
	sum := sha256.Sum256(append([]byte(name), lo.Must(json.Marshal(args))...))
	return fmt.Sprintf("%x", sum[:12])
}

func (c *caller) storePrompt(ctx context.Context, field, prompt string) (api.Text, error) {
	if err := api.CheckPrompt(field, prompt); err != nil {
		return api.Text{}, err
	}
	return c.store.PutText(ctx, prompt)
}
