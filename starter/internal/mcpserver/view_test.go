package mcpserver

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAHugeTaskIsABoundedReplyAndItsTextCanBePaged(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("日本語…\x00\"<", 5000)
	root := api.Task{ID: strings.Repeat("x", api.MaxIDBytes), Text: long, WaitingOn: long}
	for range api.MaxChildren {
		root.Children = append(root.Children, api.Task{ID: root.ID, Status: api.StatusDone, Warnings: []string{long}})
		root.Needs = append(root.Needs, api.Need{TaskID: root.ID, Question: long})
	}
	root.Children[999].Status = api.StatusFailed

	view := lo.Must(viewOf(root, 0))
	for range 100 {
		view.note(long)
	}
	assert.Less(t, len(lo.Must(json.Marshal(view))), 40_000)
	assert.Equal(t, api.StatusFailed, view.Descendants[0].Status)
	assert.Equal(t, map[api.Status]int{api.StatusDone: 999, api.StatusFailed: 1}, view.Counts)
	assert.NotEmpty(t, view.Needs)

	text := view.Text
	for view.NextOffset > 0 {
		view = lo.Must(viewOf(api.Task{Text: long}, uint32(view.NextOffset)))
		text += view.Text
	}
	assert.True(t, text == long, "the pages are not the text")
	_, err := viewOf(api.Task{Text: "short"}, 6)
	require.ErrorContains(t, err, "past the end")
}
