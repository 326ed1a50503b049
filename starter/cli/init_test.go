package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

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
	require.Equal(t, []string{f.dir + "/.baton/config.yaml", f.dir + "/.baton/roles/lead.md"}, f.baton("init").Created)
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
		require.Empty(t, report.Created)
		require.Equal(t, []string{filepath.Join(f.dir, names[0]), filepath.Join(f.dir, names[1])}, report.Kept)
		for name, want := range files {
			got, err := os.ReadFile(filepath.Join(f.dir, name))
			require.NoError(t, err)
			require.Equal(t, want, string(got))
		}
	}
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
