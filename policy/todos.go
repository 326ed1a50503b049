package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// rememberedRequests is how many changes to its todos a task recognises when they come again.
const rememberedRequests = 200

// Todos returns a task's todos, each with the helper that is linked to it. When
// that has ended the next status is suggested, and never applied: only the agent,
// or a person, can say that the work is what the todo meant.
func Todos(s *api.State) []api.Todo {
	todos := append([]api.Todo{}, s.Todos...)
	for i, n := range s.Children {
		t := todoIndex(s, n.Todo)
		if t < 0 {
			continue
		}
		todos[t].TaskID, todos[t].Suggested = s.ChildID(i), suggestion(s, n)
		todos[t].TaskStatus = lo.Ternary(n.Started, api.StatusRunning, api.StatusPending)
		if n.Outcome != nil {
			todos[t].TaskStatus = n.Outcome.Status
		}
	}
	return todos
}

func suggestion(s *api.State, n api.Node) api.TodoStatus {
	t, next := todoIndex(s, n.Todo), lo.Ternary(done(n), api.TodoDone, api.TodoBlocked)
	if t < 0 || n.Outcome == nil || s.Todos[t].Status == next || s.Todos[t].Status == api.TodoDone {
		return ""
	}
	return next
}

func todoIndex(s *api.State, id int) int {
	return slices.IndexFunc(s.Todos, func(t api.Todo) bool { return t.ID == id })
}

func unknownTodo(s *api.State, id int) *api.Error {
	return api.Errorf(api.CodeBadArgument, "there is no todo %d", id).
		Allowing(lo.Map(s.Todos, func(t api.Todo, _ int) string { return strconv.Itoa(t.ID) }))
}

// ChangeTodos decides a change to a task's todos.
func ChangeTodos(s *api.State, c api.TodoChange) Decision {
	err := over(s)
	if c.Attempt != 0 {
		err = stale(s, c.Attempt)
	}
	if err != nil {
		return refuse(err)
	}
	if slices.Contains(s.TodoRequests, c.Request) {
		return Decision{apply: func() api.Reply { return todoReply(s) }}
	}
	// The change is tried on a copy, so that a refused one leaves nothing.
	trial := &api.State{Todos: slices.Clone(s.Todos), LastTodo: s.LastTodo}
	if err := cmp.Or(editTodos(trial, c), checkTodos(trial)); err != nil {
		return refuse(err)
	}
	return Decision{free: c.Delete, apply: func() api.Reply {
		s.Todos, s.LastTodo = trial.Todos, trial.LastTodo
		s.TodoRequests = lo.Subset(lo.Compact(append(s.TodoRequests, c.Request)), -rememberedRequests, rememberedRequests)
		return todoReply(s)
	}}
}

// todoReply leaves a long list out, because every reply stays in the task's history.
// The caller then reads it from the state.
func todoReply(s *api.State) api.Reply {
	const longest = 4 << 10
	if todos := Todos(s); api.Size(todos) <= longest {
		return api.Reply{Todos: todos}
	}
	return api.Reply{}
}

func editTodos(s *api.State, c api.TodoChange) *api.Error {
	for _, t := range c.Add {
		s.LastTodo++
		s.Todos = append(s.Todos, api.Todo{ID: s.LastTodo, Content: t.Content, Status: api.TodoPending, DependsOn: lo.Uniq(t.DependsOn)})
	}
	i := todoIndex(s, c.ID)
	switch {
	case len(c.Add) > 0:
		return nil
	case i < 0:
		return unknownTodo(s, c.ID)
	case c.Delete:
		s.Todos = slices.Delete(s.Todos, i, i+1)
		for j := range s.Todos {
			s.Todos[j].DependsOn = lo.Without(s.Todos[j].DependsOn, c.ID)
		}
		return nil
	}
	t := &s.Todos[i]
	t.Content, t.Status = lo.FromPtrOr(c.Content, t.Content), cmp.Or(c.Status, t.Status)
	t.DependsOn = lo.Uniq(lo.FromPtrOr(c.DependsOn, t.DependsOn))
	if c.Status != api.TodoDone {
		return nil
	}
	return OpenTodo(s, *t, nil)
}

// OpenTodo refuses a todo with a dependency that is neither done nor among the given ones.
func OpenTodo(s *api.State, t api.Todo, besides []int) *api.Error {
	for _, id := range lo.Without(t.DependsOn, besides...) {
		if d := todoIndex(s, id); d >= 0 && s.Todos[d].Status != api.TodoDone {
			return api.Errorf(api.CodeDependencyOpen, "todo %d depends on todo %d, which is %s; complete that first", t.ID, id, s.Todos[d].Status)
		}
	}
	return nil
}

func checkTodos(s *api.State) *api.Error {
	if len(s.Todos) > api.MaxTodos {
		return api.Errorf(api.CodeTooLarge, "a task has at most %d todos; delete some that are done", api.MaxTodos)
	}
	statuses := []string{string(api.TodoPending), string(api.TodoInProgress), string(api.TodoDone), string(api.TodoBlocked)}
	var names []string
	var deps [][]string
	for _, t := range s.Todos {
		unknown, found := lo.Find(t.DependsOn, func(id int) bool { return todoIndex(s, id) < 0 })
		switch {
		case found:
			return unknownTodo(s, unknown)
		case strings.TrimSpace(t.Content) == "":
			return api.Errorf(api.CodeBadArgument, "a todo's content is empty; say what is to be done")
		case api.Clip(t.Content, api.MaxTodoBytes) != t.Content:
			return api.Errorf(api.CodeTooLarge, "a todo has at most %d bytes; put the detail in a file", api.MaxTodoBytes)
		case !slices.Contains(statuses, string(t.Status)):
			return api.Errorf(api.CodeBadArgument, "%q is not the status of a todo", api.Title(string(t.Status))).Allowing(statuses)
		}
		names = append(names, strconv.Itoa(t.ID))
		deps = append(deps, lo.Map(t.DependsOn, func(id, _ int) string { return strconv.Itoa(id) }))
	}
	_, err := Layers(names, deps)
	return err
}
