package decode

import (
	"encoding/json"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestYAMLLosesNothingThatWasWritten(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a: rm -r b\tc":               `{"a": "rm -r b\tc"}`,
		"a:\tb\tc\t# why\nd: [e\tf]":  `{"a": "b\tc", "d": ["e\tf"]}`,
		"a: b\tc\n  d\te\nf: g":       `{"a": "b\tc d\te", "f": "g"}`,
		"a: b\tc\n\n  d\n\n\n  e\n":   `{"a": "b\tc\nd\n\ne"}`,
		"a: 1\t2":                     `{"a": "1\t2"}`,
		"a: 1\t\nb: true\t# why":      `{"a": 1, "b": true}`,
		"---\n---\na: b":              `{"a": "b"}`,
		"---\n# note\n---\na: b\n---": `{"a": "b"}`,
	} {
		root, p := YAML(text)
		require.Nil(t, p, text)
		assert.JSONEq(t, want, string(lo.Must(json.Marshal(root))), text)
	}
	_, p := YAML("a: b\n---\n---\nc: d")
	require.NotNil(t, p)
	assert.Contains(t, p.In("f"), "f:4:2: a second YAML document")
}

func TestValidYAMLThatTheLibraryRefusesIsRead(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a: {b: npm ci &&\n  npm test, c: d}":  `{"a": {"b": "npm ci && npm test", "c": "d"}}`,
		"a: {b: sleep\n  1\n\n  true}\nc: d\n": `{"a": {"b": "sleep 1\ntrue"}, "c": "d"}`,
		"a: {b: &x c, d: *x}":                  `{"a": {"b": "c", "d": "c"}}`,
		"a: {b: c,\td: 1,\te: [f]}":            `{"a": {"b": "c", "d": 1, "e": ["f"]}}`,
		"a:\n  - {\tb: c, \td: e}\n  - f\n":    `{"a": [{"b": "c", "d": "e"}, "f"]}`,
		"a: |2\n    b\n  c\n\n":                `{"a": "  b\nc\n"}`,
		"a: |+2\n    b\n\n":                    `{"a": "  b\n\n"}`,
		"a: b\n--- null\n":                     `{"a": "b"}`,
		"\ufeff\ufeffa: b":                     `{"a": "b"}`,
	} {
		clean, p := Text([]byte(text))
		require.Nil(t, p, text)
		if root, p := YAML(clean); assert.Nil(t, p, text) {
			assert.JSONEq(t, want, string(lo.Must(json.Marshal(root))), text)
		}
	}
	// YAML drops the ! of the first, which would turn a check into its opposite.
	for _, text := range []string{"verify: ! grep -r TODO .", "a: {b: c\n  d: e}", "a:\n\tb: c\n", "a: 'b\n\n"} {
		_, p := YAML(text)
		assert.NotNil(t, p, text)
	}
}
