package config

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/decode"
)

func TestEverySettingHasAFieldAndItsMeaning(t *testing.T) {
	t.Parallel()
	var check func(keys decode.Keys, schema *jsonschema.Schema, into reflect.Type)
	check = func(keys decode.Keys, schema *jsonschema.Schema, into reflect.Type) {
		for _, k := range keys {
			field, found := into.FieldByNameFunc(func(name string) bool { return decode.Fold(name) == decode.Fold(k.Name) })
			require.True(t, found, "%s has no field for %s", into, k.Name)
			require.Contains(t, schema.Properties[k.Name].Description, strings.TrimSpace(k.Doc))
			check(k.Type.Keys, schema.Properties[k.Name], field.Type)
		}
	}
	check(allKeys, Schema(), reflect.TypeFor[Settings]())
}
