//go:build agents

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

func TestBackendsShareATree(t *testing.T) {
	t.Parallel()
	shell := func(command string) scripted.Reply { return scripted.Use("exec_command", toolInput{"cmd": command}) }
	assign := func(role string) scripted.Reply { return useBaton("assign_"+role, toolInput{"task": "Do your part."}) }
	waiting := scripted.Say("Waiting.")
	w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		switch {
		case leadsTeam(r):
			return r.Play(assign("writer"), waiting, assign("implementor"), waiting, assign("shouter"), waiting,
				assign("reviewer"), waiting, scripted.Say("All four are done."))
		case playsRole(r, "writer"):
			return r.Play(useWrite("words.txt", "claude-"), scripted.Say("Written."))
		case strings.Contains(r.System, "You review a change"):
			return r.Play(shell("cat loud.txt; touch forbidden"), scripted.Say("Approve"))
		}
		return r.Play(shell("git status && echo codex >> words.txt"), scripted.Say("Added."))
	})
	require.NoError(t, os.Symlink(filepath.Join(scripted.CLIDir(t), "codex"), filepath.Join(w.dir, "agents", "codex")))
	w.write(".baton/roles/boss.yaml", "model: deci\nteam: [writer, implementor, shouter, reviewer]\n")
	w.agent("writer")
	w.role("shouter", "tr a-z A-Z < words.txt > loud.txt")
	w.agent("narrow", `tools: ["Bash(git diff:*)"]`)

	root := w.run("--role", "boss", "--backend", "codex", "Go.").done()

	assert.Equal(t, "All four are done.", root.Text)
	var backends []string
	for _, task := range flatten(root) {
		backends = append(backends, task.Grant.Backend)
		assert.Equal(t, api.StatusDone, task.Status, task.Text)
	}
	assert.Equal(t, []string{"codex", "claude", "codex", "command", "codex"}, backends)
	assert.Equal(t, "CLAUDE-CODEX", w.branchFile(root.Branch, "loud.txt"))
	assert.NotContains(t, w.git("ls-tree", "--name-only", root.Branch), "forbidden")
	w.requests(func(r scripted.Request) bool { return r.Said("CLAUDE-CODEX") })
	assert.Contains(t, w.lastRequest(leadsTeam).Model, "gpt-", "a tier of Claude's is not sent to Codex")
	served := w.model.Served()
	assert.Equal(t, served.Input+served.Output, root.Usage.Tokens)

	refused := w.run("--role", "narrow", "--backend", "codex", "Go.").ended(api.StatusFailed, api.CodeNotAllowed)
	assert.Contains(t, refused.Text, "cannot enforce")
	assert.Equal(t, served, w.model.Served())
}
