package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAPatchCannotActOnATerminalOrHideFromIt(t *testing.T) {
	t.Parallel()
	const patch = "+\x1b]0;hidden\r\u009b\u202e\tend\n"
	assert.Equal(t, `+\u001b]0;hidden\u000d\u009b\u202e`+"\tend\n", showPatch(patch, false))
	assert.Equal(t, "\x1b[1mdiff\x1b[m\n\x1b[1m--- a\x1b[m\n\x1b[36m@@\x1b[m\n same\n\x1b[31m--- a\x1b[m\n", showPatch("diff\n--- a\n@@\n same\n--- a\n", true))

	var out strings.Builder
	a := &app{Options: Options{Stdout: &out}, json: true}
	require.NoError(t, a.printVisibly(api.Diff{Patch: patch}, nil))
	assert.NotContains(t, out.String(), "\u009b")
	var read api.Diff
	require.NoError(t, json.Unmarshal([]byte(out.String()), &read))
	assert.Equal(t, patch, read.Patch)
}
