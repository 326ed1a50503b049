package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/api"
)

// Overrides returns the entries of environ that set a project-level setting.
// A client sends them with a task, because the engine cannot see its shell.
func Overrides(environ []string) []string {
	var overrides []string
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if k, _, ok := keyOf(name); ok && !k.machine {
			overrides = append(overrides, entry)
		}
	}
	return overrides
}

// keyOf returns the top-level key that a variable sets, and the name inside it
// if there is one. Other BATON_* variables, such as BATON_HOME, are no settings.
func keyOf(variable string) (k key, inner string, ok bool) {
	name, ok := strings.CutPrefix(variable, "BATON_")
	if !ok {
		return key{}, "", false
	}
	name = strings.ToLower(name)
	if k, ok := schema.child(name); ok {
		return k, "", true
	}
	for _, k := range schema.keys {
		if inner, ok := strings.CutPrefix(name, k.name+"_"); ok && k.nested() {
			return k, inner, true
		}
	}
	return key{}, "", false
}

// addVariables checks each variable as if it were a file of one line. Viper's
// own binding would miss a misspelt key and any tier that no file names.
func (l *loader) addVariables(environ, overrides []string) error {
	for _, entry := range overrides {
		name, _, _ := strings.Cut(entry, "=")
		if k, _, ok := keyOf(name); ok && k.machine {
			return api.Errorf(api.CodeBadArgument, "%s belongs to the machine, so a task cannot override it; set it where the worker starts", name)
		}
	}
	values := map[string]string{}
	for _, entry := range slices.Concat(environ, overrides) {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		k, inner, ok := keyOf(name)
		if !ok || values[name] == "" {
			continue
		}
		n := textNode(values[name])
		if k.entry != nil && k.entry.nested() {
			return api.Errorf(api.CodeBadArgument, "%s: a variable cannot set %s; put them in the home's %s", name, k.name, fileName)
		}
		if inner != "" {
			n = pair(inner, n)
		} else if k.nested() {
			return api.Errorf(api.CodeBadArgument, "%s: %s has keys of its own; set one of them as %s_<KEY>", name, k.name, name)
		}
		if err := l.add(&source{name: name, code: api.CodeBadArgument}, pair(k.name, n)); err != nil {
			return err
		}
	}
	return nil
}

func pair(name string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode(name), value}}
}
