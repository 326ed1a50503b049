package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (w *world) report(args ...string) starter.Report {
	w.t.Helper()
	return decode[starter.Report](w.baton(append([]string{"report", "--json"}, args...)...).ok())
}

func itemIDs(items []starter.Item) []string {
	return lo.Map(items, func(i starter.Item, _ int) string { return i.ID })
}

// awaitWanted waits until exactly these tasks and issues need a person, and returns them by ID.
func (w *world) awaitWanted(ids ...string) (items map[string]starter.Item) {
	w.t.Helper()
	w.eventually(fmt.Sprint("the report to want ", ids), func() bool {
		items = lo.KeyBy(w.report().NeedsYou, func(i starter.Item) string { return i.ID })
		return lo.ElementsMatch(lo.Keys(items), ids)
	})
	return items
}

// paste runs an item's command in a shell, with an answer on stdin, and requires that it succeeds.
func (w *world) paste(item starter.Item) {
	w.t.Helper()
	shell := *w
	shell.bin, shell.env = "/bin/sh", slices.Concat(w.env, []string{"BIN=" + w.bin})
	shell.baton("-euc", `baton() { "$BIN" "$@"; }; printf SQLite | `+item.Next).ok()
}

func TestReportOfANightOfTasks(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("asker", asker)
	w.role("writer", writer)
	w.role("flaky", `[ -e "$MARKS/mended" ] || { echo the disk is on fire >&2; exit 1; }`)
	w.role("spender", `[ -e "$MARKS/mended" ] || { must report_usage '{"usd": 0.6}'; hang; }`)
	question := w.detach("--role", "asker", "Pick one.")
	failed, poor := w.detach("--role", "flaky", "Go."), w.detach("--role", "spender", "--budget", "0.5", "Go.")
	merged, squashed := w.run("--role", "writer", "one a").done(), w.run("--role", "writer", "two b").done()

	wanted := w.awaitWanted(question, failed, poor)
	assert.Contains(t, wanted[failed].Reason, "the disk is on fire")
	w.awaitNeedsMe(question, failed, poor)
	r := w.report()
	assert.InDelta(t, 0.6, r.USD, 1e-6)
	assert.ElementsMatch(t, []string{merged.ID, squashed.ID}, itemIDs(r.Ready))
	assert.Contains(t, w.baton("list").ok().stdout, "done, unmerged")
	w.awaitTasks(2, "--status", "failed,UNFINISHED", "--since", "1d")
	t.Log(w.baton("report").ok().stdout)

	d := w.dashboard()
	assert.Regexp(t, "Needs you.*Which database.*the disk is on fire.*Ready to take 2", d.words("/"))
	later := w.report("--since", "0s")
	assert.Equal(t, []any{3, 0, 0.0}, []any{len(later.NeedsYou), len(later.Ready), later.USD}, "only what needs a person is of any age")
	w.awaitTasks(1, "--since", "0s")

	w.baton("dismiss", "--json", failed, question).refused(1, api.CodeNotAllowed)
	w.awaitWanted(question, failed, poor)
	d.accepts("/dismiss", "id", failed)
	w.awaitWanted(question, poor)
	w.retry(failed)
	w.awaitWanted(question, failed, poor)

	w.mark("mended")
	for _, item := range wanted {
		w.paste(item)
	}
	assert.Equal(t, "told: SQLite", w.wait(question).done().Text)
	w.awaitWanted()

	w.paste(lo.KeyBy(r.Ready, func(i starter.Item) string { return i.ID })[merged.ID])
	w.git("merge", "--squash", squashed.Branch)
	w.commit("By hand")
	r = w.report()
	assert.Empty(t, r.Ready)
	assert.ElementsMatch(t, []string{question, failed, poor}, itemIDs(r.Done))
	assert.Equal(t, "main", w.show(squashed.ID).MergedInto)
	assert.NotContains(t, w.baton("list").ok().stdout, "unmerged")
}

func TestReportSaysWhatAnAgentAssumed(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings("question_timeout_secs: 1")
	w.role("asker", `if [ "$BATON_TURN" = 1 ]; then must ask_user '{"question": "Which one?"}'; else echo I took SQLite.; fi`)
	w.wait(w.detach("--role", "asker", "Pick one.")).done()

	assumed := w.report().Assumed
	require.Len(t, assumed, 1)
	assert.Equal(t, `nobody answered "Which one?"; it said: I took SQLite.`, assumed[0].Reason)
}

// heard waits for n events other than a task's end, and returns each with its subject.
func (w *world) heard(n int) (events []string) {
	w.t.Helper()
	w.eventually(fmt.Sprint(n, " events"), func() bool {
		events = lo.FilterMap(w.lines("events"), func(line string, _ int) (string, bool) {
			var e struct{ Event, Link string }
			require.NoError(w.t, json.Unmarshal([]byte(line), &e), line)
			page := regexp.MustCompile(`^http://127\.0\.0\.1:8234/p/[\w-]+/`).ReplaceAllString(e.Link, "")
			return e.Event + " " + page, e.Event != "ended"
		})
		return len(events) >= n
	})
	return events
}

func TestReportAndNotifyOfANightOfIssues(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`case $reply in
		*Stuck*) [ -e "$MARKS/key" ] || { must return_result '{"status": "blocked", "reason": "I have no key"}'; exit; }; echo x >stuck ;;
		*Flaky*) exit 1 ;;
		*Guarded*) echo x >guarded ;;
		*Dear*) must report_usage '{"usd": 5}' ;;
		esac`, "permissions: [work_issues]")
	world.role("writer", writer)
	w := world.teamWith(fmt.Sprintf("verify: 'true'\nland: {into: main, protected: [guarded]}\ndaily_budget: 5\nmembers: [{name: ann, role: dev}]\nnotify: \"cat >> '%s/events'\"", world.marks))
	w.git("add", "--force", ".baton")
	w.commit("Add the team")
	for _, title := range []string{"Flaky", "Stuck", "Guarded"} {
		w.issue("add", title, "--role", "dev").ok()
	}

	wanted := w.awaitWanted("#2", "#3") // The first is tried again.
	assert.Contains(t, wanted["#2"].Reason, "I have no key")
	w.issue("close", "1").ok()
	assert.Empty(t, w.tasks("--needs-me"))
	w.baton("dismiss", "#2").ok()
	w.awaitWanted("#3")
	w.heard(2)
	w.paste(wanted["#2"])
	w.awaitWanted("#2", "#3")
	w.heard(3)

	task := w.run("--role", "writer", "--land", "x guarded")
	id := w.tasks("--limit", "1")[0].ID
	require.Contains(t, task.stdout, id)
	w.mark("key")
	wanted = w.awaitWanted("#2", "#3", id)
	w.paste(wanted[id])
	w.paste(wanted["#3"])
	w.paste(wanted["#2"])
	w.awaitIssue(2, api.IssueCompleted)
	r := w.report()
	assert.ElementsMatch(t, []string{"#2", "#3", id}, itemIDs(r.Landed))
	assert.Empty(t, r.Ready)
	assert.Equal(t, "main", w.show(id).MergedInto)
	for _, item := range r.Landed {
		w.paste(item)
	}

	w.issue("add", "Dear", "--role", "dev").ok()
	assert.Equal(t, starter.MatterBudget, w.awaitWanted("#4")["#4"].Matter)
	assert.ElementsMatch(t, []string{
		"blocked issue?id=2", "blocked issue?id=2", "held issue?id=3", "held task?id=" + id,
		"landed issue?id=2", "landed issue?id=3", "landed task?id=" + id, "budget ",
	}, w.heard(8))
}

func TestReportFollowsAnIssueFromReviewToMerge(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+"echo x >work", "permissions: [work_issues]")
	world.role("critic", "", "permissions: [review_issues]")
	w := world.team("ann:dev", "me:critic:external")
	w.issue("add", "Work").ok()

	unrouted := w.awaitWanted("#1")["#1"]
	require.Equal(t, starter.MatterUnrouted, unrouted.Matter)
	w.paste(unrouted)
	w.awaitIssue(1, api.IssueInReview)
	w.paste(w.awaitWanted("#1")["#1"])
	ready := w.report().Ready
	require.Equal(t, []string{"#1"}, itemIDs(ready))
	w.paste(ready[0])
	assert.Empty(t, w.report().Ready)
}
