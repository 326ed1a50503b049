package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/decode"
)

func TestSettingsSchemaThatInitPointsTo(t *testing.T) {
	f := newInitFixture(t, nil)
	f.baton("init")
	written := string(lo.Must(os.ReadFile(filepath.Join(f.dir, ".baton", "config.yaml"))))
	modeline, _, _ := strings.Cut(written, "\n")
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(f.dir, ".baton", strings.TrimPrefix(modeline, "# yaml-language-server: $schema=")))
	require.NoError(t, err)
	validate := func(text string) error {
		doc, problem := decode.YAML(text)
		require.Nil(t, problem)
		return schema.Validate(lo.Must(jsonschema.UnmarshalJSON(bytes.NewReader(lo.Must(json.Marshal(doc))))))
	}

	examples := lo.Must(filepath.Glob("../../examples/*/.baton/config.yaml"))
	require.NotEmpty(t, examples)
	for _, path := range examples {
		assert.NoError(t, validate(string(lo.Must(os.ReadFile(path)))), path)
	}
	assert.NoError(t, validate(written))
	assert.NoError(t, validate("{sandbox: off, workspace: {setup: npm ci, copy: [.env]}, backends: {g: {kind: acp, command: [g]}}}"))
	for text, want := range map[string]string{
		"orchestraton: {}":                  "orchestraton",
		"orchestration: {max_dept: 1}":      "max_dept",
		"orchestration: {max_depth: deep}":  "want integer",
		"sandbox: maybe":                    "'required'",
		"members: [{name: a}]":              "role",
		"members: [{name: a, external: 3}]": "want boolean",
		"prices: {opus: {input: 1}}":        "output",
	} {
		assert.ErrorContains(t, validate(text), want)
	}
}
