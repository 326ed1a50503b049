package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

const (
	everySecond = "source: {type: cron}\ninterval_seconds: 1"
	// echoAction hands an event to the role "agent" as its whole prompt.
	echoAction = "action: {role: agent, prompt_template: '{{event}}'}"
)

// listeningWorld is a shared world whose listeners are removed when the test ends.
func listeningWorld(t *testing.T) *world {
	t.Helper()
	w := sharedWorld(t)
	t.Cleanup(func() {
		require.NoError(t, os.RemoveAll(w.path(".baton")))
		w.baton("apply").ok()
	})
	return w
}

func (w *world) listenerFile(name string, lines ...string) {
	w.write(".baton/listeners/"+name+".yaml", strings.Join(lines, "\n")+"\n")
}

// shellSource runs a script each second, and adds a line to the mark "polls" first.
func (w *world) shellSource(script string) string {
	return fmt.Sprintf("interval_seconds: 1\nsource: {type: shell, command: %q}", fmt.Sprintf("MARKS='%s'; echo >>$MARKS/polls; %s", w.marks, script))
}

// feed sets what `cat $MARKS/feed` prints, in one step.
func (w *world) feed(text string) {
	path := filepath.Join(w.marks, "feed")
	w.write(path+".new", text)
	require.NoError(w.t, os.Rename(path+".new", path))
}

// awaitPoll waits until a whole firing of a [world.shellSource] has begun and ended.
func (w *world) awaitPoll() { w.awaitLines("polls", len(w.lines("polls"))+2) }

func (w *world) listeners() []starter.Listener {
	w.t.Helper()
	return decode[[]starter.Listener](w.baton("listener", "list", "--json").ok())
}

func (w *world) awaitListener(name, what string, holds func(starter.Listener) bool) (l starter.Listener) {
	w.t.Helper()
	w.eventually(what, func() bool {
		l, _ = lo.Find(w.listeners(), func(l starter.Listener) bool { return l.Name == name })
		return holds(l)
	})
	return l
}

func (w *world) schedule(c client.Client, name string) client.ScheduleHandle {
	project := lo.Must(filepath.EvalSymlinks(w.project))
	return c.ScheduleClient().GetHandle(w.t.Context(), api.Listener{Project: project, Name: name}.ScheduleID())
}

func TestListenerIsSkippedWhileItsLastTaskRuns(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", `mark started "$BATON_TASK_ID"; mark times "$(cat)"; await finish`)
	w.listenerFile("tick", everySecond, echoAction)
	w.baton("apply").ok()
	first := w.awaitMark("started")

	l := w.awaitListener("tick", "a skipped firing", func(l starter.Listener) bool { return l.WaitingOn != "" })
	assert.Contains(t, l.WaitingOn, first)
	assert.Equal(t, first, l.LastTask)
	assert.Zero(t, l.Pending)
	w.awaitTasks(1)
	_, err := time.Parse(time.RFC3339, w.awaitMark("times"))
	require.NoError(t, err)

	w.mark("finish")
	assert.NotEqual(t, first, w.awaitLines("started", 2)[1])
}

func TestListenerMayOverlap(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", `mark started; hang`, "budget: 50") // The day's 100 bounds them to two.
	w.listenerFile("tick", everySecond, echoAction, "allow_overlap: true")
	w.baton("apply").ok()
	w.awaitLines("started", 2)
	l := w.awaitListener("tick", "the money to run out", func(l starter.Listener) bool { return l.WaitingOn != "" })
	assert.Contains(t, l.WaitingOn, "daily_budget")
	assert.Equal(t, 1, l.Pending)
	w.awaitTasks(2)
}

func TestListenerFiresEachEventOnceAcrossAKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const hostile = `$(touch pwned) {{project_name}} "é"`
	w.role("agent", `mark events "$(cat)"`)
	w.feed("\ufeffone\r\n\r\n  \n" + hostile + "\none")
	w.listenerFile("feed", w.shellSource("cat $MARKS/feed"), echoAction, "allow_overlap: true")
	w.baton("apply").ok()
	w.awaitLines("events", 2)
	for _, task := range w.awaitTasks(2) {
		w.wait(task.ID).done()
	}

	w.killEngine()
	w.feed("three\none\n" + hostile + "\n")
	w.engine()
	w.awaitLines("events", 3)

	// Nor does a listener that was removed, and comes back changed, repeat one.
	require.NoError(t, os.Remove(w.path(".baton/listeners/feed.yaml")))
	w.baton("apply").ok()
	w.listenerFile("FEED", w.shellSource("cat $MARKS/feed; echo four"), echoAction, "allow_overlap: true")
	w.baton("apply").ok()
	w.awaitLines("events", 4)
	w.awaitPoll()
	assert.ElementsMatch(t, []string{"one", hostile, "three", "four"}, w.lines("events"))
	w.awaitTasks(4)
	assert.NoFileExists(t, w.path("pwned"))
}

func TestListenerEventsWaitForMoneyAndThenForEachOther(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.settings("daily_budget: 0")
	w.role("agent", `mark events "$(cat)"; await finish`)
	w.feed("c\na\n")
	w.listenerFile("feed", w.shellSource("cat $MARKS/feed"), echoAction)
	w.baton("apply").ok()
	l := w.awaitListener("feed", "two waiting events", func(l starter.Listener) bool { return l.Pending == 2 && l.WaitingOn != "" })
	assert.Contains(t, l.WaitingOn, "daily_budget")
	w.feed("b\n")
	w.awaitListener("feed", "a third", func(l starter.Listener) bool { return l.Pending == 3 })
	assert.Empty(t, w.tasks())

	w.feed("")
	w.settings("daily_budget: 50")
	w.baton("apply").ok()
	w.awaitListener("feed", "the second to wait", func(l starter.Listener) bool { return strings.Contains(l.WaitingOn, "still running") })
	w.awaitTasks(1)
	w.mark("finish")
	assert.Equal(t, []string{"c", "a", "b"}, w.awaitLines("events", 3))
}

func TestListenerTaskGetsNoMoreThanTheDayHasLeft(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.settings("daily_budget: 1")
	w.role("agent", `mark started "$BATON_TASK_ID"; must report_usage '{"usd": 1}'`)
	w.listenerFile("feed", w.shellSource("echo a; echo b"), echoAction)
	w.baton("apply").ok()
	assert.Equal(t, api.Dollar, api.FromUSD(w.wait(w.awaitMark("started")).task().Grant.Budget))
	l := w.awaitListener("feed", "the money to run out", func(l starter.Listener) bool { return strings.Contains(l.WaitingOn, "daily_budget") })
	assert.Equal(t, 1, l.Pending)
	w.awaitTasks(1)
}

func TestListenerActionCarriesItsPolicyAndNoSecretReachesAHistory(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", asJob(`mark queued "$TOKEN"`)+`mark started "$BATON_TASK_ID"`+"\n"+queueCalls(`{"prompt": "job"}`, `{"prompt": "job again"}`))
	w.listenerFile("feed", w.shellSource(`echo "in ${PWD##*/} with [$BATON_HOME]" # s3cret`),
		"action: {role: agent, prompt: 'See {{event}}', title: 'On {{event}}', env: {TOKEN: s3cret}, spawn_policy: {max_tasks: 1}}")
	w.baton("apply").ok()
	task := w.wait(w.awaitMark("started")).done()
	assert.Equal(t, "On in project with []", task.Title)
	assert.Equal(t, "s3cret", w.awaitMark("queued"))
	assert.Equal(t, api.CodeMaxTasks, w.refusal("queue1").Code)

	c := w.temporal()
	described, err := w.schedule(c, "feed").Describe(t.Context())
	require.NoError(t, err)
	action := fmt.Sprintf("%+v", described.Schedule.Action)
	assert.Contains(t, action, "definition")
	assert.NotContains(t, action, "s3cret")
	firing := described.Info.RecentActions[0].StartWorkflowResult.WorkflowID
	require.NoError(t, c.GetWorkflow(t.Context(), firing, "").Get(t.Context(), nil))
	for _, id := range []string{firing, task.ID} {
		assert.NotContains(t, fmt.Sprint(w.histories(c, id)), "s3cret")
	}
	w.replay("listener", firing)
}

func TestListenerFailureShowsAndFiresNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, action, says string }{
		"exit":     {`command: "echo event; echo no token >&2; exit 3"`, echoAction, "exited with status 3: no token"},
		"missing":  {`command: [no-such-program]`, echoAction, `"no-such-program" is not on`},
		"slow":     {`command: "echo event; sleep 600", timeout_seconds: 1`, echoAction, "stopped after 1s"},
		"endless":  {`command: "while :; do printf '%09999d\\n' 1; done"`, echoAction, "more than 1 MiB"},
		"no agent": {`command: "echo event"`, "action: {prompt: '{{event}}', command: [no-such-agent]}", `"no-such-agent" is not on`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := listeningWorld(t)
			w.role("agent", "true")
			w.listenerFile("bad", "interval_seconds: 1", "source: {type: shell, "+c.source+"}", c.action)
			l := w.awaitListener("bad", "a failure", func(l starter.Listener) bool { return l.LastError != "" })
			assert.Contains(t, l.LastError, c.says)
			assert.Equal(t, lo.Ternary(name == "no agent", 1, 0), l.Pending)
			assert.Contains(t, w.baton("listener", "list").ok().stdout, c.says)
			assert.Empty(t, w.tasks())
		})
	}
}

func TestListenerBoundsItsPendingEvents(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.settings("daily_budget: 0")
	w.role("agent", "true")
	w.feed(strings.Join(lo.Times(1001, func(i int) string { return fmt.Sprint(i) }), "\n"))
	w.listenerFile("feed", w.shellSource("cat $MARKS/feed"), echoAction)
	l := w.awaitListener("feed", "a full list", func(l starter.Listener) bool { return l.LastError != "" })
	assert.Contains(t, l.LastError, "full")
	assert.Equal(t, 1000, l.Pending)
}

func TestListenerOfAProjectThatLostItsTrustRunsNothing(t *testing.T) {
	t.Parallel()
	w := listeningWorld(t)
	w.role("agent", "true")
	w.listenerFile("feed", w.shellSource("true"), echoAction)
	w.baton("apply").ok()
	w.baton("trust", "--revoke").ok()
	w.baton("apply", "--json").refused(1, api.CodeUntrustedProject)
	w.baton("listener", "list", "--json").refused(1, api.CodeUntrustedProject)

	schedule := w.schedule(w.temporal(), "feed")
	awaitFiring := func() {
		count := func() int { return lo.Must(schedule.Describe(t.Context())).Info.NumActions }
		before := count()
		w.eventually("a whole firing", func() bool { return count() >= before+2 })
	}
	awaitFiring()
	polls := len(w.lines("polls"))
	awaitFiring()
	assert.Len(t, w.lines("polls"), polls)
	w.trust()
	w.awaitPoll()
}
