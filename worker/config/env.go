package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

// Overrides returns the entries of environ that set a project-level setting.
// A client sends them with a task, because the engine cannot see its shell.
func Overrides(environ []string) []string {
	var overrides []string
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if _, _, ok := keyOf(name, projectKeys); ok {
			overrides = append(overrides, entry)
		}
	}
	return overrides
}

// keyOf returns the one of keys that a variable sets, and the name inside it
// if there is one. Other BATON_* variables, such as BATON_HOME, are no settings.
func keyOf(variable string, keys decode.Keys) (k decode.Key, inner string, ok bool) {
	name, ok := strings.CutPrefix(variable, "BATON_")
	if !ok {
		return decode.Key{}, "", false
	}
	name = strings.ToLower(name)
	if k, ok := lo.Find(keys, func(k decode.Key) bool { return k.Name == name }); ok {
		return k, "", true
	}
	for _, k := range keys {
		if inner, ok := strings.CutPrefix(name, k.Name+"_"); ok && nested(k.Type) {
			return k, inner, true
		}
	}
	return decode.Key{}, "", false
}

// addVariables checks each variable as if it were a file of one line. Viper's
// own binding would miss a misspelt key and any tier that no file names.
func (l *loader) addVariables(environ, overrides []string) error {
	for _, entry := range overrides {
		name, _, _ := strings.Cut(entry, "=")
		if _, _, ok := keyOf(name, machineKeys); ok {
			return api.Errorf(api.CodeBadArgument, "%s belongs to the machine, so a task cannot override it; set it where the worker starts", name)
		}
	}
	values := map[string]string{}
	for _, entry := range slices.Concat(environ, overrides) {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		k, inner, ok := keyOf(name, allKeys)
		if !ok || values[name] == "" {
			continue
		}
		n := &decode.Node{Kind: decode.KindText, Text: values[name]}
		if k.Type.Entry != nil && nested(*k.Type.Entry) {
			return api.Errorf(api.CodeBadArgument, "%s: a variable cannot set %s; put them in the home's %s", name, k.Name, fileName)
		}
		if inner != "" {
			n = pair(inner, n)
		} else if nested(k.Type) {
			return api.Errorf(api.CodeBadArgument, "%s: %s has keys of its own; set one of them as %s_<KEY>", name, k.Name, name)
		}
		if err := decode.ArgumentRefusal(l.add(name, allKeys, pair(k.Name, n))...); err != nil {
			return api.Errorf(api.CodeBadArgument, "%s: %v", name, err)
		}
	}
	return nil
}

func nested(t decode.Type) bool { return t.Keys != nil || t.Entry != nil }

func pair(name string, value *decode.Node) *decode.Node {
	return &decode.Node{Kind: decode.KindMap, Fields: []decode.Field{{Key: name, Value: value}}}
}
