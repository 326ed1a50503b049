package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
)

// initFixture is a project with a home of its own. BATON_HOME belongs to the
// process, so its tests cannot be parallel.
type initFixture struct {
	*testing.T
	dir    string
	home   config.Home
	stderr bytes.Buffer
}

func newInitFixture(t *testing.T, files map[string]string) *initFixture {
	t.Setenv("BATON_HOME", t.TempDir())
	home, err := config.FindHome()
	require.NoError(t, err)
	dir, err := config.FindProject(t.TempDir())
	require.NoError(t, err)
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return &initFixture{T: t, dir: dir, home: home}
}

func (f *initFixture) baton(args ...string) (report initReport) {
	var stdout bytes.Buffer
	code := Main(f.Context(), append(args, "--json", "-C", f.dir), Options{Stdout: &stdout, Stderr: &f.stderr})
	require.Zero(f, code, stdout.String())
	require.NoError(f, json.Unmarshal(stdout.Bytes(), &report))
	return report
}

func TestInitWritesALeadThatLoads(t *testing.T) {
	f := newInitFixture(t, map[string]string{
		".claude/agents/odd.md":      "---\nname: 'qa: \"é\", #1'\n---\nTest.",
		".claude/agents/db.md":       "---\nname: db.admin\n---\nMigrate.",
		".claude/agents/twin.md":     "---\nname: db_admin\n---\nMigrate.",
		".claude/agents/reviewer.md": "---\nname: Reviewer\n---\nReview.",
		".claude/agents/broken.md":   "---\nbudget: lots\n---\nSpend.",
	})
	require.Equal(t, []string{f.dir + "/.baton/config.yaml", f.dir + "/.baton/roles/lead.md"}, f.baton("init").Created[:2])
	require.Contains(t, f.stderr.String(), "broken.md does not load")
	require.Contains(t, f.stderr.String(), "db_admin is not added")

	project, err := config.OpenProject(f.home, f.dir, nil)
	require.NoError(t, err)
	got, err := project.Roles.Snapshot("lead", project.Settings.Settings)
	require.NoError(t, err)
	require.Empty(t, got.Warnings)

	builtIn, err := roles.Load(t.TempDir(), "").Snapshot("lead", roles.DefaultSettings())
	require.NoError(t, err)
	want := *builtIn.Roles[0]
	want.File, want.BuiltIn = f.dir+"/.baton/roles/lead.md", false
	want.Team = []string{"implementor", "Reviewer", "researcher", "db.admin", `qa: "é", #1`}
	require.Equal(t, want, *got.Roles[0])
}

func TestInitWarnsOutsideGit(t *testing.T) {
	f := newInitFixture(t, nil)
	f.baton("init")
	require.Contains(t, f.stderr.String(), "agents change its files directly")
}

func TestInitShowsTheRealDefaults(t *testing.T) {
	uncommented := regexp.MustCompile(`# (\w+: )`).ReplaceAllString(settingsTemplate, "$1")
	require.NotEqual(t, settingsTemplate, uncommented)
	f := newInitFixture(t, map[string]string{".baton/config.yaml": uncommented})
	project, err := config.ReadProject(f.home, f.dir, nil)
	require.NoError(t, err)
	require.Equal(t, roles.DefaultSettings(), project.Settings.Settings)
}

func TestInitNeitherOverwritesNorHides(t *testing.T) {
	for _, names := range [][2]string{
		{".baton/config.yaml", ".baton/roles/lead.md"},
		{".baton/config.yml", ".claude/agents/boss.md"},
	} {
		files := map[string]string{names[0]: "# mine", names[1]: "---\nname: Lead\n---\nMine."}
		f := newInitFixture(t, files)
		report := f.baton("init")
		require.Len(t, report.Created, len(schemas))
		require.Equal(t, []string{filepath.Join(f.dir, names[0]), filepath.Join(f.dir, names[1])}, report.Kept)
		for name, want := range files {
			got, err := os.ReadFile(filepath.Join(f.dir, name))
			require.NoError(t, err)
			require.Equal(t, want, string(got))
		}
	}
}

func TestInitTellsHowAProjectIsTested(t *testing.T) {
	const node = "\ufeff" + `{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "3"}}`
	const pip = "python3 -m venv .venv && .venv/bin/pip install "
	const extras = "\ufeff[project]\r\n[project.optional-dependencies]\r\ntest = [\r\n  'pytest',\r\n]\r\n[tool.x]\r\ndev = 1\r\n"
	for _, c := range []struct {
		files         map[string]string
		verify, setup string
	}{
		{map[string]string{"README.md": ""}, "", ""},
		{map[string]string{"go.mod": ""}, "go vet ./... && go test ./...", ""},
		{map[string]string{"go.mod": "", "Makefile": "test := 1\r\nlint test: build\r\n"}, "make test", ""},
		{map[string]string{"Makefile": "test := 1\n.PHONY: test\nunit-test:\n"}, "", ""},
		{map[string]string{"Cargo.toml": "", "package.json": node, "package-lock.json": ""}, "cargo test && npm test", "npm ci"},
		{map[string]string{"package.json": node, "pnpm-lock.yaml": ""}, "pnpm test", "pnpm install --frozen-lockfile"},
		{map[string]string{"package.json": `{"scripts": {"test": "node --test"}}`}, "npm test", ""},
		{map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", ""},
		{map[string]string{"package.json": "{"}, "", ""},
		{map[string]string{"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run pytest", "uv sync --frozen"},
		{map[string]string{"pytest.ini": ""}, "python3 -m pytest", pip + "pytest"},
		{map[string]string{"pyproject.toml": "[project]"}, "", pip + "-e ."},
		{map[string]string{"pyproject.toml": "[tool.ruff]"}, "", ""},
		{map[string]string{"pyproject.toml": extras}, "python3 -m pytest", pip + "-e '.[test]' pytest"},
		{map[string]string{"pyproject.toml": extras, "uv.lock": ""}, "uv run pytest", "uv sync --frozen --extra test"},
		{map[string]string{"pyproject.toml": "[tool.poetry]\npytest"}, "poetry run pytest", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"},
		{map[string]string{"requirements.txt": "", "requirements-dev.txt": "pytest"}, "python3 -m pytest", pip + "-r requirements.txt -r requirements-dev.txt pytest"},
	} {
		f := newInitFixture(t, c.files)
		f.install("go", "make", "cargo", "npm", "pnpm", "uv", "poetry", "python3")
		report := f.baton("init")
		require.Equal(t, []string{c.verify, c.setup}, []string{report.Verify, report.Setup}, c.files)
		require.Empty(t, f.baton("init").Created)

		got := f.lead()
		require.Equal(t, c.verify, lo.LastOrEmpty(got.Settings.Verify))
		require.Empty(t, got.Roles[0].Verify)
		require.Equal(t, c.setup, lo.LastOrEmpty(got.Settings.Workspace.Setup))
		require.Equal(t, c.setup != "", lo.Some(got.Settings.Workspace.Cache, []string{"node_modules", ".venv"}), c.files)
		implementor, _ := got.Role(implementorRole)
		require.Contains(t, implementor.SystemPrompt, c.verify)
	}
}

func TestInitWritesNoVerifyThatCannotPass(t *testing.T) {
	f := newInitFixture(t, map[string]string{"Cargo.toml": ""})
	f.install()
	require.Empty(t, f.baton("init").Verify)
	require.Contains(t, f.stderr.String(), "cargo is not on the PATH")
	require.Empty(t, f.lead().Settings.Verify)

	f = newInitFixture(t, map[string]string{"package.json": `{"scripts": {"test": "jest"}}`, "package-lock.json": "", ".baton/config.yaml": ""})
	f.install("npm")
	require.Empty(t, f.baton("init").Verify)
	require.Contains(t, f.stderr.String(), `{setup: "npm ci", cache: ["node_modules"]}`)
}

func TestInitAddsTheCheckToSettingsThatLackOne(t *testing.T) {
	const check = "go vet ./... && go test ./..."
	for settings, want := range map[string]string{
		"daily_budget: 7":               check,
		"\ufeffdaily_budget: 7\r\n":     check,
		"daily_budget: 7\nverify: mine": "mine",
		"daily_budget: 7\nverify: []":   "",
		`{"daily_budget": 7}`:           "",
		"daily_budget: 7\n---\n":        "",
	} {
		f := newInitFixture(t, map[string]string{"go.mod": "", ".baton/config.yaml": settings})
		f.install("go")
		require.Equal(t, want == check, f.baton("init").Verify == check, settings)
		require.Empty(t, f.baton("init").Verify, "it is added once")
		require.Equal(t, want, lo.LastOrEmpty(f.lead().Settings.Verify), settings)
		require.Equal(t, want == "" && !strings.Contains(settings, "verify"), strings.Contains(f.stderr.String(), "the project has no check"), settings)

		after, err := os.ReadFile(filepath.Join(f.dir, ".baton/config.yaml"))
		require.NoError(t, err)
		added, kept := strings.CutPrefix(string(after), settings)
		require.True(t, kept)
		require.Equal(t, want == check, added != "", settings)
	}
}

// install leaves only these programs on the PATH. They cannot be run.
func (f *initFixture) install(programs ...string) {
	dir := f.TempDir()
	for _, name := range programs {
		require.NoError(f, os.WriteFile(filepath.Join(dir, name), nil, 0o700))
	}
	f.Setenv("PATH", dir)
}

func (f *initFixture) lead() *roles.Snapshot {
	project, err := config.OpenProject(f.home, f.dir, nil)
	require.NoError(f, err)
	lead, err := project.Roles.Snapshot("lead", project.Settings.Settings)
	require.NoError(f, err)
	require.Empty(f, lead.Warnings)
	return lead
}

func TestTrustCanBeRevoked(t *testing.T) {
	f := newInitFixture(t, map[string]string{".baton/config.yaml": ""})
	require.Equal(t, trustReport{Project: f.dir, Trusted: true}, f.baton("trust").trustReport)
	_, err := config.OpenProject(f.home, f.dir, nil)
	require.NoError(t, err)

	require.False(t, f.baton("trust", "--revoke").Trusted)
	_, err = config.OpenProject(f.home, f.dir, nil)
	require.Error(t, err)
	require.Equal(t, api.CodeUntrustedProject, api.AsError(err).Code)
}
