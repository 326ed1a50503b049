package tools

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
)

func TestReadingOnFromACutResultSkipsNothing(t *testing.T) {
	t.Parallel()
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	ctx, c := t.Context(), caller{store: blobs}
	put := func(text string) api.Text { return lo.Must(blobs.PutText(ctx, text)) }
	output := `["` + strings.Repeat("x", 100) + `"]`
	for _, try := range []struct{ text, report, rest string }{
		{"", output, output},
		{"Done.", "Done.\n\n" + output, "\n\n" + output},
		{"Done.\n\n\n", "Done.\n\n" + output, "Done.\n\n" + output},
		{"\n" + output, output, output},
	} {
		outcome := api.Outcome{Text: put(try.text), Report: put(try.report), Record: lo.Must(blobs.PutJSON(ctx, api.State{Output: put(output)}))}
		result, err := c.resultOf(ctx, api.Collected{Outcome: outcome}, 50)
		require.NoError(t, err)
		var told struct {
			Next *int `json:"next_offset"`
		}
		require.NoError(t, json.Unmarshal(lo.Must(json.Marshal(result)), &told))
		require.NotNil(t, told.Next, "text %q", try.text)
		assert.Equal(t, try.rest, try.report[*told.Next:], "text %q", try.text)
	}
}
