package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// offer puts a call to a task as its workflow does, and returns the refusal's code.
func offer[T any](s *api.State, load policy.Load, decide func(*api.State, T) policy.Decision, call T) api.Code {
	d := decide(s, call)
	if err := policy.Room(s, load, d, call); d.Changes() && err != nil {
		return err.Code
	}
	return codeOf(d.Apply())
}

func steps(s *api.State, n int, text string) api.Spawn {
	role := dev()
	role.Cancelable = true
	return api.Spawn{Attempt: s.Turn.Attempt, Digest: fmt.Sprint(len(s.Children)), Graph: true, Async: true, Plan: api.Plan{
		Roles: []api.Role{role},
		Steps: lo.Times(n, func(i int) api.Step { return api.Step{ID: fmt.Sprint(i), Role: role.Name, Prompt: api.Inline(text)} }),
	}}
}

func spawner(r *api.Role) { r.CanSpawn, r.Limits.Tasks = true, api.MaxChildren }

func TestACrowdedRunTakesOnlyWhatBringsWorkToItsEnd(t *testing.T) {
	t.Parallel()
	for _, load := range []policy.Load{{Updates: 1500}, {Signals: 5000}, {Events: 25_000}, {Bytes: 25 << 20}} {
		require.False(t, load.Full())
		s := lead(spawner)
		require.Empty(t, offer(s, policy.Load{}, policy.Spawn, steps(s, 2, "go")))
		at, helper := s.Turn.Attempt, s.ChildID(0)

		assert.Equal(t, api.CodeTooLarge, offer(s, load, policy.Spawn, steps(s, 1, "go")))
		assert.Equal(t, api.CodeTooLarge, offer(s, load, policy.Delegate, delegation(s, api.StyleCreate, "more")))
		assert.Equal(t, api.CodeTooLarge, offer(s, load, policy.ChangeTodos, api.TodoChange{Add: []api.Todo{{Content: "more"}}}))

		// Each of these is taken once. Its repeats would use up the room of the others.
		for name, call := range map[string]func() api.Code{
			"a nudge": func() api.Code { return offer(s, load, policy.Nudge, api.Nudge{ID: "n", Text: api.Inline("Hurry")}) },
			"a claim": func() api.Code {
				return offer(s, load, policy.Take, api.Taken{Attempt: at, Claim: api.Claim{Issue: 1, Token: 1}})
			},
			"a pull request": func() api.Code { return offer(s, load, policy.Propose, api.Pull{Attempt: at, Title: "Fix"}) },
			"a cancel": func() api.Code {
				return lo.CoalesceOrEmpty(offer(s, load, policy.Cancel, api.Dismissal{Attempt: at, ID: helper}),
					offer(s, load, policy.Collect, api.Collect{Attempt: at, IDs: []string{helper}}))
			},
		} {
			assert.Equal(t, []api.Code{"", api.CodeTooLarge}, []api.Code{call(), call()}, name)
		}

		assert.Empty(t, offer(s, load, policy.Ask, api.Question{Attempt: at, Text: api.Inline("Which?")}))
		finishTurn(s)
		assert.Empty(t, offer(s, load, policy.Answer, api.Answer{Text: api.Inline("That")}))
		require.Equal(t, policy.StepTurn, step(s))
		assert.Empty(t, offer(s, load, policy.Return, api.Return{Attempt: policy.Begin(s).Attempt, Text: api.Inline("Done")}))
	}
}

func TestWhateverIsAdmittedFitsInAPayloadOnceItHasEnded(t *testing.T) {
	t.Parallel()
	long := func(n int) string { return strings.Repeat("x", n) }
	stored := api.Text{Preview: long(api.PreviewBytes), Ref: long(64), Size: 1 << 20}
	s := lead(spawner)
	s.Inputs = lo.RepeatBy(500, func(int) api.Result { return api.Result{ID: long(200), Title: long(api.TitleBytes), Text: stored} })
	todos := api.TodoChange{Add: lo.RepeatBy(api.MaxTodos, func(int) api.Todo { return api.Todo{Content: long(api.MaxTodoBytes)} })}
	require.Empty(t, offer(s, policy.Load{}, policy.ChangeTodos, todos))

	var refused api.Code
	for refused == "" {
		refused = offer(s, policy.Load{}, policy.Spawn, steps(s, 20, long(api.InlineBytes)))
	}
	assert.Equal(t, api.CodeTooLarge, refused)
	assert.Less(t, len(s.Children), api.MaxChildren)

	assert.Equal(t, api.CodeTooLarge, offer(s, policy.Load{}, policy.Nudge, api.Nudge{ID: "by hand", Text: api.Inline(long(1 << 20))}))
	for i := range api.MaxNudges {
		require.Empty(t, offer(s, policy.Load{}, policy.Nudge, api.Nudge{ID: fmt.Sprint(i), Text: stored}))
		policy.Warn(s, fmt.Sprint(i, long(1000)))
	}
	for i := range s.Children {
		policy.Settle(s, i, api.Outcome{
			Status: api.StatusDone, Text: stored, Report: stored, Branch: long(120), Commit: long(64), Record: long(64),
			Usage: api.Usage{Cost: 1e12, Tokens: 1e9, Calls: 1e6, Millis: 1e9},
		})
	}
	assert.Nil(t, policy.Oversized("the state", api.TaskInput{State: s}))
	assert.Empty(t, offer(s, policy.Load{}, policy.ChangeTodos, api.TodoChange{ID: 1, Delete: true}))
}

func TestAChildsIDFitsInTemporalsDatabase(t *testing.T) {
	t.Parallel()
	for length, want := range map[int]api.Code{249: "", 250: api.CodeTooLarge} {
		s := lead()
		s.ID = strings.Repeat("i", length)
		assert.Equal(t, want, offer(s, policy.Load{}, policy.Delegate, delegation(s, api.StyleCreate, "a")))
	}
}
