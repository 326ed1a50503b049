package program

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/registries"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy/hosts"
	"github.com/baton/baton/roles"
)

func TestWithoutASandboxOnlyTheUsersPackageManagersAreAsked(t *testing.T) {
	t.Parallel()
	project, tools := t.TempDir(), t.TempDir()
	for dir, host := range map[string]string{project: "agents.example", tools: "users.example"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "npm"), []byte("#!/bin/sh\necho https://"+host+"/\n"), 0o700))
	}
	r := &Runner{Workspaces: workspace.New(t.TempDir()), lacking: errors.New("no bwrap"), asker: &registries.Asker{}}
	network := Network{Known: hosts.List{{Host: "hearsay.example", Hearsay: true}}}

	f, err := r.WithPath(project+":"+tools).Fallback(t.Context(), &roles.Snapshot{}, Scope{Project: project, Network: network},
		func() agent.StateAccess { return agent.StateAccess{} })

	require.NoError(t, err)
	assert.Contains(t, f.Hosts, "users.example")
	assert.NotContains(t, f.Hosts, "agents.example")
	assert.NotContains(t, f.Hosts, "hearsay.example")
}
