package cli

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// completions returns the words that a shell is offered for the last of args.
func (f *initFixture) completions(args ...string) []string {
	var stdout strings.Builder
	require.Zero(f, Main(f.Context(), append([]string{"__completeNoDesc", "-C", f.dir}, args...), Options{Stdout: &stdout, Stderr: &f.stderr}))
	words := strings.Fields(stdout.String())
	return words[:len(words)-1] // The last is cobra's directive.
}

func TestCompletionKnowsRoles(t *testing.T) {
	f := newInitFixture(t, map[string]string{
		".baton/roles/a.yaml": "{name: releaser, description: \"Two\\nlines\"}",
		".baton/roles/b.yaml": "name: re$(date)",
	})
	want := []string{"releaser", "researcher", "reviewer"}
	require.Equal(t, want, f.completions("run", "--role", "re"))
	require.Equal(t, want, f.completions("issue", "add", "--role", "re"))
	require.Equal(t, want, f.completions("roles", "show", "re"))
	require.Empty(t, f.completions("roles", "show", "lead", ""))
}

func TestCompletionNeitherStartsAnEngineNorWaitsForOne(t *testing.T) {
	f := newInitFixture(t, nil)
	t.Setenv("TEMPORAL_ADDRESS", "")
	require.Empty(t, f.completions("show", ""))
	require.NoDirExists(t, f.home.Logs())

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	t.Setenv("TEMPORAL_ADDRESS", silent.Addr().String())
	require.Empty(t, f.completions("show", ""))
}
