package roles

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

var verdictSchema = json.RawMessage(`{"type": "object", "required": ["ok"], "properties": {
	"ok": {"type": "boolean"}, "score": {"type": "integer", "maximum": 10},
	"notes": {"type": "array", "items": {"type": "string", "maxLength": 20}}}}`)

func TestTypedFindsTheValue(t *testing.T) {
	t.Parallel()
	// In these, ' stands for a backtick.
	for _, text := range []string{
		"\ufeff {\"ok\": true}\n",
		"Done.\n\n'''json\n{\"ok\": true}\n'''\n\nAnything else?",
		"Done.\r\n'''JSON\r\n{\r\n  \"ok\": true\r\n}\r\n'''\r\n",
		"'''\n{\"ok\": false}\n'''\nOn reflection:\n'''\n{\"ok\": true}\n'''\nTo check:\n'''sh\ngo test\n'''",
		"1. The verdict:\n   ~~~json\n   {\"ok\": true}\n   ~~~",
		"Here: '''json\n{\"ok\": true}'''",
		"'''json {\"ok\": true} '''",
		"''''json\n{\"ok\": true}",
	} {
		value, err := Typed(verdictSchema, "", strings.ReplaceAll(text, "'", "`"))
		require.NoError(t, err, text)
		assert.Equal(t, `{"ok":true}`, string(value), text)
	}

	const exact = "{\"ok\":true,\"notes\":[\"```go\\n<b>\\n```\"],\"n\":12345678901234567890}"
	value, err := Typed(verdictSchema, "", "```json\n"+exact+"\n```")
	require.NoError(t, err)
	assert.Equal(t, exact, string(value))
}

func TestTypedSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ output, text, want string }{
		{"", "It all looks fine to me.", "holds no JSON value"},
		{"", "", "holds no JSON value"},
		{"", "```json\n{\"ok\": true,}\n```", `at the end of "{\"ok\": true,}"`},
		{"", `{"ok": true} {"ok": false}`, "does not parse"},
		{"{", `{"ok": true}`, "the output is not valid JSON"},
		{"{}", `{"ok": true}`, "at the top level: missing property 'ok'"},
		{`{"ok": "yes"}`, "", "at '/ok': got string, want boolean"},
		{`{"ok": true, "notes": [` + strings.Repeat("1,", 5000) + `1]}`, "", "at '/notes/0': got number, want string"},
	} {
		_, err := Typed(verdictSchema, c.output, c.text)
		require.ErrorContains(t, err, c.want)
		assert.LessOrEqual(t, len(err.Error()), maxComplaintBytes)
	}
	_, err := Typed(json.RawMessage(`{"maximum": 1}`), "1e999999999", "")
	require.ErrorContains(t, err, "1e999999999 is too large")
}

func TestCheckSchema(t *testing.T) {
	t.Parallel()
	require.NoError(t, new(Schemas).Check(json.RawMessage(`{"$ref": "#/$defs/a", "$defs": {"a": {"type": "string"}}}`)))
	target := filepath.Join(t.TempDir(), "valid.json")
	require.NoError(t, os.WriteFile(target, []byte("{}"), 0o600))
	for _, schema := range []string{"", "{", "7", `{"type": "thing"}`, `{"pattern": "("}`, `{"multipleOf": 1e999999999}`, `{"$ref": "file://` + target + `"}`} {
		err := new(Schemas).Check(json.RawMessage(schema))
		require.Error(t, err, schema)
		assert.Equal(t, api.CodeBadArgument, api.AsError(err).Code)
	}
}
