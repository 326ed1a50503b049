package roles

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

func TestTheMeterChangesNoVerdict(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	// In these, each capital stands for a part: Same and Inner schemas, a Reference, a Value.
	forms := map[rune][]string{
		'S': {
			`{}`, `{"type": "array"}`, `{"type": "object"}`, `{"const": V}`, `{"minimum": 1}`, `{"pattern": "^a$"}`, `{"uniqueItems": true}`, `{"required": ["a"]}`,
			`{"not": S}`, `{"anyOf": [S, S]}`, `{"oneOf": [S, S]}`, `{"allOf": [S, S]}`, `{"if": S, "then": S, "else": S}`, `{"dependentSchemas": {"a": S}}`,
			`{"items": I}`, `{"prefixItems": [I], "contains": I}`, `{"properties": {"a": I}, "additionalProperties": I}`, `{"patternProperties": {"b": I}, "propertyNames": S}`,
			`{"anyOf": [S, S], "unevaluatedProperties": I}`, `{"allOf": [S], "unevaluatedItems": I}`, `{"dependencies": {"b": S}}`,
		},
		'I': {`S`, `false`, `R`, `R`, `{"anyOf": [R, R]}`},
		'R': {`{"$ref": "#"}`, `{"$ref": "#/$defs/a"}`, `{"$ref": "#/$defs/a"}`, `{"$dynamicRef": "#b"}`, `{"$recursiveRef": "#"}`},
		'V': {`1`, `1.0`, `-1`, `"a"`, `"1"`, `null`, `true`, `[]`, `{}`, `[V]`, `[V, V]`, `[V, V, V]`, `{"a": V}`, `{"b": V, "a": V}`},
	}
	var grow func(form string, depth int) string
	grow = func(form string, depth int) (text string) {
		for i, r := range form {
			if choices := forms[r]; choices == nil || i+1 < len(form) && form[i+1] >= 'a' && form[i+1] <= 'z' {
				text += string(r)
			} else if depth > 3 {
				text += grow(choices[random.IntN(min(len(choices), 3))], depth+1)
			} else {
				text += grow(choices[random.IntN(len(choices))], depth+1)
			}
		}
		return text
	}
	verdicts := map[bool]int{}
	for range 500 {
		draft := []string{"draft/2020-12", "draft/2020-12", "draft/2019-09", "draft-07"}[random.IntN(4)]
		schema := `{"$schema": "http://json-schema.org/` + draft + `/schema", ` + grow(`"allOf": [S, {"items": I}], "$defs": {"a": S, "b": {"$dynamicAnchor": "b", "allOf": [S]}}}`, 0)
		plain := jsonschema.NewCompiler()
		require.NoError(t, plain.AddResource(schemaURL, lo.Must(decodeJSON([]byte(schema)))))
		control := lo.Must(plain.Compile(schemaURL))
		for range 3 {
			value := grow("V", 0)
			fits := control.Validate(lo.Must(decodeJSON([]byte(value)))) == nil
			_, err := Typed(json.RawMessage(schema), value, "")
			if verdicts[fits]++; fits {
				require.NoError(t, err, "%s\n%s", schema, value)
			} else {
				require.ErrorContains(t, err, "does not fit the schema:\nat ", "%s\n%s", schema, value)
			}
		}
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 250)
}
