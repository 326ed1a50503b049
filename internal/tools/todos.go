package tools

import (
	"context"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/steer"
	"github.com/baton/baton/internal/taskstate"
	"github.com/baton/baton/policy"
)

type todoList struct {
	Todos []api.Todo `json:"todos"`
}

func (c *caller) changeTodos(ctx context.Context, change api.TodoChange) (todoList, error) {
	change.Request, change.Attempt = c.request(change), c.TurnInput.Attempt
	r, err := c.send(ctx, api.TodoUpdate, change)
	if err != nil {
		return todoList{}, err
	}
	todos, err := steer.Todos(ctx, c.client, c.run(), r)
	return todoList{todos}, err
}

type newTodo struct {
	Content   string `json:"content"`
	DependsOn []int  `json:"depends_on,omitempty" jsonschema:"The id of each todo that must be done first. Todos are numbered from 1 in order of creation, so one may name another in the same call."`
}

type createTodosArgs struct {
	Todos []newTodo `json:"todos"`
}

func (c *caller) createTodos() tool {
	return define("todo_create", "Add to your list of todos, which people can see and which outlives your context.", func(ctx context.Context, a createTodosArgs) (todoList, error) {
		if len(a.Todos) == 0 || len(a.Todos) > api.MaxTodos {
			return todoList{}, api.Errorf(lo.Ternary(len(a.Todos) == 0, api.CodeBadArgument, api.CodeTooLarge), "give from 1 to %d todos", api.MaxTodos)
		}
		return c.changeTodos(ctx, api.TodoChange{Add: lo.Map(a.Todos, func(t newTodo, _ int) api.Todo {
			return api.Todo{Content: api.Head(t.Content, 2*api.MaxTodoBytes), DependsOn: t.DependsOn}
		})})
	})
}

type todoArg struct {
	ID int `json:"id"`
}

type updateTodoArgs struct {
	todoArg
	Content   *string `json:"content,omitempty"`
	Status    string  `json:"status,omitempty" jsonschema:"pending, in_progress, done or blocked."`
	DependsOn *[]int  `json:"depends_on,omitempty"`
}

func (c *caller) updateTodo() tool {
	return define("todo_update", "Change a todo.", func(ctx context.Context, a updateTodoArgs) (todoList, error) {
		if a.Content != nil {
			a.Content = new(api.Head(*a.Content, 2*api.MaxTodoBytes))
		}
		return c.changeTodos(ctx, api.TodoChange{ID: a.ID, Content: a.Content, Status: api.TodoStatus(api.Title(a.Status)), DependsOn: a.DependsOn})
	})
}

func (c *caller) completeTodo() tool {
	return define("todo_complete", "Mark a todo as done. Its dependencies must be done first.", func(ctx context.Context, a todoArg) (todoList, error) {
		return c.changeTodos(ctx, api.TodoChange{ID: a.ID, Status: api.TodoDone})
	})
}

func (c *caller) deleteTodo() tool {
	return define("todo_delete", "Delete a todo.", func(ctx context.Context, a todoArg) (todoList, error) {
		return c.changeTodos(ctx, api.TodoChange{ID: a.ID, Delete: true})
	})
}

func (c *caller) listTodos() tool {
	return define("todo_list", "List your todos, each with its helper if it has one.", func(ctx context.Context, _ struct{}) (todoList, error) {
		s, err := taskstate.Get(ctx, c.client, c.run())
		return todoList{policy.Todos(&s)}, err
	})
}
