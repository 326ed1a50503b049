package policy

import (
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Delegate decides a call of assign_<slug> or create_task.
func Delegate(s *api.State, d api.Delegation) Decision {
	c := call{d.Attempt, d.Digest, d.Style == api.StyleAssign}
	return admit(s, c, func() (api.Node, Decision) { return delegated(s, d) }, func() {
		s.Style = d.Style
		if !slices.ContainsFunc(s.Members, func(r api.Role) bool { return r.Name == d.Role.Name }) {
			s.Members = append(s.Members, d.Role)
		}
	})
}

func delegated(s *api.State, d api.Delegation) (api.Node, Decision) {
	var none api.Node
	limits := s.Role.Limits
	switch {
	case !slices.Contains(s.Role.Team, d.Role.Name):
		return none, refuse(api.Errorf(api.CodeUnknownRole, "%q is not in your team", d.Role.Name).
			Allowing(lo.Map(s.Role.Team, func(name string, _ int) string { return api.Slug(name) })))
	case s.Style != "" && s.Style != d.Style:
		tool := lo.Ternary(s.Style == api.StyleAssign, "assign_*", "create_task")
		return none, refuse(api.Errorf(api.CodeStyleLocked, "this task delegates with %s, and cannot change style; use that", tool).
			Allowing([]string{tool}))
	case turnOver(s):
		return none, refuse(errTurnOver())
	case s.Resumes >= limits.Resumes:
		err := api.Errorf(api.CodeResumeLimit, "all %d resumes are used, so no result could reach you; end your turn with what you have", limits.Resumes)
		if s.Turn.Overran {
			return none, refuse(err)
		}
		return none, refuseAnd(err, func() { s.Turn.Overran = true })
	case lo.CountBy(s.Children, func(n api.Node) bool { return !n.Queued }) >= limits.Tasks:
		return none, refuse(api.Errorf(api.CodeMaxTasks, "this task has created all %d tasks that it may (max_tasks); finish with those", limits.Tasks))
	}
	deps, err := dependencies(s, d.DependsOn)
	if err != nil {
		return none, refuse(err)
	}
	grant := Inherit(s.Role.Grant, d.Role.Grant)
	grant.Priority = lo.FromPtrOr(d.Priority, grant.Priority)
	return api.Node{Role: d.Role.Name, Title: d.Title, Prompt: d.Prompt, Grant: grant, DependsOn: deps}, Decision{}
}

// dependencies turns task IDs into indexes. Only a child that exists can be
// named, so the graph cannot have a cycle.
func dependencies(s *api.State, ids []string) ([]int, *api.Error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var known []string
	index := map[string]int{}
	for i, n := range s.Children {
		if !n.Queued {
			known = append(known, s.ChildID(i))
			index[s.ChildID(i)] = i
		}
	}
	var deps []int
	for _, id := range lo.Uniq(ids) {
		i, ok := index[id]
		if !ok {
			return nil, api.Errorf(api.CodeUnknownTask, "depends_on names %q, which is not a task_id that create_task gave you", api.Title(id)).Allowing(known)
		}
		if n := s.Children[i]; n.Outcome != nil && !done(n) {
			return nil, api.Errorf(api.CodeDependencyFailed, "depends_on names %s, which ended %s, so the task could never start; leave it out, or create its work again",
				id, n.Outcome.Status)
		}
		deps = append(deps, i)
	}
	return deps, nil
}

// Inherit fills in what a role leaves to its parent. A root has the zero parent.
func Inherit(parent, own api.Grant) api.Grant {
	if own.Backend == "" {
		// A role with no command of its own is written for a model.
		own.Backend = parent.Backend
		if own.Backend == "" || own.Backend == api.BackendCommand {
			own.Backend = api.BackendClaude
		}
	}
	// One backend's model means nothing to another.
	if own.Model == "" && own.Backend == parent.Backend {
		own.Model = parent.Model
	}
	if own.Repo == "" {
		own.Repo = parent.Repo
	}
	return own
}

// Return decides a call of return_result.
func Return(s *api.State, r api.Return) Decision {
	if err := stale(s, r.Attempt); err != nil {
		return refuse(err)
	}
	if turnOver(s) {
		return refuse(errTurnOver())
	}
	return Decision{apply: func() api.Reply {
		s.Turn.Returned = &r
		return api.Reply{EndTurn: true}
	}}
}

// turnOver reports whether the agent has been told to end its turn. A result
// from a dead attempt does not count: the retry may have more to say.
func turnOver(s *api.State) bool {
	returned := s.Turn.Returned != nil && s.Turn.Returned.Attempt == s.Turn.Attempt
	return returned || s.Style == api.StyleAssign && delegatedThisTurn(s)
}

func errTurnOver() *api.Error {
	return api.Errorf(api.CodeTurnOver, "this turn has already assigned a task or returned a result; end your turn now")
}

func delegatedThisTurn(s *api.State) bool {
	return slices.ContainsFunc(s.Turn.Accepted, func(a api.Accepted) bool { return !s.Children[a.Child].Queued })
}
