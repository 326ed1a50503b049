//go:build agents

package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

func TestClaudeStopsAtItsLimits(t *testing.T) {
	t.Parallel()
	endless := keepBusy("Half way there.", scripted.Usage{Input: 900, Output: 100})
	for _, c := range []struct {
		limit string
		then  scripted.Reply
		code  api.Code
		calls int
	}{
		{"max_turns: 3", endless, api.CodeTurnLimit, 3},
		{"max_tokens: 3000", endless, api.CodeTokenLimit, 4}, // 110, and then 1,000 a call
		{"max_duration_secs: 40", scripted.Reply{Text: endless.Text, Block: true}, api.CodeTimeLimit, 2},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			t.Parallel()
			w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply { return r.Play(useWrite("draft.txt", "draft\n"), c.then) })
			w.agent("writer", c.limit)

			task := w.run("--role", "writer", "Write.").ended(api.StatusUnfinished, c.code)

			assert.Contains(t, task.Text, "Half way there.")
			assert.Contains(t, task.Text, strings.Split(c.limit, ":")[0], "the remedy")
			assert.Equal(t, "draft", w.branchFile(task.Branch, "draft.txt"))
			assert.Equal(t, c.calls, len(w.model.Requests()))
			assert.False(t, slices.ContainsFunc(w.launches(), alive))
		})
	}
}

// ownClaude starts the CLI as a user would, in the project and with the same home,
// and returns once it is in a model call.
func (w claudeWorld) ownClaude() (pid int) {
	w.t.Helper()
	const prompt = "This is my own conversation."
	cmd := exec.CommandContext(w.t.Context(), filepath.Join(scripted.CLIDir(w.t), "claude"), "--print", prompt)
	model := scripted.New(w.t, func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "Thinking", Block: true} })
	cmd.Dir, cmd.Env = w.project, slices.Concat(w.env, model.Settings())
	require.NoError(w.t, cmd.Start())
	w.t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	claudeWorld{w.world, model}.awaitRequests(1, func(r scripted.Request) bool { return r.Said(prompt) })
	return cmd.Process.Pid
}

func TestClaudeResumesAfterTheEngineIsKilled(t *testing.T) {
	t.Parallel()
	var (
		w        claudeWorld
		old      atomic.Pointer[[]int]
		sawTwins atomic.Bool
	)
	w = newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		if pids := old.Load(); pids != nil {
			sawTwins.CompareAndSwap(false, slices.ContainsFunc(*pids, alive))
			if r.Said("after.txt") {
				return scripted.Say("Both are written.")
			}
			return useWrite("after.txt", "after\n")
		}
		first := useWrite("before.txt", "before\n")
		first.Text = "I shall remember the number 7431."
		return r.Play(first, useBash("sleep 600 & echo $! >>'"+w.marks+"/grandchild'; wait"))
	})
	w.agent("writer")
	own := w.ownClaude()
	id := w.detach("--role", "writer", "Write two files.")
	pids := slices.Concat(w.awaitPIDs("grandchild", 1), w.launches())
	// The CLI writes its conversation file a moment after it acts.
	w.eventually("the conversation file", func() bool {
		files, _ := filepath.Glob(filepath.Join(w.dir, "user", ".claude", "projects", "*", "*.jsonl"))
		return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(w.read(file), "sleep 600") })
	})

	w.killEngine()
	old.Store(&pids)
	task := w.wait(id).done()

	assert.False(t, sawTwins.Load(), "a process of the killed attempt ran beside the retry")
	assert.Len(t, w.launches(), 2)
	assert.Equal(t, []string{"README.md", "after.txt", "before.txt"}, w.branchFiles(task.Branch))
	last := w.lastRequest(func(r scripted.Request) bool { return playsRole(r, "writer") })
	assert.True(t, last.Said("I shall remember the number 7431."), "the conversation was lost")
	assert.True(t, last.Said("was cut off"))
	assert.True(t, alive(own), "recovery ended the user's own CLI")
	w.requireBooked(task)
}

func TestClaudeKeepsItsWordsWhenCancelled(t *testing.T) {
	t.Parallel()
	w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		if leadsTeam(r) {
			return r.Play(useBaton("assign_implementor", toolInput{"task": "Find the cause."}), scripted.Say("Assigned."))
		}
		return r.Play(useWrite("notes.txt", "notes\n"), scripted.Reply{Text: "The cause seems to be", Block: true})
	})
	own := w.ownClaude()
	id := w.detach("Mend it.")
	// A call's input is booked when its answer starts, and its first words come with that.
	w.awaitTask(id, "the answer to start", func(root api.Task) bool { return len(root.Children) == 1 && root.Children[0].Usage.Tokens > 200 })

	root := w.cancel(id)

	for _, task := range flatten(root) {
		assert.Equal(t, api.StatusCancelled, task.Status)
		assert.Contains(t, task.Text, "The cause seems to be")
	}
	assert.Equal(t, "notes", w.branchFile(root.Children[0].Branch, "notes.txt"))
	assert.False(t, slices.ContainsFunc(w.launches(), alive))
	assert.True(t, alive(own), "the cancel ended the user's own CLI")
}

func TestClaudeMissingIsRefusedFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("boss", "mark started", "team: [coder]")
	w.write(".baton/roles/coder.yaml", "backend: claude\n")

	for _, role := range []string{"lead", "boss"} {
		assert.Contains(t, w.run("--detach", "--role", role, "Go.").ended(api.StatusFailed, api.CodeAgentMissing).Text, "npm install")
	}

	assert.Empty(t, w.marked("started"))
	assert.Empty(t, w.git("branch", "--list", "baton/*"))
}
