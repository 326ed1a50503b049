package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func TestBadInputIsRefusedWithoutAnEngine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	assert.Contains(t, w.startWithInput(" \r\n", "run", "--json", "-").wait().refused(2, api.CodeBadArgument), "prompt")
	w.write(".baton/roles/lead.yaml", "backend: command\ncommand: [true]\nbudget: lots\n")
	assert.Contains(t, w.run("go").refused(2, api.CodeBadFile), "lead.yaml:3")
	assert.NoDirExists(t, filepath.Join(w.home, "engine"))
}

func TestMissingAgentIsFoundBeforeAnyAgentRuns(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("boss", `mark ran`, "team: [implementor]")

	assert.Contains(t, w.run("--role", "boss", "go").ended(api.StatusFailed, api.CodeAgentMissing).Text, "claude")
	w.run("--detach", "go").ended(api.StatusFailed, api.CodeAgentMissing)
	assert.Contains(t, w.run("--backend", "clawed", "go").refused(2, api.CodeBadArgument), "claude, codex, command")
	assert.Empty(t, w.lines("ran"))
	assert.Equal(t, "* main", w.git("branch"))
}

func TestUnknownTask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	for _, verb := range []string{"show", "wait", "logs", "cancel"} {
		assert.Contains(t, w.baton(verb, "--json", "no-such-tâche").refused(1, api.CodeUnknownTask), "no-such-tâche")
	}
}

func TestUntidyFilesMeanTheSameAndABrokenRoleStopsNoOther(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	untidy := func(text string) string { return "\ufeff" + strings.ReplaceAll("\n"+text+"\n", "\n", "\r\n") }
	w.write(".baton/roles/broken.yaml", "name: [\n")
	w.write(".baton/config.yaml", untidy("# réglages\ntiers:\n\n  nano: petit-modèle\n"))
	w.write(".baton/roles/lead.md", untidy(`---
backend: command
model: nano
command:
  - sh
  - -c
  - |
    echo "déjà vu"
    cat "$BATON_SYSTEM_PROMPT_FILE"
---

Tu es très utile.
`))

	task := w.run("go").done()

	assert.Equal(t, "petit-modèle", task.Grant.Model)
	assert.Contains(t, task.Text, "déjà vu\n")
	assert.Contains(t, task.Text, "Tu es très utile.")
	assert.NotContains(t, task.Text, "\r")
	assert.Contains(t, w.baton("roles", "check", "--json").exits(2).stdout, "broken.yaml")
}

func TestUntrustedProject(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `mark ran`)
	w.baton("trust", "--revoke").ok()

	assert.Contains(t, w.run("go").refused(1, api.CodeUntrustedProject), "baton trust")
	assert.Empty(t, w.lines("ran"))

	w.baton("trust").ok()
	w.run("go").done()
}
