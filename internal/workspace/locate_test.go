package workspace

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestLocate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, base, commit, branch, subdir, warning string }{
		"clean":                {},
		"edited":               {setup: "echo x >a", warning: "commit what it should see"},
		"untracked":            {setup: "git config status.showUntrackedFiles no; touch new", warning: "untracked"},
		"detached":             {setup: "git checkout -q --detach"},
		"annotated tag":        {setup: "git tag -am v1 v1; echo x >a; ci", base: "v1", commit: "HEAD~"},
		"search":               {setup: "echo x >a; ci", base: ":/base", commit: "HEAD~"},
		"name taken":           {setup: "git branch baton/x", branch: "baton/x-u"},
		"child's name taken":   {setup: "git branch baton/x.1-reviewer", branch: "baton/x-u"},
		"longer name":          {setup: "git branch baton/xy"},
		"branch named baton":   {setup: "git branch baton", branch: "baton-x"},
		"subdirectory":         {setup: "mkdir -p 'p/[q] é'; cd p/*; touch f; ci", subdir: "p/[q] é"},
		"new subdirectory":     {setup: "mkdir p; cd p", subdir: "p", warning: `"p" is not in commit`},
		"ignored subdirectory": {setup: "echo p/ >.gitignore; ci; mkdir p; cd p", subdir: "p", warning: "git ignores it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.setup)
			want := api.Workspace{Repo: f.sh("git rev-parse --absolute-git-dir"), Subdir: c.subdir, Branch: "baton/x", Commit: f.sh("git rev-parse HEAD")}
			if c.commit != "" {
				want.Commit = f.sh("git rev-parse " + c.commit)
			}
			if c.branch != "" {
				want.Branch = c.branch
			}
			refs := f.sh("git for-each-ref")
			ws, warnings, err := Locate(t.Context(), f.user, c.base, "x", "u")
			require.NoError(t, err)
			require.Equal(t, want, ws)
			require.Equal(t, refs, f.sh("git for-each-ref"))
			if c.warning == "" {
				require.Empty(t, warnings)
			} else {
				require.Len(t, warnings, 1)
				require.Contains(t, warnings[0], c.warning)
			}
			require.DirExists(t, f.open("k").Dir())
		})
	}
}

func TestLocateRefusesUnknownBase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for _, base := range []string{"nope", "--all", "--git-dir", "-h", "^main", "main..main", "main:a", "main@{99}", "a\x00b", "1234567890123456789012345678901234567890"} {
		_, _, err := Locate(t.Context(), f.user, base, "x", "u")
		requireCode(t, err, api.CodeBadArgument, "is not a commit")
	}
}

func TestLocateOutsideGit(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	ws, warnings, err := Locate(t.Context(), dir, "", "x", "u")
	require.NoError(t, err)
	require.Zero(t, ws)
	require.Empty(t, warnings)
	_, _, err = Locate(t.Context(), dir, "main", "x", "u")
	requireCode(t, err, api.CodeBadArgument, "not in a git repository")
}

func TestBrokenRepositoryIsNotOutsideGit(t *testing.T) {
	t.Parallel()
	for script, stderr := range map[string]string{
		"git init -q; echo '[' >>.git/config": "bad config",
		"echo 'gitdir: /nowhere' >.git":       "repository: /",
		"git init -q --bare":                  "work tree",
	} {
		dir := tempDir(t)
		sh(t, dir, script)
		_, _, err := Locate(t.Context(), dir, "", "x", "u")
		requireCode(t, err, api.CodeWorkspaceError, stderr)
	}
}

func TestGitMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, _, err := Locate(t.Context(), t.TempDir(), "", "x", "u")
	requireCode(t, err, api.CodeWorkspaceError, "install git")
}

func TestRepositoryWithNoCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "git init -q ../empty; cd ../empty")
	_, warnings, err := Locate(t.Context(), f.user, "", "x", "u")
	require.NoError(t, err)
	require.Contains(t, warnings[0], "no commit yet")
	require.Equal(t, "f:1", f.files(f.task("k", "echo 1 >f").Commit))
	require.Equal(t, "refs/heads/baton/x.k", f.sh("git for-each-ref --format='%(refname)'"))
	require.NoFileExists(t, filepath.Join(f.root.Repo, "index"))
}
