package e2e

import (
	"os"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

// seldom is a source that no test lives to see fire twice.
const seldom = "source: {type: cron, schedule: '17 4 29 2 *'}"

// applied applies the project, and returns the changes without their details.
func (w *world) applied() []string {
	w.t.Helper()
	return lo.Map(decode[api.Applied](w.baton("apply", "--json").ok()).Changes, func(c api.AppliedChange, _ int) string {
		return c.Action + " " + c.Kind + " " + c.Name
	})
}

func TestApplySaysWhatItChangedAndRemoves(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", "true", "dispatch: {trigger: has_open_issues}", "permissions: [review_issues]", "budget: 2")
	w.settings("members: [{name: a, role: AGENT}, {name: desk, role: human, external: true}]")
	w.listenerFile("kept", seldom, echoAction)
	w.listenerFile("gone", seldom, echoAction)
	first := w.baton("apply").ok()
	assert.Empty(t, first.stderr)
	assert.Equal(t, `added setting daily_budget: $100.00
added setting orchestration.max_generations: 5
added setting orchestration.max_hand_backs: 3
added member a: role agent, reviews, $2.00 a task
added member desk: role human, external
added dispatcher agent: has_open_issues, 1 at once, $2.00 a task
added listener gone: cron, 17 4 29 2 * (UTC)
added listener kept: cron, 17 4 29 2 * (UTC)
`, first.stdout)
	assert.Empty(t, w.applied())
	assert.Empty(t, w.baton("listener", "list").ok().stderr)

	w.role("agent", "true", "permissions: [review_issues]", "budget: 2")
	w.settings("daily_budget: 5\nmembers: [{name: a, role: agent}]")
	require.NoError(t, os.Remove(w.path(".baton/listeners/gone.yaml")))
	assert.Contains(t, w.baton("listener", "list").ok().stderr, "run `baton apply`")
	assert.Len(t, w.listeners(), 2)
	assert.Equal(t, []string{
		"changed setting daily_budget", "removed member desk", "removed dispatcher agent", "changed listener kept", "removed listener gone",
	}, w.applied())
	assert.Empty(t, w.baton("listener", "list").ok().stderr)
	assert.Len(t, w.listeners(), 1)
	_, err := w.schedule(w.temporal(), "gone").Describe(t.Context())
	require.ErrorAs(t, err, new(*serviceerror.NotFound))

	w.listenerFile("kept", seldom, echoAction, "allow_overlap: true")
	assert.Contains(t, w.baton("listener", "list").ok().stderr, "run `baton apply`")
}

func TestApplyOfABrokenFileChangesNothing(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", "true")
	w.listenerFile("good", seldom, echoAction)
	w.applied()

	for _, c := range []struct {
		path, text, says string
		code             api.Code
	}{
		{"listeners/z.yaml", "source:\n  type: cron\n  schedule: 61 * * * *\n" + echoAction, "z.yaml:3:", api.CodeBadFile},
		{"config.yaml", "daily_budget: 1\nmembers:\n  - {name: a, role: nobody}", "config.yaml:3: member a", api.CodeUnknownRole},
		{"config.yaml", "daily_budget: lots", "config.yaml:1:", api.CodeBadFile},
		{"roles/z.yaml", "dispatch: {trigger: idle}\nbudget: [", "z.yaml:2:", api.CodeBadFile},
	} {
		w.listenerFile("another", seldom, echoAction)
		w.write(".baton/"+c.path, c.text)
		assert.Contains(t, w.baton("apply", "--json").refused(2, c.code), c.says)
		list := w.baton("listener", "list", "--json").ok()
		assert.Contains(t, list.stderr, c.says)
		assert.Len(t, decode[[]starter.Listener](list), 1)
		require.NoError(t, os.Remove(w.path(".baton/"+c.path)))
	}
	assert.Equal(t, []string{"added listener another"}, w.applied())
}

func TestListenerCronLineIsReadInItsZone(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.settings("daily_budget: 0")
	w.role("agent", "true")
	w.listenerFile("odd", "source: {type: cron, schedule: '30 9 13 * fri', timezone: Asia/Kathmandu}", echoAction)
	next := w.listeners()[0].NextFiring
	require.NotNil(t, next)
	assert.Equal(t, "03:45:00", next.UTC().Format(time.TimeOnly))

	times := lo.Must(w.schedule(w.temporal(), "odd").Describe(t.Context())).Info.NextActionTimes
	assert.True(t, lo.EveryBy(times, func(at time.Time) bool { return at.UTC().Day() == 13 || at.UTC().Weekday() == time.Friday }), times)
	assert.True(t, lo.SomeBy(times, func(at time.Time) bool { return at.UTC().Day() != 13 }), times)
	assert.True(t, lo.SomeBy(times, func(at time.Time) bool { return at.UTC().Day() == 13 }), times)
}

func TestListenerKeepsAPersonsChoiceUntilItsFileChangesIt(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", "true")
	enabledAfter := func(lines ...string) bool {
		w.listenerFile("feed", append(lines, w.shellSource("true"), echoAction)...)
		w.applied()
		return w.listeners()[0].Enabled
	}
	assert.False(t, enabledAfter("enabled: false"))
	assert.Nil(t, w.listeners()[0].NextFiring)
	assert.Empty(t, w.lines("polls"))

	assert.True(t, decode[starter.Listener](w.baton("listener", "enable", "Feed", "--json").ok()).Enabled)
	w.awaitPoll()
	assert.NotNil(t, w.listeners()[0].LastFiring)
	assert.True(t, enabledAfter("enabled: false", "allow_overlap: true"))
	assert.True(t, enabledAfter())

	assert.Equal(t, "The listener feed is disabled.\n", w.baton("listener", "disable", "feed").ok().stdout)
	assert.False(t, enabledAfter("allow_overlap: true"))
	assert.False(t, enabledAfter("enabled: false"))
	assert.True(t, enabledAfter("enabled: true"))
	w.baton("listener", "disable", "other", "--json").refused(1, api.CodeUnknownListener)
}
