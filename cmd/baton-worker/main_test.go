package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoServerIsLinked(t *testing.T) {
	t.Parallel()
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "go.temporal.io/sdk/worker\n")
	for _, part := range []string{"go.temporal.io/server", "temporalio/ui-server", "baton/temporal-dev", "modernc.org/sqlite"} {
		assert.NotContains(t, string(packages), part)
	}
}
