package cli

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
)

var schemas = map[string]func() *jsonschema.Schema{"settings": config.Schema, "role": roles.RoleSchema, "plan": roles.PlanSchema}

func schemaNames() []string { return slices.Sorted(maps.Keys(schemas)) }

func schemaText(name string) string {
	s := schemas[name]()
	s.Schema = "http://json-schema.org/draft-07/schema#" // the newest that every editor knows
	return string(lo.Must(json.MarshalIndent(s, "", "  "))) + "\n"
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema {" + strings.Join(schemaNames(), " | ") + "}",
		Short:     "Print the JSON Schema of a kind of file, for editors",
		ValidArgs: schemaNames(),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || schemas[args[0]] == nil {
				return api.Errorf(api.CodeBadArgument, "schema takes one of %s", strings.Join(schemaNames(), ", ")).Allowing(schemaNames())
			}
			_, err := io.WriteString(a.Stdout, schemaText(args[0]))
			return err
		},
	}
}
