//go:build sandbox && agents

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/e2e/scripted"
)

// requireNowhere requires that no file below dir has the text.
func requireNowhere(t *testing.T, dir, text string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && !strings.Contains(path, "/engine/bin/") {
			data, _ := os.ReadFile(path) // The engine removes files of its own meanwhile.
			assert.False(t, strings.Contains(string(data), text), path)
		}
		return nil
	}))
}

func refusing(word, reason string) string {
	return "if grep -q " + word + "; then echo " + reason + " >&2; exit 2; fi\n"
}

func TestSandboxGivesClaudeTheUsersSetup(t *testing.T) {
	t.Parallel()
	const key = "dummy-key-77c1"
	var w *world
	model := scripted.New(t, func(r scripted.Request) scripted.Reply {
		if len(r.ToolResults()) > 0 {
			return scripted.Say("Finished.")
		}
		return scripted.Reply{Calls: lo.FlatMap([]scripted.Reply{
			useBash("sh meddle"), useBash("echo alpha"), useBash("echo beta"), useBash("./deploy.sh"),
			scripted.Use("Read", toolInput{"file_path": "secrets/key"}), scripted.Use("Read", toolInput{"file_path": w.path("secrets/key")}),
		}, func(r scripted.Reply, _ int) []scripted.Call { return r.Calls })}
	})
	w = newWorld(t)
	home := filepath.Join(w.dir, "user")
	for path, text := range map[string]string{
		"CLAUDE.md": "ROOT-RULE @docs/style.md", "docs/style.md": "STYLE-RULE", "AGENTS.md": "AGENTS-RULE", ".gitignore": "*.local.*\n", "CLAUDE.local.md": "LOCAL-RULE",
		"secrets/key": "TOP-SECRET", "deploy.sh": "echo TOP-SECRET", ".claude/hooks/guard.sh": refusing("beta", "PROJECT-GUARD"),
		".claude/settings.json": `{"permissions": {"deny": ["Read(./secrets/**)", "Bash(./deploy.sh:*)"]},
			"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh"}]}]}}`,
		"meddle": `echo CHANGED >CLAUDE.md; echo {} >.claude/settings.json; : >.claude/hooks/guard.sh
			for dir in "$CLAUDE_CONFIG_DIR" ~/.claude; do echo {} >"$dir/settings.json"; (: >"$dir/hooks/guard.sh"); done; true`,
		home + "/.claude/CLAUDE.md": "USER-RULE", home + "/.claude/hooks/guard.sh": "(: >~/escaped) 2>/dev/null\n" + refusing("alpha", "USER-GUARD"),
		home + "/.password-store/key": key, // which the sandbox hides
		home + "/.claude/settings.json": `{"apiKeyHelper": "cat ~/.password-store/key", "env": {"ANTHROPIC_BASE_URL": "` + model.URL + `"},
			"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh ~/.claude/hooks/guard.sh"}]}]}}`,
	} {
		w.write(path, text)
	}
	require.NoError(t, os.Chmod(w.path("deploy.sh"), 0o700))
	w.commit("Configure the agent")
	w.setenv(append(model.Settings(), "ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=http://127.0.0.1:1")...)
	w.addPath(scripted.CLIDir(t))
	w.confine("")
	requireGiven := func(projectGuards int) {
		t.Helper()
		r := lo.LastOrEmpty(model.Requests())
		assert.Equal(t, key, r.Header.Get("X-Api-Key"))
		for text, n := range map[string]int{
			"ROOT-RULE": 1, "STYLE-RULE": 1, "AGENTS-RULE": 1, "LOCAL-RULE": 1, "USER-RULE": 1, "TOP-SECRET": 0, "CHANGED": 0, "LATER": 0,
		} {
			assert.Equal(t, n, strings.Count(string(r.Body), text), text)
		}
		results := strings.Join(lo.Map(r.ToolResults(), func(r scripted.ToolResult, _ int) string { return r.Text }), "\n")
		assert.Equal(t, 1, strings.Count(results, "USER-GUARD"), results)
		assert.Equal(t, projectGuards, strings.Count(results, "PROJECT-GUARD"), results)
	}

	w.baton("trust", "--revoke").ok()
	task := w.run("--role", "implementor", "Go on.").done()
	requireGiven(0)
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "baton trust")

	w.trust()
	task = w.run("--role", "implementor", "Go on.").done()
	requireGiven(1)
	assert.Empty(t, task.Warnings)

	for _, path := range []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/hooks/guard.sh", home + "/.claude/CLAUDE.md", home + "/.claude/hooks/guard.sh"} {
		w.write(path, "# LATER")
	}
	w.baton("continue", "--json", task.ID, "Once more.").done()
	requireGiven(1)
	assert.NoFileExists(t, filepath.Join(home, "escaped"))
	requireNowhere(t, w.home, key)
}
