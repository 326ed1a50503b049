package mcptool

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestABadArgumentIsNamedInPlainWords(t *testing.T) {
	t.Parallel()
	type args struct {
		Prompt   string    `json:"prompt"`
		Budget   *float64  `json:"budget,omitempty"`
		Count    uint32    `json:"count,omitempty"`
		Tools    []string  `json:"tools,omitempty"`
		Priority *Priority `json:"priority,omitempty"`
	}
	try := Define("try", "", func(_ context.Context, a args) (args, error) { return a, nil })
	for given, says := range map[string]string{
		`{"prompt": "x", "budget": null}`:     "try: budget has the type null, and must have number;",
		`{"prompt": "x", "tools": [1]}`:       "try: tools has the type integer, and must have string;",
		`{"prompt": "x", "count": -5}`:        "try: count is out of range;",
		`{"prompt": "x", "priority": "soon"}`: "low, normal, high or urgent",
		`{"prompt": "x", "Budget": 1}`:        `"Budget"`,
		`{}`:                                  `"prompt"`,
		`[]`:                                  "must have object",
	} {
		_, err := try.Call(t.Context(), json.RawMessage(given))
		require.Error(t, err, given)
		assert.Equal(t, api.CodeBadArgument, api.AsError(err).Code)
		assert.ErrorContains(t, err, says)
	}
}
