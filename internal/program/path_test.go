package program

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnUnconfinedProgramHasTheRunsPathLessWhatAgentsWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"tools", "project", "worktrees/a/bin", "writable"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	require.NoError(t, os.Symlink("../tools", dir+"/project/link"))
	require.NoError(t, os.Symlink("worktrees/a/bin", dir+"/link"))
	r := &Runner{AgentEnviron: []string{"PATH=/worker"}}
	r.Worktrees, r.Sandbox.Writable = dir+"/worktrees", []string{dir + "/writable"}

	path := strings.ReplaceAll(".:bin::@/project/.venv/bin:@/project/link:@/link:@/writable/bin:@/worktrees/a/bin:@/tools", "@", dir)
	assert.Equal(t, []string{"PATH=" + dir + "/tools"}, r.WithPath(path).usersEnviron(dir+"/project"))
	assert.Equal(t, []string{"PATH=/worker"}, r.WithPath("").usersEnviron(""))
}
