package forge

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
)

func connect(t *testing.T, site forges.Site) *Client {
	t.Helper()
	return must(Open(Config{Kind: site.Kind, URL: site.URL, TokenEnv: forges.TokenEnv}, site.Env()))(t)
}

// must is used as must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func second[T any](_ T, err error) error { return err }

func fails(t *testing.T, err error, code api.Code, pattern string) {
	t.Helper()
	var coded *api.Error
	require.ErrorAs(t, err, &coded)
	require.Equal(t, code, coded.Code, coded.Message)
	require.Regexp(t, pattern, coded.Message)
}

// clone checks a repository out with Baton's login.
func clone(t *testing.T, f *Client, repo string) (dir string) {
	t.Helper()
	remote := must(url.Parse(must(f.Repo(t.Context(), repo))(t).CloneURL))(t)
	user, password, err := f.Login(t.Context(), repo)
	require.NoError(t, err)
	remote.User, dir = url.UserPassword(user, password), t.TempDir()
	forges.Git(t, dir, "clone", remote.String(), ".")
	return dir
}

// push makes a branch with one commit, which adds work.txt.
func push(t *testing.T, f *Client, b Branch) (commit string) {
	t.Helper()
	dir := clone(t, f, b.Repo)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "work.txt"), []byte(b.Name+"\nwas here\n"), 0o600))
	forges.Git(t, dir, "add", ".")
	forges.Git(t, dir, "commit", "-m", "Add work")
	forges.Git(t, dir, "push", "origin", "HEAD:refs/heads/"+b.Name)
	return forges.Git(t, dir, "rev-parse", "HEAD")
}
