package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

const verdictSchema = "output_schema: {type: object, required: [verdict], properties: {verdict: {enum: [approve, revise]}}}"

func TestTypedResultInEachForm(t *testing.T) {
	t.Parallel()
	const good = `'{"verdict": "approve"}'`
	for name, c := range map[string]struct {
		first, second string
		turns         int
	}{
		"an output":             {`must return_result '{"text": "Fine.", "output": {"verdict": "approve"}}'`, ":", 1},
		"prose, then JSON":      {"echo Looks fine.", "echo " + good, 2},
		"a misfit, then a text": {`must return_result '{"output": {"verdict": "maybe"}}'`, "grep -q verdict; echo " + good, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t).outsideGit()
			w.role("judge", `mark turns; if [ "$BATON_TURN" = 1 ]; then `+c.first+"; else "+c.second+"; fi", verdictSchema)
			root := w.run("--role", "judge", "go").done()
			assert.JSONEq(t, `{"verdict": "approve"}`, string(root.Output))
			assert.Len(t, w.lines("turns"), c.turns)
			assert.Zero(t, root.Resumes)
		})
	}
}

func TestFaultChildWritesProseAndNeverJSON(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{"inline judge Review", `try result subagent_wait '{"wait_all": true}'`})
	w.role("judge", `keep "told-$BATON_TURN"; mark turns; echo It all looks fine to me.`, verdictSchema)

	root := w.run("--role", "lead", "go").done()
	require.Equal(t, []ending{{api.StatusFailed, api.CodeSchemaInvalid}}, endings(root.Children))
	assert.Len(t, w.lines("turns"), 2)
	assert.Contains(t, w.marked("told-2"), "JSON")
	result := markedJSON[waitReply](w, "result").Results[root.Children[0].ID]
	assert.Equal(t, api.CodeSchemaInvalid, result.Code)
	assert.Equal(t, "null", string(result.Output))
	for _, text := range []string{result.Text, w.marked("turn-2")} {
		assert.Regexp(t, `(?s)It all looks fine to me\..*schema-invalid: .*JSON`, text)
	}
}

func TestTypedValueReachesDependantsAndTheParent(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{`must plan_run '{"steps": [
		{"id": "review", "role": "judge", "prompt": "review", "output_schema": {"required": ["score"]}},
		{"id": "act", "role": "step", "prompt": "act", "depends_on": ["review"]}]}'`,
		`try results subagent_wait '{"wait_all": true}'`})
	w.role("judge", `must return_result '{"text": "Good enough.", "output": {"score": 12345678901234567890}}'`, verdictSchema)
	w.role("step", plannedStep)

	root := w.run("--role", "lead", "go").done()
	require.Equal(t, []ending{isDone, isDone}, endings(root.Children), "a step's schema replaces its role's")
	const value = `"score":\s*12345678901234567890`
	assert.Regexp(t, value, w.marked("told-act"))
	result := markedJSON[waitReply](w, "results").Results[root.Children[0].ID]
	assert.Equal(t, "Good enough.", result.Text)
	assert.Regexp(t, value, string(result.Output))
}

func TestTypedValueFollowsAResultGivenAgain(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{
		"a text":    `echo '{"verdict": "revise"}'`,
		"an output": `must return_result '{"output": {"verdict": "revise"}}'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.role("judge", `if [ "$BATON_TURN" = 1 ]; then `+first+`
				else touch mended; must return_result '{"text": "{\"verdict\": \"approve\"}"}'; fi`, verdictSchema, "verify: test -f mended")
			assert.JSONEq(t, `{"verdict": "approve"}`, string(w.run("--role", "judge", "go").done().Output))
		})
	}
}
