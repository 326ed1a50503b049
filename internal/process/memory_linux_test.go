package process

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// hold has the shell keep 20 MB in a variable.
const hold = `held=$(head -c 20000000 /dev/zero | tr '\0' x)`

func TestProcessesThatTogetherPassTheLimitAreKilled(t *testing.T) {
	t.Parallel()
	spec := shell(t.TempDir(), "m", `trap '' TERM; for i in 1 2 3 4 5 6 7 8; do ( (`+hold+`; sleep 60; :) & ); done; sleep 60`)
	spec.MaxMemory = 120 << 20

	_, err := start(t.Context(), t, spec).Wait()

	require.Error(t, err)
	require.Equal(t, api.CodeMemoryLimit, api.AsError(err).Code)
	require.ErrorContains(t, err, "limit of 120 MiB")
}

func TestSharedPagesCountOnce(t *testing.T) {
	t.Parallel()
	spec := shell(t.TempDir(), "m", hold+`; for i in $(seq 20); do (sleep 2; :) & done; wait`)
	spec.MaxMemory = 120 << 20

	code, err := start(t.Context(), t, spec).Wait()

	require.NoError(t, err)
	require.Zero(t, code)
}

func TestTheLimitOfAControlGroup(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for path, limit := range map[string]string{"a/memory.max": "500", "a/b/memory.max": "max", "big/memory.max": "5000", "memory/memory.limit_in_bytes": "700"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, path), []byte(limit+"\n"), 0o600))
	}
	for groups, want := range map[string]uint64{"0::/a/b\n": 500, "0::/big\n": 1000, "3:cpu:/a\n4:memory:/docker/x\n0::/\n": 700, "0::/../..\n": 1000, "": 1000} {
		require.Equal(t, want, groupLimit(root, groups, 1000), groups)
	}
}
