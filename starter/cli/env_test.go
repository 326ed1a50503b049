package cli

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExportsSurviveAShell(t *testing.T) {
	t.Parallel()
	for _, value := range []string{"127.0.0.1:7233", "", "-x", "~/it's a $HOME `echo x` \"é\" \\ *", "a\necho b", "a\n"} {
		var script strings.Builder
		writeExports(&script, map[string]string{"V": value})
		out, err := exec.Command("sh", "-c", script.String()+`sh -c 'printf %s "$V"'`).CombinedOutput()
		require.NoError(t, err)
		require.Equal(t, value, string(out))
	}
}
