package roles

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/baton/baton/api"
)

// schemaURL is the name under which a schema is compiled.
const schemaURL = "baton:///output_schema"

// CheckSchema refuses, as bad-argument, what is not a JSON Schema. It never
// fetches a $ref.
func CheckSchema(schema json.RawMessage) error {
	if _, err := compileSchema(schema); err != nil {
		return badSchema(err)
	}
	return nil
}

func badSchema(err error) error {
	return api.Errorf(api.CodeBadArgument, "correct this JSON Schema: %s", api.Clip(strings.Join(strings.Fields(err.Error()), " "), 600))
}

func (v value) schema() json.RawMessage {
	if !v.is(kindMap, "a JSON Schema, such as {type: object}") {
		return nil
	}
	data, err := json.Marshal(v.node)
	if err == nil {
		err = CheckSchema(data)
	}
	if err != nil {
		v.fail("%v", err)
	}
	return data
}

func compileSchema(data []byte) (*jsonschema.Schema, error) {
	doc, err := decodeJSON(data)
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(noLoader{})
	if err := c.AddResource(schemaURL, doc); err != nil {
		return nil, err
	}
	return c.Compile(schemaURL)
}

const maxNumberBytes = 1000

var hugeExponent = regexp.MustCompile(`[eE][+-]?0*[1-9]\d{3}`)

// decodeJSON decodes for the validator. That computes with exact fractions, so
// a number such as 1e999999999 would stall it or make it panic.
func decodeJSON(data []byte) (any, error) {
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if n, ok := token.(json.Number); ok && (len(n) > maxNumberBytes || hugeExponent.MatchString(string(n))) {
			return nil, fmt.Errorf("the number %s is too large or too precise; round it, or write it as a string", api.Clip(string(n), 40))
		}
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}

// noLoader keeps a $ref from reading a file or reaching the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref may only point inside the schema; copy its target into $defs")
}
