package starter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestEveryCallTakesTheProjectAsStartDoes(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs an engine")
	}
	t.Parallel()
	ctx, c := t.Context(), connect()
	defer c.Close()
	id, _, err := c.Start(ctx, api.Request{Project: ".", Role: "asker", Prompt: api.Inline("Plan")}, "")
	require.NoError(t, err)
	finds := func(tasks []api.Task, err error) bool { return err == nil && len(tasks) == 1 && tasks[0].ID == id }

	// The engine's index follows a moment behind.
	require.Eventually(t, func() bool { return finds(c.NeedsMe(ctx, "")) }, 3*time.Minute, 50*time.Millisecond)
	assert.True(t, finds(c.NeedsMe(ctx, ".")), "NeedsMe")
	assert.True(t, finds(c.Underway(ctx, ".")), "Underway")
	assert.True(t, finds(c.List(ctx, ".", 1)), "List")

	_, err = c.Cancel(ctx, id)
	require.NoError(t, err)
	finished := func(project string) bool {
		tasks, _, err := c.Finished(ctx, project, 1, nil)
		return finds(tasks, err)
	}
	require.Eventually(t, func() bool { return finished("") }, 3*time.Minute, 50*time.Millisecond)
	assert.True(t, finished("."), "Finished")

	_, err = c.Apply(ctx, ".")
	require.NoError(t, err)
	overview, err := c.Issues(".").Overview(ctx)
	require.NoError(t, err)
	assert.NotNil(t, overview)
}
