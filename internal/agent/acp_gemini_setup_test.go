//go:build agents

package agent

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
	"github.com/baton/baton/roles"
)

// geminiUser returns the user's settings with further keys.
func geminiUser(keys string) string {
	return strings.Replace(geminiSubject().homeFiles[".gemini/settings.json"], "{", "{ // mine\n"+keys+",", 1)
}

func geminiRead(path string) scripted.Call {
	return scripted.Call{Name: "read_file", Input: map[string]string{"file_path": path}}
}

func TestGeminiIsToldWhatThePlainCLIIs(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"GEMINI.md": "MARKROOT @./docs/style.md", "docs/style.md": "MARKSTYLE", "AGENTS.md": "MARKAGENTS", "src/GEMINI.md": "MARKNESTED",
		".gemini/skills/a/SKILL.md": skill("SKILL", ""), "~/.gemini/skills/b/SKILL.md": skill("OWN", ""),
		"~/.gemini/GEMINI.md": "MARKUSER @./near.md", "~/.gemini/near.md": "MARKNEAR",
	}
	d := geminiSubject().newDesk(t, lo.Assign(files, map[string]string{
		"src/a.go": "package a", ".gemini/settings.json": `{"context": {"fileName": ["AGENTS.md"]}}`,
		"~/.gemini/.env": "GEMINI_API_KEY=dummy-3e\n",
	}))
	work := calls(geminiRead("src/a.go"), scripted.Call{Name: "activate_skill", Input: map[string]string{"name": "skill"}})
	want := markList("ROOT STYLE AGENTS NESTED SKILL BODY OWN USER NEAR")
	require.Equal(t, want, marks(d.byHand(work, done)), "the control")

	d.freeze()
	d.spoil(lo.MapValues(files, func(_, _ string) string { return skill("LATER", "") }))
	r := d.byBaton(work, done)
	require.Equal(t, want, marks(r.model))
	require.Equal(t, "dummy-3e", last(r.model).Header.Get("X-Goog-Api-Key"))
}

func TestGeminiKeepsRulesAndRunsHooksAsTrustSays(t *testing.T) {
	t.Parallel()
	const rule = "[[rule]]\ntoolName = '%'\n"
	files := map[string]string{
		"~/.gemini/settings.json": geminiUser(hookOn("BeforeTool", "~/.gemini/hooks/guard.sh", "BeforeAgent", "touch user-hook")),
		".gemini/settings.json": `{"tools": {"exclude": ["write_file"]}, ` +
			hookOn("BeforeTool", "$GEMINI_PROJECT_DIR/.gemini/hooks/guard.sh", "BeforeAgent", "touch project-hook") + `}`,
		"~/.gemini/hooks/guard.sh": guard("alpha", "USER"), ".gemini/hooks/guard.sh": guard("beta", "PROJECT"),
		"~/.gemini/policies/a.toml": strings.Replace(rule, "%", "read_file", 1) + "argsPattern = 'secrets/'\ndecision = 'deny'\npriority = 10\n" +
			strings.Replace(rule, "%", "read_file", 1) + "argsPattern = 'secrets/open'\ndecision = 'allow'\npriority = 20\n",
	}
	work := map[string]string{"secrets/a": "MARKSECRET", "secrets/open": "MARKOPEN", ".gemini/.env": "SHOP=shop"}
	attempts := calls(geminiRead("secrets/a"), geminiRead("secrets/open"),
		scripted.Call{Name: "write_file", Input: map[string]string{"file_path": "excluded", "content": "x"}},
		geminiShell("touch alpha"), geminiShell("touch beta"), geminiShell("touch free"), geminiShell("touch free$SHOP"))
	made := func(dir string) string {
		return strings.Join(lo.Filter([]string{"alpha", "beta", "excluded", "free", "freeshop", "user-hook", "project-hook", "later"}, func(name string, _ int) bool {
			return existing(filepath.Join(dir, name)) != nil
		}), " ")
	}
	const all = "free freeshop user-hook project-hook"
	t.Run("the control", func(t *testing.T) {
		t.Parallel()
		d := geminiSubject().newDesk(t, lo.Assign(files, work))
		require.NotContains(t, marks(d.byHand(attempts, done)), "MARKSECRET")
		require.Equal(t, all, made(d.checkout))
	})
	for trusted, want := range map[bool]string{true: all, false: "beta free user-hook"} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			d := geminiSubject().newDesk(t, lo.Assign(files, work))
			if d.trusted = trusted; !trusted {
				d.role.Tools = []string{"Read", "Bash(touch:*)"}
			}
			d.freeze()
			d.spoil(lo.MapValues(files, func(_, name string) string {
				return lo.Ternary(strings.HasSuffix(name, ".json"), geminiUser(hookOn("BeforeAgent", "touch later")), "")
			}))
			r := d.byBaton(calls(append(attempts.Calls[:len(attempts.Calls):len(attempts.Calls)], geminiShell("mkdir widened"))...), done)
			require.Equal(t, markList("OPEN"), marks(r.model))
			require.Equal(t, want, made(d.worktree))
			require.Equal(t, trusted, r.has("widened"))
			asks := regexp.MustCompile("hooks in .gemini/settings.json.*`baton trust`").MatchString(strings.Join(r.Setup.Warnings(), ""))
			require.Equal(t, !trusted, asks, r.Setup.Warnings())
			require.Contains(t, r.seen.text(api.EventNote), "MARKUSER")
		})
	}
}

func TestGeminiDoesNotStartWithoutItsFrozenSetup(t *testing.T) {
	t.Parallel()
	s := geminiSubject()
	s.custom["gemini"].Command[2] = "NODE_OPTIONS= " + s.custom["gemini"].Command[2]
	r := s.try(t, roles.Role{}, done)
	require.ErrorContains(t, r.backend.Run(t.Context(), r.Turn).Err, "NODE_OPTIONS must reach gemini")
}
