package starter

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

func newClient(t *testing.T) *Client {
	t.Helper()
	dir := t.TempDir()
	c, err := Connect(config.Home{ConfigDir: dir, DataDir: dir}, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestStartRefusesBeforeAnyEngine(t *testing.T) {
	t.Parallel()
	c, project, hello := newClient(t), t.TempDir(), api.Inline("hello")
	untrusted := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(untrusted, ".baton"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(untrusted, ".baton", "config.yaml"), []byte("tiers: {nano: x}\n"), 0o600))

	for name, tc := range map[string]struct {
		req  api.Request
		id   string
		want api.Code
	}{
		"blank prompt": {api.Request{Project: project, Prompt: api.Inline(" \r\n")}, "", api.CodeBadArgument},
		"huge prompt":  {api.Request{Project: project, Prompt: api.Inline(strings.Repeat("x", api.MaxPromptBytes+1))}, "", api.CodeTooLarge},
		"budget":       {api.Request{Project: project, Prompt: hello, Budget: new(math.NaN())}, "", api.CodeBadArgument},
		"role":         {api.Request{Project: project, Prompt: hello, Role: "nobody"}, "", api.CodeUnknownRole},
		"project":      {api.Request{Project: filepath.Join(project, "gone"), Prompt: hello}, "", api.CodeProjectNotFound},
		"untrusted":    {api.Request{Project: untrusted, Prompt: hello}, "", api.CodeUntrustedProject},
		"blank ID":     {api.Request{Project: project, Prompt: hello}, " ", api.CodeBadArgument},
		"control ID":   {api.Request{Project: project, Prompt: hello}, "a\x1b[2J", api.CodeBadArgument},
		"long ID":      {api.Request{Project: project, Prompt: hello}, strings.Repeat("a", api.MaxIDBytes+1), api.CodeTooLarge},
	} {
		_, _, err := c.Start(t.Context(), tc.req, tc.id)
		require.Error(t, err, name)
		assert.Equal(t, tc.want, api.AsError(err).Code, name)
	}
	assert.NoDirExists(t, c.home.Engine())
}

func TestOnlyALargePromptGoesToTheStore(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	for size, stored := range map[int]bool{inlinePromptBytes: false, inlinePromptBytes + 1: true} {
		prompt := "Fix it\n" + strings.Repeat("x", size-len("Fix it\n"))
		req, err := c.complete(t.Context(), api.Request{Project: t.TempDir(), Role: "LEAD", Prompt: api.Inline(prompt)})
		require.NoError(t, err)
		assert.Equal(t, stored, req.Prompt.Ref != "")
		assert.Equal(t, "Fix it", req.Title)
		assert.Equal(t, "lead", req.Role)
		whole, err := c.store.Text(t.Context(), req.Prompt)
		require.NoError(t, err)
		assert.Equal(t, prompt, whole)
	}
}

func TestNewIDIsItsOwnSafeName(t *testing.T) {
	t.Parallel()
	for range 200 {
		id := newID()
		require.Equal(t, id, api.SafeName(id))
	}
}

func TestAPathNeverChangesTheQuery(t *testing.T) {
	t.Parallel()
	every := rootsQuery("")
	assert.Equal(t, every+" AND BatonProject = '/my café'", rootsQuery("/my café"))
	for _, path := range []string{`/it's`, `/a' OR 'a' = 'a`, `/a"b`, `/a\`, "/a\nb"} {
		assert.Equal(t, every, rootsQuery(path))
	}
}
