package renewal

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newLogin(t *testing.T) Login {
	t.Helper()
	l := Login{filepath.Join(t.TempDir(), "cli", "auth.json")}
	require.NoError(t, os.Mkdir(filepath.Dir(l.Path), 0o700))
	save(t, l.Path, "first")
	return l
}

func lend(t *testing.T, l Login, id string) string {
	t.Helper()
	path, end, err := l.Lend(id)
	require.NoError(t, err)
	t.Cleanup(end)
	return path
}

// save replaces a file as the CLIs do.
func save(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path+".tmp", []byte(text), 0o600))
	require.NoError(t, os.Rename(path+".tmp", path))
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 30*time.Second, 5*time.Millisecond)
}

func TestANewLoginOnEitherSideReachesAll(t *testing.T) {
	t.Parallel()
	l := newLogin(t)
	a, b := lend(t, l, "a"), lend(t, l, "b")
	require.Equal(t, "first", read(a))

	for _, step := range []struct{ at, text string }{{a, "an agent's"}, {l.Path, "the user's"}, {b, "another's"}} {
		save(t, step.at, step.text)
		eventually(t, func() bool { return read(a) == step.text && read(b) == step.text && read(l.Path) == step.text })
	}
	require.NoError(t, os.Remove(l.Path))
	eventually(t, func() bool { return read(a)+read(b) == "" })
}

func TestAnAgentWaitsForTheUsersRenewal(t *testing.T) {
	t.Parallel()
	try := func(path string) bool {
		first := filepath.Join(filepath.Dir(path), ".oauth_refresh.lock")
		return os.Mkdir(first, 0o700) == nil && (os.Mkdir(filepath.Dir(path)+".lock", 0o700) == nil || os.Remove(first) != nil)
	}
	l := newLogin(t)
	path := lend(t, l, "a")
	release, ok := (&loan{Login: l}).take()
	require.True(t, ok)
	require.Never(t, func() bool { return try(path) }, 200*time.Millisecond, 10*time.Millisecond)

	save(t, l.Path, "renewed")
	release()
	eventually(t, func() bool { return try(path) })
	require.Equal(t, "renewed", read(path))
	require.False(t, try(l.Path), "now the user waits for the agent")
}

func TestOnlyALoginComesBack(t *testing.T) {
	t.Parallel()
	l := newLogin(t)
	path, end, err := l.Lend("a")
	require.NoError(t, err)
	save(t, filepath.Join(filepath.Dir(path), "settings.json"), "hooks")
	save(t, path, "")
	require.NoError(t, os.Symlink("settings.json", path+".tmp"))
	require.NoError(t, os.Rename(path+".tmp", path))
	end()

	require.Equal(t, "first", read(l.Path))
	left, err := os.ReadDir(filepath.Dir(l.Path))
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestARenewalOutlivesAKilledWorker(t *testing.T) {
	t.Parallel()
	l := newLogin(t)
	dir := l.place("killed")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, inner), 0o700))
	require.NoError(t, os.Link(l.Path, filepath.Join(dir, lent)))
	save(t, filepath.Join(dir, alive), "")
	save(t, filepath.Join(dir, inner, "auth.json"), "renewed")

	require.Equal(t, "renewed", read(lend(t, l, "next")))
	require.Equal(t, "renewed", read(l.Path))
	require.NoDirExists(t, dir)
}
