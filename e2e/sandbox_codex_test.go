//go:build sandbox && agents

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/e2e/scripted"
)

func TestSandboxLetsTheReviewerBuild(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, func(r scripted.Request) scripted.Reply {
		return r.Play(scripted.Use("exec_command", toolInput{"cmd": "mkdir dist && echo built$((6*7)) >dist/out && cat dist/out"}), scripted.Say("Approve"))
	})
	w := newWorld(t)
	w.setenv(model.Settings()...)
	w.addPath(scripted.CLIDir(t), nodeDir(t))
	w.confine("")
	w.write(".gitignore", "dist/\n")
	w.commit("Ignore what is built")

	task := w.run("--role", "reviewer", "--backend", "codex", "Review.").done()

	assert.Contains(t, model.Requests()[1].ToolResults()[0].Text, "built42")
	assert.Equal(t, w.git("rev-parse", "HEAD"), w.git("rev-parse", task.Branch))
	assert.Empty(t, task.Kept)
	assert.NotContains(t, strings.Join(task.Warnings, "\n"), "read_only")
}
