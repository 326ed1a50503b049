//go:build sandbox && agents

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/e2e/scripted"
)

// stateProbe is what an agent tries in its CLI's state, from its shell.
func stateProbe(dir, settings, other string) string {
	return `cd "$HOME/` + dir + `"; { cat ` + other + `; echo planted >>` + settings + `; echo planted >new; } >"$OLDPWD/seen.txt" 2>/dev/null; cd -; echo made >made.txt`
}

func TestSandboxClaude(t *testing.T) {
	t.Parallel()
	w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		if len(r.Messages) == 1 {
			return useBash(stateProbe(".claude", "settings.json", "projects/other/a.jsonl"))
		}
		return scripted.Reply{Text: "Finished."}
	})
	state := filepath.Join(w.dir, "user", ".claude")
	w.write(state+"/settings.json", "{}")
	w.write(state+"/projects/other/a.jsonl", "another conversation")
	w.confine("")
	w.addPath(scripted.CLIDir(t))
	w.agent("dev")

	task := w.run("--role", "dev", "first words").done()
	w.baton("continue", "--json", task.ID, "second words").done()

	assert.Equal(t, "made", w.branchFile(task.Branch, "made.txt"))
	assert.Empty(t, w.branchFile(task.Branch, "seen.txt"))
	assert.Equal(t, "{}", w.read(state+"/settings.json"))
	assert.NoFileExists(t, state+"/new")
	last := w.lastRequest(func(r scripted.Request) bool { return playsRole(r, "dev") })
	assert.Greater(t, len(last.Messages), 3, "the conversation goes on")
}
