package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestNotify(t *testing.T) {
	t.Parallel()
	home := homeWith(t, "notify: [tell, me, 1.10]")
	for text, want := range map[string][]string{
		"":                      {"tell", "me", "1.10"},
		"notify: cat >> a,b.js": {"sh", "-c", "cat >> a,b.js"},
		"notify: []":            {},
	} {
		got, err := load(home, projectWith(t, text), nil, nil)
		require.NoError(t, err)
		require.Equal(t, want, got.Notify)
	}
	for _, text := range []string{"notify: true", "notify: ' '", "notify: ['']", "notify: [a, [b]]", "notify: {a: b}"} {
		_, err := load(home, projectWith(t, text), nil, nil)
		requireRefusal(t, err, api.CodeBadFile, "notify must be a line for the shell")
	}
}
