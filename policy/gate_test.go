package policy_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

func giveResult(s *api.State) api.Reply {
	return policy.Return(s, api.Return{Attempt: s.Turn.Attempt, Text: api.Inline("result")}).Apply()
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		call    func(s *api.State) api.Reply
		code    api.Code
		allowed []string
	}{
		"a role outside the team": {func(s *api.State) api.Reply {
			d := delegation(s, api.StyleCreate, "a")
			d.Role.Name = "admin"
			return policy.Delegate(s, d).Apply()
		}, api.CodeUnknownRole, []string{"dev"}},
		"a second assignment":   {func(s *api.State) api.Reply { assign(s, "a"); return assign(s, "b") }, api.CodeTurnOver, nil},
		"a result after assign": {func(s *api.State) api.Reply { assign(s, "a"); return giveResult(s) }, api.CodeTurnOver, nil},
		"a task after a result": {func(s *api.State) api.Reply { giveResult(s); return create(s, "a") }, api.CodeTurnOver, nil},
		"assign after create":   {func(s *api.State) api.Reply { create(s, "a"); return assign(s, "b") }, api.CodeStyleLocked, []string{"create_task"}},
		"create after assign":   {func(s *api.State) api.Reply { assign(s, "a"); return create(s, "b") }, api.CodeStyleLocked, []string{"assign_*"}},
		"an unknown dependency": {func(s *api.State) api.Reply { create(s, "a"); return create(s, "b", "r.9-dev") }, api.CodeUnknownTask, []string{"r.1-dev"}},
		"itself as dependency":  {func(s *api.State) api.Reply { return create(s, "a", "r.1-dev") }, api.CodeUnknownTask, []string{}},
		"a dependency that failed": {func(s *api.State) api.Reply {
			a := create(s, "a")
			policy.Dismiss(s, 0)
			return create(s, "b", a.TaskID)
		}, api.CodeDependencyFailed, nil},
		"between two attempts": {func(s *api.State) api.Reply { finishTurn(s); return create(s, "a") }, api.CodeStaleAttempt, nil},
		"a dead attempt": {func(s *api.State) api.Reply {
			d := delegation(s, api.StyleCreate, "a")
			crash(s)
			return policy.Delegate(s, d).Apply()
		}, api.CodeStaleAttempt, nil},
		"past max_tasks":  {func(s *api.State) api.Reply { s.Role.Limits.Tasks = 1; create(s, "a"); return create(s, "b") }, api.CodeMaxTasks, nil},
		"with no limits":  {func(s *api.State) api.Reply { s.Role.Limits = api.Limits{}; return create(s, "a") }, api.CodeDepthExceeded, nil},
		"at the last one": {func(s *api.State) api.Reply { s.Depth = 2; return assign(s, "a") }, api.CodeDepthExceeded, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reply := c.call(lead())
			require.Equal(t, c.code, codeOf(reply))
			assert.Equal(t, c.allowed, reply.Refusal.Allowed)
		})
	}
}

func TestARefusalForDepthWarnsOnce(t *testing.T) {
	t.Parallel()
	s := lead()
	s.Depth = 2
	create(s, "a")
	require.Len(t, s.Warnings, 1)
	assert.Contains(t, s.Warnings[0], "depth-exceeded")
	assert.False(t, policy.Delegate(s, delegation(s, api.StyleCreate, "b")).Changes())
}

func TestARetryRepeatsItsCallsWithoutTwins(t *testing.T) {
	t.Parallel()
	s := lead()
	first, second := create(s, "same"), create(s, "same")
	require.NotEqual(t, first.TaskID, second.TaskID)

	crash(s)
	assert.Equal(t, first, create(s, "same"))
	crash(s)
	assert.Equal(t, first, create(s, "same"))
	assert.Equal(t, second, create(s, "same"))
	assert.Len(t, s.Children, 2)
	assert.Equal(t, "r.3-dev", create(s, "same").TaskID)
}

func TestARetryMayGiveItsResultAgain(t *testing.T) {
	t.Parallel()
	s := lead()
	giveResult(s)
	crash(s)
	assert.True(t, giveResult(s).EndTurn)
}

func TestInherit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ parent, own, want api.Grant }{
		{api.Grant{}, api.Grant{}, api.Grant{Backend: "claude"}},
		{api.Grant{Backend: "claude", Model: "opus"}, api.Grant{}, api.Grant{Backend: "claude", Model: "opus"}},
		{api.Grant{Backend: "claude", Model: "opus"}, api.Grant{Model: "haiku"}, api.Grant{Backend: "claude", Model: "haiku"}},
		{api.Grant{Backend: "claude", Model: "opus"}, api.Grant{Backend: "command"}, api.Grant{Backend: "command"}},
		{api.Grant{Backend: "command", Model: "mine"}, api.Grant{}, api.Grant{Backend: "claude"}},
		{api.Grant{Backend: "claude", ReadOnly: true, Tools: []string{"comment"}}, api.Grant{}, api.Grant{Backend: "claude"}},
	} {
		assert.Equal(t, c.want, policy.Inherit(c.parent, c.own))
	}
}

// The state is the input of each run, so it has to fit Temporal's limit on a
// payload whatever agents write.
func TestTheFullestStateFitsInAPayload(t *testing.T) {
	t.Parallel()
	nasty := func(n int) string { return api.Clip(strings.Repeat("<\x00", n), n) }
	hash := strings.Repeat("f", 64)
	s := lead(func(r *api.Role) { r.Limits.Tasks = math.MaxInt })
	s.ID = strings.Repeat("i", api.MaxIDBytes)
	var ids []string
	for i := range api.MaxChildren {
		d := delegation(s, api.StyleCreate, fmt.Sprint(i), ids[max(0, i-api.MaxDependencies/api.MaxChildren):]...)
		d.Digest, d.Title, d.Prompt = hash[:20]+fmt.Sprint(i), nasty(api.TitleBytes), api.Text{Preview: nasty(api.PreviewBytes), Ref: hash, Size: 1 << 20}
		decision := policy.Delegate(s, d)
		if i == api.MaxChildren-1 {
			require.Nil(t, policy.Room(s, policy.Load{Updates: i}, decision, d))
		}
		reply := decision.Apply()
		require.Nil(t, reply.Refusal)
		ids = append(ids, reply.TaskID)
	}
	require.Equal(t, api.CodeTooLarge, codeOf(create(s, "one more")))
	for i := range s.Children {
		policy.Settle(s, i, api.Outcome{
			Status: api.StatusDone, Text: api.Inline(nasty(api.ReasonBytes)), Branch: hash + hash, Commit: hash, Record: hash,
			Report: api.Text{Preview: nasty(api.PreviewBytes), Ref: hash, Size: 1 << 20},
			Usage:  api.Usage{Cost: 1e12, Tokens: 1e9, Calls: 1e6, Millis: 1e9},
		})
	}
	for _, payload := range []any{s, policy.Begin(s)} {
		data, err := json.Marshal(payload)
		require.NoError(t, err)
		assert.Less(t, len(data), 2<<20)
	}
}
