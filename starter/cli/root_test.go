package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"frobnicate"},
		{"--frobnicate"},
		{"run"},
		{"run", "two", "words"},
		{"run", "--budget", "lots", "x"},
		{"run", "--id", "", "x"},
		{"wait", "a", "--timeout", "30"},
		{"wait", "a", "--timeout", "-1s"},
		{"show"},
		{"cancel", ""},
		{"list", "extra"},
		{"roles", "frobnicate"},
		{"tool"},
		{"tool", "--list", "name"},
	} {
		var stdout, stderr bytes.Buffer
		assert.Equal(t, exitUsage, Main(t.Context(), args, Options{Stdout: &stdout, Stderr: &stderr}), args)
		assert.Empty(t, stdout.String(), args)
		assert.Contains(t, stderr.String(), api.CodeBadArgument, args)

		assert.Equal(t, exitUsage, Main(t.Context(), append(args, "--json"), Options{Stdout: &stdout, Stderr: &stderr}), args)
		var refusal api.Error
		require.NoError(t, json.Unmarshal(stdout.Bytes(), &refusal), args)
		assert.Equal(t, api.CodeBadArgument, refusal.Code, args)
	}
}

func TestWantsJSON(t *testing.T) {
	t.Parallel()
	assert.True(t, wantsJSON([]string{"--bad", "--json=true"}))
	assert.False(t, wantsJSON([]string{"--json", "--json=false"}))
	assert.False(t, wantsJSON([]string{"run", "--", "--json"}))
}

// endless is a stdin that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestArgOrStdin(t *testing.T) {
	t.Parallel()
	for _, saved := range []string{"hé", "\ufeffhé", "\xff\xfeh\x00\xe9\x00"} {
		a := &app{Options: Options{Stdin: strings.NewReader(saved)}}
		got, err := a.argOrStdin(t.Context(), "-", 100)
		require.NoError(t, err)
		assert.Equal(t, "hé", got)
	}
	a := &app{Options: Options{Stdin: endless{}}}
	got, err := a.argOrStdin(t.Context(), "-", 100)
	require.NoError(t, err)
	assert.Len(t, got, 101)
}
