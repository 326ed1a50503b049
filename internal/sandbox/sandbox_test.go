//go:build sandbox

package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
)

func open(t *testing.T, c Config) *Sandbox {
	t.Helper()
	c.Environ, c.Dir = append([]string{"PATH=" + systemPath(t), "HOME=" + t.TempDir()}, c.Environ...), t.TempDir()
	s, err := Open(c)
	require.NoError(t, err)
	return s
}

func start(ctx context.Context, t *testing.T, s *Sandbox, c Paths, script string, env ...string) (*process.Process, *strings.Builder) {
	t.Helper()
	var out strings.Builder
	spec, err := s.Confine(process.Spec{
		Argv: []string{"sh", "-c", "exec 2>&1\n" + script}, Dir: c.Workspace, Env: append(env, s.Environ...), Stdout: &out, Mark: c.Workspace,
	}, c)
	require.NoError(t, err)
	p, err := process.Start(ctx, spec)
	require.NoError(t, err)
	return p, &out
}

func TestSandboxPaths(t *testing.T) {
	t.Parallel()
	work, other := t.TempDir(), t.TempDir()
	require.NoError(t, os.MkdirAll(work+"/a/b/secret", 0o700))
	require.NoError(t, os.WriteFile(work+"/a/b/secret/key", nil, 0o600))
	require.NoError(t, os.WriteFile(other+"/file", nil, 0o600))
	require.NoError(t, os.Symlink(other, work+"/link"))
	s := open(t, Config{Hidden: []string{work + "/a/b/secret"}, Writable: []string{other + "/new/cache"}})

	p, out := start(t.Context(), t, s, Paths{Workspace: work, Readable: []string{work + "/link"}}, `
		ls a/b/secret
		mv a moved 2>/dev/null && echo made way for another secret
		test -e link/file && echo a link of its own showed a directory
		touch link/new/cache/x
		echo "$LD_BIND_NOW"; tr '\0' '\n' </proc/1/environ | grep LD_
		exit 7`, "LD_BIND_NOW=passed")
	code, err := p.Wait()
	require.NoError(t, err)
	require.Equal(t, "passed\n", out.String())
	require.Equal(t, 7, code)
	require.FileExists(t, other+"/new/cache/x")

	_, err = s.Command(Paths{Workspace: work, Writable: []string{work + "/link"}})
	require.Equal(t, api.CodeNoSandbox, api.AsError(err).Code)
}

func TestSandboxShowsAPathAtAnother(t *testing.T) {
	t.Parallel()
	work, from := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(from+"/file", []byte("shown\n"), 0o600))
	require.NoError(t, os.WriteFile(work+"/covered", []byte("covered\n"), 0o600))

	p, out := start(t.Context(), t, open(t, Config{}), Paths{Workspace: work, Binds: []Bind{
		{From: from, At: Own + "/read"}, {From: from, At: Own + "/write", Writable: true},
		{From: from + "/file", At: work + "/covered"}, {From: from + "/missing", At: Own + "/missing"},
	}}, `cat covered; cd `+Own+`; ls; cat read/file; touch read/refused 2>/dev/null; touch write/made`)
	_, err := p.Wait()
	require.NoError(t, err)

	require.Equal(t, "shown\nread\nwrite\nshown\n", out.String())
	require.FileExists(t, from+"/made")
	require.NoFileExists(t, from+"/refused")
}

func TestSandboxFreezeAndSweep(t *testing.T) {
	t.Parallel()
	work := t.TempDir()
	p, _ := start(t.Context(), t, open(t, Config{}), Paths{Workspace: work}, `while :; do echo >>beats; sleep 0.01; done`)
	beats := func() int {
		data, _ := os.ReadFile(filepath.Join(work, "beats"))
		return len(data)
	}
	goesOn := func(from int) {
		require.Eventually(t, func() bool { return beats() > from+1 }, time.Minute, 10*time.Millisecond)
	}
	goesOn(0)
	thaw := p.Freeze()
	frozen := beats()
	require.Never(t, func() bool { return beats() > frozen+1 }, 500*time.Millisecond, 50*time.Millisecond)
	thaw()
	goesOn(frozen)

	require.NoError(t, process.Sweep(t.Context(), work))
	code, _ := p.Wait()
	require.Equal(t, 137, code)
}
