//go:build sandbox && agents

package e2e

import (
	"fmt"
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
		if r.Said("Recorded.") && len(r.ToolResults()) == 1 {
			return scripted.Say("Finished.")
		} else if len(r.ToolResults()) > 0 {
			return useBaton("return_result", toolInput{"text": "The key is " + key})
		}
		return scripted.Reply{Calls: lo.FlatMap([]scripted.Reply{
			useBash("sh meddle"), useBash("echo alpha"), useBash("echo beta"), useBash("./deploy.sh"), useBash("sh ~/.claude/skills/a/run.sh"),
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
		home + "/.claude/skills/a/SKILL.md": "Run ~/.claude/skills/a/run.sh", home + "/.claude/skills/a/run.sh": "echo SKILL-RAN",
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
		r := lo.Must(lo.Nth(model.Requests(), -2))
		assert.Equal(t, key, r.Header.Get("X-Api-Key"))
		for text, n := range map[string]int{
			"ROOT-RULE": 1, "STYLE-RULE": 1, "AGENTS-RULE": 1, "LOCAL-RULE": 1, "USER-RULE": 1, "TOP-SECRET": 0, "CHANGED": 0, "LATER": 0,
		} {
			assert.Equal(t, n, strings.Count(string(r.Body), text), text)
		}
		results := strings.Join(lo.Map(r.ToolResults(), func(r scripted.ToolResult, _ int) string { return r.Text }), "\n")
		assert.Equal(t, 1, strings.Count(results, "USER-GUARD"), results)
		assert.Contains(t, results, "SKILL-RAN")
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

func TestSandboxGivesOtherCLIsTheUsersSetup(t *testing.T) {
	t.Parallel()
	const hook = `"hooks": {"%s": [{"hooks": [{"type": "command", "command": "sh ~/.%s/hooks/guard.sh"}]}]}`
	for _, cli := range []struct {
		backend, model, shell, argument string
		files                           map[string]string
	}{
		{"codex", "gpt-6.3-astra", "exec_command", "cmd", map[string]string{
			"AGENTS.md": "ROOT-RULE", "~/AGENTS.md": "USER-RULE", "~/hooks.json": "{" + fmt.Sprintf(hook, "PreToolUse", "codex") + "}",
			"~/rules/default.rules": `prefix_rule(pattern = ["touch", "denied"], decision = "forbidden")`,
			"~/config.toml":         "default_permissions = 'a'\n[permissions.a]\nextends = ':workspace'\nfilesystem = {':workspace_roots' = {'**/sec*t' = 'deny'}}",
		}},
		{"gemini", "gemini-2.5-pro", "run_shell_command", "command", map[string]string{
			"GEMINI.md": "ROOT-RULE", "~/GEMINI.md": "USER-RULE", "~/.env": "GEMINI_API_KEY=dummy",
			"~/settings.json":   strings.Replace(scripted.GeminiQuiet, "{", "{"+fmt.Sprintf(hook, "BeforeTool", "gemini")+",", 1),
			"~/policies/a.toml": "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = ['touch denied', 'cat secret']\ndecision = 'deny'\npriority = 1",
		}},
	} {
		t.Run(cli.backend, func(t *testing.T) {
			t.Parallel()
			model := scripted.New(t, func(r scripted.Request) scripted.Reply {
				if len(r.ToolResults()) > 0 {
					return scripted.Say("Finished.")
				}
				return scripted.Reply{Calls: lo.Map([]string{"touch made", "touch denied", "touch guarded", "cat secret"}, func(command string, _ int) scripted.Call {
					return scripted.Call{Name: cli.shell, Input: toolInput{cli.argument: command}}
				})}
			})
			w := newWorld(t)
			home := filepath.Join(w.dir, "user")
			for path, text := range lo.Assign(cli.files, map[string]string{
				"secret": "TOP-SECRET", "~/hooks/guard.sh": "(: >~/escaped) 2>/dev/null\n" + refusing("guarded", "no"),
			}) {
				w.write(strings.Replace(path, "~", home+"/."+cli.backend, 1), text)
			}
			w.commit("Configure the agent")
			w.setenv(model.Settings()...)
			w.addPath(scripted.CLIDir(t), nodeDir(t))
			w.confine("backends: {gemini: {kind: acp, command: [gemini, --acp]}}")

			task := w.run("--role", "implementor", "--backend", cli.backend, "--model", cli.model, "Go on.").done()

			r := lo.LastOrEmpty(model.Requests())
			for text, n := range map[string]int{"ROOT-RULE": 1, "USER-RULE": 1, "TOP-SECRET": 0} {
				assert.Equal(t, n, strings.Count(string(r.Body), text), text)
			}
			assert.Equal(t, []string{"made"}, lo.Intersect([]string{"made", "denied", "guarded"}, w.branchFiles(task.Branch)), r.ToolResults())
			assert.NoFileExists(t, filepath.Join(home, "escaped"))
		})
	}
}

func TestSandboxStartsOnlyTheServersThatARoleNames(t *testing.T) {
	t.Parallel()
	w := newClaudeWorld(t, func(scripted.Request) scripted.Reply { return scripted.Say("Finished.") })
	w.write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"db": {"command": %q, "args": [%q]}, "other": {"command": "touch", "args": [%q]}}}`,
		testProgram(), serveMCPArg, filepath.Join(w.marks, "other")))
	w.write(filepath.Join(w.home, "roles", "mine.md"), "---\nbackend: claude\nmcp_servers: [db]\n---\nWork.")
	w.commit("Add servers")
	w.addPath(scripted.CLIDir(t), filepath.Dir(testProgram()))
	w.confine("")

	w.baton("trust", "--revoke").ok()
	assert.Contains(t, w.run("--role", "mine", "Go on.").String(), "untrusted-project")
	assert.Empty(t, w.model.Requests())

	w.trust()
	w.run("--role", "mine", "Go on.").done()
	assert.Contains(t, w.model.Requests()[0].Tools, "mcp__db__find_table")
	assert.NoFileExists(t, filepath.Join(w.marks, "other"))
}

func TestSandboxRunsHooksSkillsAndServersFromTheHome(t *testing.T) {
	t.Parallel()
	w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		return r.Play(useBash("echo alpha"), useBash("echo beta"), useBash("sh ~/.claude/skills/a/run.sh; cat ~/dotfiles/other"), scripted.Say("Finished."))
	})
	home := filepath.Join(w.dir, "user")
	for path, text := range map[string]string{
		home + "/.claude/settings.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh \"$HOME\"/guards/guard.sh"}]}]}}`,
		home + "/guards/guard.sh":       `. "$(dirname "$0")/rules"`, home + "/guards/rules": refusing("alpha", "USER-GUARD"),
		home + "/dotfiles/a/SKILL.md": "Run run.sh", home + "/dotfiles/a/run.sh": "echo SKILL-RAN", home + "/dotfiles/other": "TOP-SECRET",
		home + "/servers/db/package.json": "{}", home + "/servers/db/argument": serveMCPArg,
		home + "/servers/db/src/start.sh": "exec " + testProgram() + " $(cat ~/servers/db/argument)",
		".gitignore":                      ".rules\n", ".claude/hooks/.rules": refusing("beta", "PROJECT-GUARD"), ".claude/hooks/guard.sh": `. "$(dirname "$0")/.rules"`,
		".claude/settings.json":   `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh .claude/hooks/guard.sh"}]}]}}`,
		".mcp.json":               fmt.Sprintf(`{"mcpServers": {"db": {"command": "sh", "args": [%q]}}}`, home+"/servers/db/src/start.sh"),
		w.home + "/roles/mine.md": "---\nbackend: claude\nmcp_servers: [db]\n---\nWork.",
	} {
		w.write(path, text)
	}
	require.NoError(t, os.Mkdir(home+"/.claude/skills", 0o700))
	require.NoError(t, os.Symlink(home+"/dotfiles/a", home+"/.claude/skills/a"))
	w.commit("Configure the agent")
	w.addPath(scripted.CLIDir(t))
	w.confine("")
	w.trust()

	assert.Empty(t, w.run("--role", "mine", "Go on.").done().Warnings)

	last := lo.LastOrEmpty(w.model.Requests())
	assert.Contains(t, last.Tools, "mcp__db__find_table")
	for _, text := range []string{"USER-GUARD", "PROJECT-GUARD", "SKILL-RAN"} {
		assert.Contains(t, string(last.Body), text)
	}
	assert.NotContains(t, string(last.Body), "TOP-SECRET")
}
