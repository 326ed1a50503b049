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
