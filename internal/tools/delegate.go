package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/baton/baton/api"
)

const assignPrefix = "assign_"

type assignArgs struct {
	Task string `json:"task" jsonschema:"What to do. The member sees nothing else, so include all that it needs."`
}

func (c *caller) assign(member string) tool {
	name := assignPrefix + api.Slug(member)
	description := fmt.Sprintf("Hand one task to %s, then end your turn. You are resumed with its result. One assignment a turn.", member)
	return define(name, description, func(ctx context.Context, a assignArgs) (reply, error) {
		prompt, err := c.storePrompt(ctx, "task", a.Task)
		if err != nil {
			return reply{}, err
		}
		return c.delegate(ctx, api.Delegation{
			Attempt: c.TurnInput.Attempt, Digest: digest(name, a), Style: api.StyleAssign,
			Role: c.member(member), Title: api.Title(a.Task), Prompt: prompt,
		}, "Assigned. End your turn now; you will be resumed with the result.")
	})
}

type createArgs struct {
	Title       string    `json:"title" jsonschema:"One line."`
	Description string    `json:"description,omitempty" jsonschema:"What to do. The member sees only the title, this and its dependencies' results."`
	AssignedTo  string    `json:"assigned_to" jsonschema:"The slug of a member of your team."`
	DependsOn   []string  `json:"depends_on,omitempty" jsonschema:"The task_id of each task that must be done first. This task gets their results and their files."`
	Priority    *priority `json:"priority,omitempty" jsonschema:"Higher starts first: a number, or low, normal, high or urgent."`
}

func (c *caller) createTask() tool {
	const name = "create_task"
	description := "Create a task for a member of your team. Call it once for each task, then end your turn: the tasks start then, and run side by side."
	return define(name, description, func(ctx context.Context, a createArgs) (reply, error) {
		if api.Title(a.Title) == "" {
			return reply{}, api.Errorf(api.CodeBadArgument, "title is empty; name the task in one line")
		}
		if len(a.DependsOn) > api.MaxChildren {
			return reply{}, api.Errorf(api.CodeTooLarge, "depends_on has more than %d entries", api.MaxChildren)
		}
		prompt, err := c.storePrompt(ctx, "description", strings.TrimSuffix(a.Title+"\n\n"+a.Description, "\n\n"))
		if err != nil {
			return reply{}, err
		}
		return c.delegate(ctx, api.Delegation{
			Attempt: c.TurnInput.Attempt, Digest: digest(name, a), Style: api.StyleCreate,
			Role: c.member(a.AssignedTo), Title: api.Title(a.Title), Prompt: prompt,
			DependsOn: a.DependsOn, Priority: (*int)(a.Priority),
		}, "Created. It starts when you end your turn.")
	})
}

// member looks a role up in the tree's snapshot. Whether the task may use it is
// for the gate to say, which refuses a bare name with the names that it allows.
func (c *caller) member(name string) api.Role {
	own, _ := c.Snapshot.RoleOf(c.Task)
	if role, ok := c.Snapshot.Member(own, name); ok {
		return c.Snapshot.Contract(role)
	}
	return api.Role{Name: api.Title(name)}
}
