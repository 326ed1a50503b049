package cli

import (
	"encoding/json"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersion(t *testing.T) {
	t.Parallel()
	run := func(code int, args ...string) string {
		var stdout strings.Builder
		// A worker's default command must not start when it is asked for its version.
		require.Equal(t, code, Main(t.Context(), args, Options{Stdout: &stdout, Stderr: io.Discard, Default: "show"}), args)
		return stdout.String()
	}
	assert.Regexp(t, `^baton \S+ \(.*`+runtime.GOARCH+`\)\n$`, run(0, "version"))
	assert.Equal(t, run(0, "version"), run(0, "--version"))
	for _, args := range [][]string{{"version", "--json"}, {"--version", "--json"}, {"--json", "--version"}} {
		var got buildVersion
		require.NoError(t, json.Unmarshal([]byte(run(0, args...)), &got), args)
		assert.Equal(t, thisBuild(), got)
	}
	run(exitUsage, "show", "--version")
}
