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
	"github.com/baton/baton/internal/decode"
)

// schemaURL is the name under which a schema is compiled.
const schemaURL = "baton:///output_schema"

// maxSharedParts is how many parts the different schemas of one file or plan may have in all.
const maxSharedParts = 10 * maxSchemaParts

// Schemas checks the schemas of one file or plan, and bounds the work that they take
// together. The zero value is ready to use.
type Schemas struct {
	verdicts map[string]error
	parts    int
}

// Check refuses what is not a JSON Schema as bad-argument, and one that would take long
// to compile as too-large. It never fetches a $ref.
func (s *Schemas) Check(schema json.RawMessage) error {
	if verdict, known := s.verdicts[string(schema)]; known {
		return verdict
	}
	if s.parts > maxSharedParts {
		return api.Errorf(api.CodeTooLarge, "the schemas before this one have more than %d parts in all; use fewer or smaller ones", maxSharedParts)
	}
	if s.verdicts == nil {
		s.verdicts = map[string]error{}
	}
	c := newSchemaCompiler()
	_, err := c.compile(schema)
	s.verdicts[string(schema)], s.parts = err, s.parts+c.cost()
	return err
}

// A schemaCompiler compiles one schema, if that is small enough.
type schemaCompiler struct {
	*jsonschema.Compiler
	schemaSize
}

func newSchemaCompiler() *schemaCompiler {
	c := &schemaCompiler{jsonschema.NewCompiler(), schemaSize{patterns: map[string]*pattern{}}}
	c.UseLoader(noLoader{})
	c.UseRegexpEngine(c.pattern)
	return c
}

// compile fails with an [api.Error].
func (c *schemaCompiler) compile(data []byte) (schema *jsonschema.Schema, err error) {
	if len(data) > decode.MaxExpandedBytes {
		return nil, api.Errorf(api.CodeTooLarge, "this JSON Schema is larger than %d MiB; shorten it", decode.MaxExpandedBytes>>20)
	}
	doc, err := decodeJSON(data)
	if err == nil {
		if c.measure(doc, nil, 0); c.excess == nil {
			err = c.AddResource(schemaURL, doc)
		}
	}
	if err == nil && c.excess == nil {
		schema, err = c.Compile(schemaURL)
	}
	switch {
	case c.excess != nil:
		return nil, c.excess
	case err != nil:
		complaint := strings.Join(strings.Fields(api.Head(err.Error(), maxComplaintBytes)), " ")
		return nil, api.Errorf(api.CodeBadArgument, "correct this JSON Schema: %s", api.Clip(complaint, 600))
	}
	return schema, nil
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
