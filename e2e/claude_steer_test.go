//go:build agents

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

// useGate is a tool call that leaves the mark NAME, and lasts until the mark NAME-go.
func (w claudeWorld) useGate(name string) scripted.Reply {
	return useBash(fmt.Sprintf(`cd '%s'; echo >>%[2]s; until [ -e %[2]s-go ]; do sleep 0.1; done`, w.marks, name))
}

func timesSaid(r scripted.Request, text string) int { return strings.Count(string(r.Body), text) }

func hasSaid(text string) func(scripted.Request) bool {
	return func(r scripted.Request) bool { return r.Said(text) }
}

func TestClaudeIsToldOfACommentOnItsIssue(t *testing.T) {
	t.Parallel()
	const comment = "Keep the old flag."
	var world claudeWorld
	world = newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		return r.Play(useWrite("work", "x"), world.useGate("busy"), scripted.Say("Done."))
	})
	world.agent("dev", onOpenIssues)
	w := world.team()
	w.add(api.Draft{})
	w.awaitMark("busy")

	assert.Empty(t, w.issue("comment", "1", comment).ok().stderr)
	w.mark("busy-go")

	w.awaitIssue(1, api.IssueCompleted)
	assert.Equal(t, 1, timesSaid(lo.LastOrEmpty(world.model.Requests()), comment))
}

func TestClaudeTakesANudgeDuringAToolCall(t *testing.T) {
	t.Parallel()
	const nudge = "Leave the public API alone."
	var w claudeWorld
	w = newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		if leadsTeam(r) {
			return r.Play(useCreate("coder", "Refactor"), scripted.Say("Created."))
		}
		return r.Play(w.useGate("busy"), scripted.Say("Refactored."))
	})
	w.agent("boss", "team: [coder]")
	w.agent("coder")
	id := w.detach("--role", "boss", "Go.")
	w.awaitMark("busy")

	assert.Equal(t, api.NudgeQueued, nudgeStatus(w.nudge(id+".1-coder", nudge)), "the model has not had it yet")
	w.mark("busy-go")

	assert.Empty(t, w.wait(id).done().Children[0].Warnings)
	requests := w.requests(func(r scripted.Request) bool { return playsRole(r, "coder") })
	assert.Equal(t, []int{0, 1}, lo.Map(requests, func(r scripted.Request, _ int) int { return timesSaid(r, nudge) }))
	assert.Len(t, w.launches(), 2, "in mid-turn")
}

func TestClaudeHasEachNudgeOnceAcrossAnInterruptAndACrash(t *testing.T) {
	t.Parallel()
	const before, during = "Stop, and use a queue.", "Name it jobs."
	var w claudeWorld
	w = newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		switch {
		case r.Said(during):
			return scripted.Say("Done.")
		case r.Said(before):
			return w.useGate("second")
		}
		return w.useGate("first")
	})
	w.agent("coder")
	id := w.detach("--role", "coder", "Build the scheduler.")
	w.awaitMark("first")
	w.nudge(id, "--interrupt", before).ok()
	w.awaitMark("second")
	w.nudge(id, during).ok()

	w.killEngine()

	assert.Empty(t, w.wait(id).done().Warnings)
	last := w.lastRequest(hasSaid(during))
	for _, once := range []string{"Build the scheduler.", before, during} {
		assert.Equal(t, 1, timesSaid(last, once), once)
	}
}

func TestClaudeForksAndContinuesAConversation(t *testing.T) {
	t.Parallel()
	const prompt, thought, other, more = "Write the draft.", "I chose tabs.", "Try it another way.", "Now add a title."
	var w claudeWorld
	w = newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		if r.Said(other) || r.Said(more) {
			return lo.Ternary(len(r.ToolResults()) == 0 || strings.Contains(r.LastUserText(), other), useBash("cat draft.txt; echo >later.txt"), scripted.Say("Seen."))
		}
		write := useWrite("draft.txt", "first draft\n")
		write.Text = thought
		return r.Play(write, w.useGate("busy"), scripted.Say("Written."))
	})
	w.agent("writer")
	id := w.detach("--role", "writer", prompt)
	w.awaitMark("busy")

	fork := w.fork(id, other).done()
	requests := w.requests(hasSaid(other))
	assert.True(t, requests[0].Said(prompt) && requests[0].Said(thought), "the fork's first request: %s", requests[0].Body)
	assert.Contains(t, lo.LastOrEmpty(requests).ToolResults()[0].Text, "first draft")
	assert.Equal(t, []string{"README.md", "draft.txt", "later.txt"}, w.branchFiles(fork.Branch))

	w.mark("busy-go")
	original := w.wait(id).done()
	assert.Equal(t, []string{"README.md", "draft.txt"}, w.branchFiles(original.Branch))

	continued := w.followUp(id, more).done()
	first := w.requests(hasSaid(more))[0]
	assert.True(t, first.Said(thought) && first.Said("Written.") && !first.Said(other), "the follow-up's first request: %s", first.Body)
	assert.Equal(t, "Seen.", continued.Text)
	assert.Contains(t, w.branchFiles(original.Branch), "later.txt")
	continued.Usage.Tokens += fork.Usage.Tokens
	continued.Usage.USD += fork.Usage.USD
	w.requireBooked(continued)
}
