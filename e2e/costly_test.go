package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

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
