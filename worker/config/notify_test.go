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
	const line = "notify: write a line for the shell"
	for text, want := range map[string]string{
		"notify: true": line, "notify: ' '": line, "notify: {a: b}": line,
		"notify: ['']": "notify: names no program", "notify: [a, [b]]": "notify[1]: write text",
	} {
		_, err := load(home, projectWith(t, text), nil, nil)
		requireRefusal(t, err, api.CodeBadFile, want)
	}
}
