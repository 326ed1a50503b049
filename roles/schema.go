package roles

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/baton/baton/api"
)

func (v value) schema() json.RawMessage {
	if !v.is(kindMap, "a JSON Schema, such as {type: object}") {
		return nil
	}
	data, err := json.Marshal(v.node)
	if err == nil {
		_, err = compileSchema(data)
	}
	if err != nil {
		v.fail("correct this JSON Schema: %s", api.Clip(strings.Join(strings.Fields(err.Error()), " "), 600))
	}
	return data
}

func compileSchema(data []byte) (*jsonschema.Schema, error) {
	const url = "baton:///output_schema"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(noLoader{})
	if err := c.AddResource(url, doc); err != nil {
		return nil, err
	}
	return c.Compile(url)
}

// noLoader keeps a $ref from reading a file or reaching the network.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref may only point inside the schema; copy its target into $defs")
}
