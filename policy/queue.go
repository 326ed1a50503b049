package policy

import (
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// alwaysHeld is the permission that every task has, and no grant lists.
const alwaysHeld = "get_pr_comments"

// Queue decides a call of queue_task.
func Queue(s *api.State, h api.Handoff) Decision {
	return admit(s, call{attempt: h.Attempt, digest: h.Digest}, func() ([]api.Node, Decision) {
		p := s.Role.SpawnPolicy
		if p == nil {
			return nil, refuse(api.Errorf(api.CodeNotAllowed, "this task has no spawn policy, so it cannot queue tasks").Allowing(nil))
		}
		grant, err := queuedGrant(s.Role.Grant, *p, h)
		if err != nil {
			return nil, refuse(err)
		}
		if h.PreClaim && !p.AllowPreClaim {
			return nil, refuse(api.Errorf(api.CodeNotAllowed, "the spawn policy has no allow_pre_claim; leave pre_claim out, and the task claims its issue when it starts").Allowing(nil))
		}
		if lo.CountBy(s.Children, func(n api.Node) bool { return n.Queued }) >= p.MaxTasks {
			return nil, refuse(api.Errorf(api.CodeMaxTasks,
				"this task has queued all %d tasks that it may (spawn_policy.max_tasks), counting those that have ended", p.MaxTasks))
		}
		return []api.Node{{Role: s.Role.Name, Title: h.Title, Prompt: h.Prompt, Grant: grant, Queued: true, Base: h.Commit, Issue: h.Issue, Placement: h.Placement}}, Decision{}
	}, func() {})
}

// queuedGrant works out what a queued task gets from what its caller holds, what
// the policy allows and what the agent asked for.
func queuedGrant(caller api.Grant, p api.SpawnPolicy, h api.Handoff) (api.Grant, *api.Error) {
	g := caller
	g.Priority = p.Priority
	g.ReadOnly = lo.FromPtrOr(p.ReadOnly, caller.ReadOnly)

	for _, choice := range []struct {
		field   string
		named   *string
		allowed []string
		into    *string
	}{
		{"backend", h.Backend, p.Backends, &g.Backend},
		{"model", h.Model, p.Models, &g.Model},
		{"repo", h.Repo, p.Repos, &g.Repo},
	} {
		if choice.named == nil {
			continue
		}
		if !slices.Contains(choice.allowed, *choice.named) {
			return api.Grant{}, api.Errorf(api.CodeNotAllowed, "the spawn policy does not allow %s %q; name an allowed one, or leave it out to inherit yours",
				choice.field, api.Title(*choice.named)).Allowing(choice.allowed)
		}
		*choice.into = *choice.named
	}

	// One CLI's model means nothing to another. A program's usage may be priced by it.
	if g.Backend != caller.Backend && g.Backend != api.BackendCommand && h.Model == nil {
		g.Model = ""
	}

	if h.Tools != nil {
		allowed := permissions(slices.Concat(caller.Tools, p.Tools))
		g.Tools = permissions(*h.Tools)
		if extra := lo.Without(g.Tools, allowed...); len(extra) > 0 {
			return api.Grant{}, api.Errorf(api.CodeNotAllowed, "neither you nor the spawn policy can grant %q; name allowed tools, or leave tools out to inherit yours",
				api.Title(extra[0])).Allowing(allowed)
		}
	}

	var err *api.Error
	if g.Budget, err = queuedBudget(p, h.Budget); err != nil {
		return api.Grant{}, err
	}
	return g, nil
}

func permissions(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(lo.Without(names, alwaysHeld))))
}

func queuedBudget(p api.SpawnPolicy, asked *api.Money) (api.Money, *api.Error) {
	switch {
	case asked == nil:
		return lo.CoalesceOrEmpty(p.MaxBudget, api.DefaultBudget), nil
	case *asked <= 0:
		return 0, api.Errorf(api.CodeBadArgument, "budget must be above 0")
	case p.MaxBudget == 0:
		return 0, api.Errorf(api.CodeNotAllowed, "the spawn policy has no max_budget, so no budget may be named; leave it out, and the task gets %s",
			api.DefaultBudget).Allowing(nil)
	case *asked > p.MaxBudget:
		return 0, api.Errorf(api.CodeOverBudget, "a budget of %v USD is over the spawn policy's max_budget of %s; ask for at most that, or leave it out",
			asked.USD(), p.MaxBudget)
	}
	return *asked, nil
}
