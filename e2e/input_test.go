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
	for name, c := range map[string]struct {
		file, content string
		args          []string
		stdin         string
		code          api.Code
		says          string
	}{
		"unknown role":      {args: []string{"--role", "reviewerr", "go"}, code: api.CodeUnknownRole, says: "reviewer"},
		"empty prompt":      {args: []string{""}, code: api.CodeBadArgument, says: "prompt"},
		"blank stdin":       {args: []string{"-"}, stdin: " \r\n", code: api.CodeBadArgument, says: "prompt"},
		"oversized prompt":  {args: []string{"-"}, stdin: strings.Repeat("x", api.MaxPromptBytes+1), code: api.CodeTooLarge, says: "1 MiB"},
		"unquoted prompt":   {args: []string{"fix", "it"}, code: api.CodeBadArgument, says: "quotes"},
		"unknown flag":      {args: []string{"--rol", "lead", "go"}, code: api.CodeBadArgument, says: "--rol"},
		"negative budget":   {args: []string{"--budget", "-1", "go"}, code: api.CodeBadArgument, says: "budget"},
		"empty ID":          {args: []string{"--id", "", "go"}, code: api.CodeBadArgument, says: "ID"},
		"missing project":   {args: []string{"-C", "nowhere", "go"}, code: api.CodeProjectNotFound, says: "nowhere"},
		"broken role":       {file: "roles/lead.yaml", content: "backend: command\ncommand: [true]\nbudget: lots\n", code: api.CodeBadFile, says: "lead.yaml:3"},
		"unknown member":    {file: "roles/lead.yaml", content: "team: [ghost]\n", code: api.CodeBadFile, says: "ghost"},
		"unknown setting":   {file: "config.yaml", content: "orchestration:\n  max_dept: 1\n", code: api.CodeBadFile, says: "config.yaml:2"},
		"machine's setting": {file: "config.yaml", content: "pass_env: [SECRET]\n", code: api.CodeBadFile, says: "pass_env"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if c.file != "" {
				w.write(".baton/"+c.file, c.content)
				c.args = []string{"go"}
			}

			r := w.startWithInput(c.stdin, append([]string{"run", "--json"}, c.args...)...).wait()

			assert.Contains(t, r.refused(2, c.code), c.says)
			assert.NoDirExists(t, filepath.Join(w.home, "engine"))
		})
	}
}

func TestMissingAgentIsFoundBeforeAnyAgentRuns(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("boss", `mark ran`, "team: [implementor]")
	w.write(".baton/roles/typo.yaml", "backend: command\ncommand: [no-such-program]\n")

	for role, program := range map[string]string{"lead": "claude", "boss": "claude", "typo": "no-such-program"} {
		task := w.run("--role", role, "go").ended(api.StatusFailed, api.CodeAgentMissing)
		assert.Contains(t, task.Text, program)
	}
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
