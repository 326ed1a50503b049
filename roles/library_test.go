package roles

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/api"
)

// fixture writes files into a new project, whose home/ holds the user's roles.
func fixture(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func libraryOf(dir string) *Library { return Load(dir, filepath.Join(dir, "home")) }

func snapshotOf(t *testing.T, dir, root string) *Snapshot {
	t.Helper()
	s, err := libraryOf(dir).Snapshot(root, DefaultSettings())
	require.NoError(t, err)
	return s
}

func refused(t *testing.T, dir, root string, code api.Code, message string) {
	t.Helper()
	_, err := libraryOf(dir).Snapshot(root, DefaultSettings())
	require.ErrorContains(t, err, message)
	assert.Equal(t, code, api.AsError(err).Code)
}

func TestFirstOfANameWins(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		".baton/roles/deep/er/x.yaml": "name: A\nmodel: baton",
		".baton/roles/z.yaml":         "name: a\nmodel: later",
		".baton/roles/.#a.md":         "",
		".claude/agents/a.md":         "---\nmodel: claude\n---",
		".claude/agents/B.md":         "---\nmodel: claude\n---",
		"home/b.json":                 `{"model": "home"}`,
		"home/reviewer.json":          `{"model": "home"}`,
		"shared/cafe\u0301.yaml":      "model: linked",
	})
	require.NoError(t, os.Symlink("../shared", filepath.Join(dir, "home/link")))
	require.NoError(t, os.Symlink(".", filepath.Join(dir, "home/loop")))
	for name, model := range map[string]string{"a": "baton", "b": "claude", "REVIEWER": "home", "CAFÉ": "linked", "lead": ""} {
		assert.Equal(t, model, snapshotOf(t, dir, name).Roles[0].Model, name)
	}
	reports := libraryOf(dir).Check()
	require.Len(t, reports, 7)
	assert.Contains(t, reports[1].Warnings[0], "is also called a and comes first")
	refused(t, dir, "reviwer", api.CodeUnknownRole, "did you mean reviewer?")
}

func TestBrokenFileShadowsAndStopsNoOther(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		".baton/roles/mine.yaml":     "name: implementor\ntools: [Read",
		".baton/roles/reviewer.json": `{"budget": -1}`,
		".baton/roles/big.md":        strings.Repeat("x", api.MaxFileBytes+1),
		".baton/roles/full.md":       strings.Repeat("x", api.MaxFileBytes),
		".baton/roles/latin.md":      "a\ncaf\xe9",
	})
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, ".baton/roles/pipe.md"), 0o600))
	refused(t, dir, "implementor", api.CodeBadFile, "mine.yaml:2")
	refused(t, dir, "mine", api.CodeBadFile, "mine.yaml:2")
	refused(t, dir, "reviewer", api.CodeBadFile, "reviewer.json:1:12: budget")
	refused(t, dir, "lead", api.CodeBadFile, "team: the file of reviewer is broken")
	refused(t, dir, "big", api.CodeTooLarge, "larger than 1 MiB")
	refused(t, dir, "pipe", api.CodeBadFile, "not a regular file")
	refused(t, dir, "latin", api.CodeBadFile, "latin.md:2: this line is not UTF-8")
	assert.Len(t, snapshotOf(t, dir, "full").Roles[0].SystemPrompt, api.MaxFileBytes)
}

func TestUnsearchableDirectoryHidesLowerRoles(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{".baton/config.yaml": ""})
	require.NoError(t, os.Symlink("gone", filepath.Join(dir, ".baton/roles")))
	refused(t, dir, "implementor", api.CodeBadFile, "roles: cannot be read")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for name, clean := range map[string]string{
		"r.md":   "---\ndescription: Café: ouvert\ntools: Read\n---\nOne\nTwo\n",
		"r.yaml": "description: 'Café: ouvert'\ntools: Read\nsystem_prompt: |\n  One\n  Two\n",
		"r.json": "{\"description\": \"Café: ouvert\",\n\"tools\": \"Read\", \"system_prompt\": \"One\\nTwo\"}\n",
	} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		for _, text := range []string{
			clean, utf16, "\ufeff\n \n" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.Replace(clean, "tools", "Tools", 1),
		} {
			dir := fixture(t, map[string]string{"home/" + name: text})
			assert.Equal(t, &Role{
				Name: "r", File: filepath.Join(dir, "home", name), Description: "Café: ouvert", Tools: []string{"Read"}, SystemPrompt: "One\nTwo",
			}, snapshotOf(t, dir, "r").Roles[0], "%q", text)
		}
	}
}

func TestTeams(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		"home/boss.yaml": "team: [BOSS, a.B]", "home/A.b.yaml": "team: [boss]", "home/a-b.yaml": "{}",
		"home/clash.yaml": "team: [a.b, a-b]", "home/lonely.yaml": "\nteam: [ghost]", "home/above.yaml": "team: [lonely]",
	})
	s := snapshotOf(t, dir, "boss")
	require.Len(t, s.Roles, 2)
	assert.Equal(t, []string{"boss", "A.b"}, s.Root().Team)
	member, _ := s.Member(s.Roles[0], "a_b")
	assert.Same(t, s.Roles[1], member)
	_, ok := s.Member(member, "a_b")
	assert.False(t, ok)

	refused(t, dir, "clash", api.CodeBadFile, "A.b and a-b would both get the tool assign_a_b")
	refused(t, dir, "above", api.CodeBadFile, `lonely.yaml:2:7: team: there is no role "ghost"`)
	broken := lo.FilterMap(libraryOf(dir).Check(), func(r Report, _ int) (string, bool) { return r.Name, !r.OK })
	assert.Equal(t, []string{"clash", "lonely"}, broken)
}

func TestCheckPaths(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{"new/a.yaml": "team: [b, reviewer]", "b.yaml": "tools: []"})
	reports := libraryOf(dir).Check(filepath.Join(dir, "new"), filepath.Join(dir, "b.yaml"), filepath.Join(dir, "gone.md"))
	data, err := json.Marshal(reports)
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"file": "/new/a.yaml", "name": "a", "description": "", "model": "", "tools": null, "ok": true, "warnings": [], "errors": []},
		{"file": "/b.yaml", "name": "b", "description": "", "model": "", "tools": [], "ok": true, "warnings": [], "errors": []},
		{"file": "/gone.md", "name": "gone", "description": "", "model": "", "tools": null, "ok": false, "warnings": [],
		 "errors": ["/gone.md: cannot be read: no such file or directory; check the path and its permissions"]}]`,
		strings.ReplaceAll(string(data), dir, ""))
	assert.Equal(t, []Report{}, libraryOf(dir).Check())
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		".baton/roles/a.yaml": "command: [x]", ".baton/roles/b.yaml": "env: {PATH: x}", ".baton/roles/c.yaml": "verify: x",
		".claude/agents/d.md": "---\nmcpServers: {s: {command: x}}\n---", ".claude/agents/e.md": "Harmless", "home/f.yaml": "command: [x]",
	})
	names := lo.Map(libraryOf(dir).Programs(), func(path string, _ int) string { return filepath.Base(path) })
	assert.Equal(t, []string{"a.yaml", "b.yaml", "c.yaml", "d.md"}, names)
}

func TestEveryRoleKeyIsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/roles.md")
	require.NoError(t, err)
	for _, name := range roleKeys.Names() {
		assert.True(t, strings.Contains(string(page), "`"+name+"`"), "%s is not documented", name)
	}
}
