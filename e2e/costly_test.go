package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestCostlySchemasReachNoEngineUnbounded(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	huge := `{"properties": {` + strings.Join(lo.Times(6000, func(i int) string { return fmt.Sprintf(`"p%d": {}`, i) }), ",") + `}}`
	step := `{"steps": [{"id": "a", "role": "judge", "prompt": "p", "output_schema": ` + huge + `}]}`
	links := lo.Times(40, func(i int) string {
		return fmt.Sprintf(`"d%d": {"anyOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i+1, i)
	})
	w.role("judge", `grep -q "a word" && echo '"a word"' || echo 1`,
		`output_schema: {"$ref": "#/$defs/d40", "$defs": {"d0": {"type": "string"}, `+strings.Join(links, ",")+`}}`)
	w.spawner("lead", []string{`try plan plan_run '` + step + `'`})
	w.write("plan.json", step)

	assert.Contains(t, w.run("--file", "plan.json").refused(2, api.CodeTooLarge), "5000 parts")
	w.run("--role", "lead", "go").done()
	assert.Equal(t, api.CodeTooLarge, w.refusal("plan").Code)
	assert.JSONEq(t, `"a word"`, string(w.run("--role", "judge", "a word").done().Output))
	assert.Contains(t, w.run("--role", "judge", "a number").ended(api.StatusFailed, api.CodeSchemaInvalid).Text, "'anyOf' failed")
}

func TestSummariesReadNoResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("writer", `yes "$BATON_TASK_ID" | head -n 500`)
	w.role("lead", `if [ "$BATON_TURN" = 1 ]; then create a writer; else echo Summed up.; fi`, "team: [writer]", "after_fan_out: resume")
	root, alone := w.run("--role", "lead", "go").done(), w.run("--role", "writer", "go").done()
	w.awaitListed(root.ID, alone.ID)
	listed := w.tasks()
	assert.Equal(t, api.Clip(alone.Text, 1<<10), listed[0].Text)
	assert.Equal(t, api.Clip(root.Children[0].Text, 1<<10), listed[1].Children[0].Text)

	// Whoever read one of these would fail, or warn.
	for _, text := range []string{alone.Text, root.Children[0].Text} {
		require.NoError(t, os.Remove(filepath.Join(w.home, "blobs", "blobs", fmt.Sprintf("%x", sha256.Sum256([]byte(text))))))
	}
	assert.Empty(t, w.baton("list").ok().stderr)
	for _, verb := range []string{"show", "wait", "cancel"} {
		assert.Contains(t, w.baton(verb, root.ID).ok().stdout, "Summed up.")
	}
	assert.Contains(t, w.mcp().call("wait_task", mcpArgs{"id": root.ID}).Text, "Summed up.")
	assert.Contains(t, w.baton("show", "--json", root.ID).exits(1).stdout, "the store has no")
}
