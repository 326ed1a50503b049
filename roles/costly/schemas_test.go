package costly

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/capped"
	"github.com/baton/baton/roles"
)

// series joins n copies of format, in which # is the copy's number and ^ the next.
func series(n int, format, separator string) string {
	format = strings.NewReplacer("#/", "#/", "#", "%[1]d", "^", "%[2]d").Replace(format) + "%.0[3]s"
	return strings.Join(lo.Times(n, func(i int) string { return fmt.Sprintf(format, i, i+1, "") }), separator)
}

func nested(n int, open, core, end string) string {
	return strings.Repeat(open, n) + core + strings.Repeat(end, n)
}

// chain is a schema of n definitions, each made of references to the next.
func chain(n int, link, last, beside string) string {
	return fmt.Sprintf(`{%s"$ref": "#/$defs/0", "$defs": {%s, "%d": %s}}`, beside, series(n, `"#": `+strings.ReplaceAll(link, "NEXT", `{"$ref": "#/$defs/^"}`), ","), n, last)
}

// signs is a list of different lists, whose numbers differ only in their signs.
func signs(bits int) string {
	return string(lo.Must(json.Marshal(lo.Times(1<<bits, func(i int) []int {
		return lo.Times(bits, func(bit int) int { return 1 - 2*(i>>bit&1) })
	}))))
}

func TestCostlySchemasAreRefused(t *testing.T) {
	t.Parallel()
	capped.Run(t, func() {
		long := strings.Repeat("n", 200_000)
		for _, c := range []struct{ schema, want string }{
			{`{"properties": {` + series(30_000, `"p#": {"type": "string"}`, ",") + `}}`, "more than 5000 parts"},
			{`{"anyOf": [` + series(30_000, `true`, ",") + `]}`, "more than 5000 parts"},
			{`{"required": ` + signs(14) + `}`, "more than 5000 parts"},
			{`{"properties": {"` + long + `": {"anyOf": [` + series(4000, `{}`, ",") + `]}}}`, "names that long"},
			{`{"$id": "x:/` + long + `/", "anyOf": [` + series(4000, `{"$id": "#"}`, ",") + `]}`, "names that long"},
			{nested(4000, `{"not":`, `{}`, `}`), "nested more than 64 deep"},
			{`{"anyOf": [` + series(200, `{"pattern": "#`+strings.Repeat("a{1000}", 1000)+`"}`, ",") + `]}`, "repeat too much"},
			{`{"pattern": "` + strings.Repeat(`\\pL`, 200_000) + `"}`, "more than 10000 bytes"},
			{`{"anyOf": [` + series(100, `{"pattern": "#`+strings.Repeat(`\\pL`, 3000)+`"}`, ",") + `]}`, "repeat too much"},
			{`{"description": "` + strings.Repeat(long, 20) + `"}`, "larger than 2 MiB"},
		} {
			// A task that an earlier build stored comes to Typed unchecked.
			_, stored := roles.Typed(json.RawMessage(c.schema), "1", "")
			for _, err := range []error{new(roles.Schemas).Check(json.RawMessage(c.schema)), stored} {
				require.ErrorContains(t, err, c.want)
				require.Equal(t, api.CodeTooLarge, api.AsError(err).Code)
			}
		}
	})
}

func TestCostlyChecksEnd(t *testing.T) {
	t.Parallel()
	const text, fanOut = `{"type": "string"}`, `{"anyOf": [NEXT, NEXT]}`
	variant := `{"properties": {"op": {"const": #}, "left": {"$ref": "#/$defs/e"}, "right": {"$ref": "#/$defs/e"}}}`
	expression := `{"$ref": "#/$defs/e", "$defs": {"e": {"required": ["op"], "oneOf": [` + series(8, variant, ",") + `]}}}`
	wide := func(n int) string { return "[" + strings.Repeat("1,", n) + "1]" }
	for name, c := range map[string]struct{ schema, value, want string }{
		"references that fan out":       {chain(40, fanOut, text, ""), `1`, "'anyOf' failed"},
		"and must all fit":              {chain(40, `{"allOf": [NEXT, NEXT]}`, text, ""), `"a"`, ""},
		"and cannot be remembered":      {chain(40, fanOut, text, `"unevaluatedItems": false,`), `[1]`, "takes too long"},
		"behind a dynamic anchor":       {`{"$ref": "i", "$defs": {"i": {"$id": "i", "$dynamicRef": "#a", "$defs": {"a": {"$dynamicAnchor": "a"}}}, "a/ %": {"$dynamicAnchor": "a", "items": {"$ref": "#"}}}}`, nested(9000, "[", "", "]"), "goes too deep"},
		"recursion that fans out":       {`{"type": "array", "anyOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}`, nested(60, "[", "1", "]"), "'anyOf' failed"},
		"a circle":                      {`{"$defs": {` + series(30, `"#": {"anyOf": [`+strings.ReplaceAll(series(30, `{"$ref": "@/$defs/#"}`, ","), "@", "#")+`]}`, ",") + `}, "$ref": "#/$defs/0"}`, `1`, "does not fit"},
		"a long chain at each level":    {chain(2000, `NEXT`, `{"items": {"$ref": "#"}}`, ""), nested(9000, "[", "", "]"), "goes too deep"},
		"a long chain over a wide list": {chain(2000, `NEXT`, `{}`, `"unevaluatedItems": false,`), wide(100_000), "goes too deep"},
		"many faults, deep down":        {`{"type": "array", "items": {"$ref": "#"}}`, nested(1000, "[", wide(40_000), "]"), "does not fit"},
		"many missing names":            {`{"items": {"required": [` + series(20_000, `"n#"`, ",") + `]}}`, "[" + series(600, "{}", ",") + "]", "missing properties"},
		"a slow pattern":                {`{"pattern": "` + strings.Repeat(`[ab]{1000}`, 50) + `c"}`, `"` + strings.Repeat("a", 300_000) + `"`, "takes too long"},
		"items that hash alike":         {`{"uniqueItems": true}`, signs(14), ""},
		"an expression":                 {expression, nested(200, `{"op": 7, "right": {"op": 1}, "left":`, `{"op": 2}`, `}`), ""},
		"a wrong expression":            {expression, nested(200, `{"op": 7, "right": {"op": 1}, "left":`, `{}`, `}`), "'oneOf' failed"},
		"a deep tree":                   {`{"type": "object", "properties": {"kids": {"items": {"$ref": "#"}}}}`, nested(1000, `{"kids": [`, "{}", "]}"), ""},
		"a large result":                {`{"items": {"required": ["n"], "properties": {"n": {"type": "integer"}, "s": {"pattern": "^\\w{1,200}$"}}}}`, "[" + series(100_000, `{"n": #, "s": "name#"}`, ",") + "]", ""},
		"a large schema":                {`{"properties": {` + series(4900, `"p#": `+text, ",") + `}}`, `{"p7": 1}`, "at '/p7': got number"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			capped.Run(t, func() {
				if _, err := roles.Typed(json.RawMessage(c.schema), c.value, ""); c.want == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, c.want)
				}
			})
		})
	}
}
