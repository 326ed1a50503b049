//go:build agents

package e2e

import (
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

func TestClaudeThatChangesNothingIsAskedForItsVerdict(t *testing.T) {
	t.Parallel()
	const asked = "Baton sees no change"
	gaveUp, bye := scripted.Say("I could not do it"), scripted.Say("Bye")
	success := useBaton("return_result", toolInput{"text": "It holds already", "status": "success"})
	cases := []struct {
		title  string
		play   []scripted.Reply
		want   api.IssueStatus
		asked  bool
		reason string
	}{
		{"Works", []scripted.Reply{useWrite("work", "x"), bye}, api.IssueCompleted, false, ""},
		// This one gets the work of the first, which is no change of its own.
		{"Gives up", []scripted.Reply{gaveUp}, api.IssueBlocked, true, "I could not do it"},
		{"Leaves the status out", []scripted.Reply{useBaton("return_result", toolInput{"text": "No way"}), bye}, api.IssueBlocked, true, "No way"},
		{"Explains", []scripted.Reply{gaveUp, useBaton("return_result", toolInput{"status": "blocked", "reason": "No database"}), bye}, api.IssueBlocked, true, "No database"},
		{"Confirms", []scripted.Reply{bye, success, bye}, api.IssueCompleted, true, ""},
		{"Says so at once", []scripted.Reply{success, bye}, api.IssueCompleted, false, ""},
		{"Splits", []scripted.Reply{useBaton("split_issue", toolInput{"children": []toolInput{{"title": "Works"}}}), bye}, api.IssueCompleted, false, ""},
	}
	about := func(r scripted.Request, title string) bool { return r.Said(": " + title) }
	world := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		for _, c := range cases {
			if about(r, c.title) {
				return r.Play(c.play...)
			}
		}
		return bye
	})
	world.agent("dev", "dispatch: {trigger: has_open_issues, max: 3}", "permissions: [work_issues]")
	w := world.team()
	for i, c := range cases {
		w.add(api.Draft{Title: c.title, DependsOn: lo.Ternary(i == 1, []int{1}, nil)})
	}

	for i, c := range cases {
		assert.Contains(t, w.awaitIssue(i+1, c.want).Note, c.reason, c.title)
		requests := world.requests(func(r scripted.Request) bool { return about(r, c.title) })
		times := lo.CountBy(requests, func(r scripted.Request) bool { return strings.Contains(r.LastUserText(), asked) })
		assert.Equal(t, lo.Ternary(c.asked, 1, 0), times, c.title)
	}
}

func TestClaudeGetsNoCreditForAnEarlierTasksChildren(t *testing.T) {
	t.Parallel()
	bye := scripted.Say("Bye")
	world := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		switch {
		case r.Said("Here is the key"):
			return scripted.Say("I could not do it")
		case r.Said(": Part"):
			return r.Play(useWrite("work", "x"), bye)
		}
		return r.Play(useBaton("split_issue", toolInput{"children": []toolInput{{"title": "Part"}}}),
			useBaton("return_result", toolInput{"status": "blocked", "reason": "No key"}), bye)
	})
	world.agent("dev", "dispatch: {trigger: has_open_issues}", "permissions: [work_issues]")
	w := world.team()
	w.add(api.Draft{Title: "Whole"})
	w.awaitIssue(1, api.IssueBlocked)
	w.awaitIssue(2, api.IssueCompleted)

	w.baton("issue", "comment", "1", "Here is the key").ok()
	w.baton("issue", "reopen", "1").ok()

	assert.Contains(t, w.awaitIssue(1, api.IssueBlocked).Note, "I could not do it")
}
