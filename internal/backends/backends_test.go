package backends

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

func TestTheFirstAgentOnThePathIsTheDefault(t *testing.T) {
	t.Parallel()
	m := Set{Path: t.TempDir(), Custom: map[string]agent.Custom{"mine": {Kind: "acp", Command: []string{"mine"}}}}
	require.Equal(t, "claude", m.AsRoot(api.Grant{}).Backend, "so that the error names something to install")
	for _, name := range []string{"mine", "codex", "claude"} {
		require.NoError(t, os.WriteFile(filepath.Join(m.Path, name), nil, 0o700))
		require.Equal(t, name, m.AsRoot(api.Grant{}).Backend)
		program := m.AsRoot(api.Grant{Backend: api.BackendCommand})
		require.Equal(t, name, policy.Inherit(program, api.Grant{}).Backend)
	}
}

func TestRolesAreJudgedByTheirBackend(t *testing.T) {
	t.Parallel()
	m := Set{Custom: map[string]agent.Custom{"work": {Kind: "codex", Command: []string{"codex"}}}}
	judge := func(backend string) ([]string, error) {
		return m.Judge(&roles.Role{Name: "r", Backend: backend, Tools: []string{"Bash(ls:*)"}, ReadOnly: true})
	}
	warnings, err := judge("claude")
	require.NoError(t, err)
	require.Empty(t, warnings)
	_, err = judge("work")
	require.ErrorContains(t, err, "role r sets tools, which backend work cannot enforce")
	warnings, err = judge("other")
	require.NoError(t, err)
	require.Equal(t, []string{`role r: there is no backend "other"; use one of claude, codex, command, work`}, warnings)
}
