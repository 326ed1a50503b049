//go:build sandbox && agents

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/e2e/scripted"
)

func TestSandboxLeavesAReadOnlyCodexItsShell(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, func(r scripted.Request) scripted.Reply {
		return r.Play(scripted.Use("exec_command", toolInput{"cmd": "echo ran$((6*7)); touch forbidden"}), scripted.Say("Approve"))
	})
	w := newWorld(t)
	w.setenv(model.Settings()...)
	w.addPath(scripted.CLIDir(t), nodeDir(t))
	w.confine("")

	w.run("--role", "reviewer", "--backend", "codex", "Review.").done()

	result := model.Requests()[1].ToolResults()[0].Text
	assert.Contains(t, result, "ran42")
	assert.Contains(t, result, "Read-only file system")
}
