package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// loader lays sources of settings over one another, the weakest first.
type loader struct {
	merged *viper.Viper
}

// A source is a file or a variable that is being checked against the schema.
type source struct {
	name string   // the file's path or the variable's name
	code api.Code // of its errors
	// machineFile is set for a project's file, and is where its author should
	// put the settings that belong to the machine.
	machineFile string
}

// add checks a source's content and lays it over what came before.
func (l *loader) add(s *source, root *yaml.Node) error {
	values, err := s.mapping(schema, "", root)
	if err != nil {
		return err
	}
	return l.merged.MergeConfigMap(values)
}

// maxEntries bounds a table. The time that viper takes to merge two grows with its square.
const maxEntries = 5000

// mapping checks the section or table at path, and returns it in viper's form.
func (s *source) mapping(k key, path string, n *yaml.Node) (map[string]any, error) {
	if n.Kind != yaml.MappingNode {
		return nil, s.errorf(n, "%s", strings.TrimSpace(fmt.Sprint(path, " ", mustBe("`key: value` pairs", n))))
	}
	if n := len(n.Content) / 2; k.entry != nil && n > maxEntries {
		return nil, api.Errorf(api.CodeTooLarge, "%s: %s has %d entries; keep at most %d", s.name, path, n, maxEntries)
	}
	values := map[string]any{}
	lines := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		at := follow(n.Content[i])
		name := strings.ToLower(strings.TrimSpace(at.Value))
		full := strings.TrimPrefix(path+"."+name, ".")
		child, known := k.child(name)
		switch {
		case k.entry != nil && (name == "" || strings.ContainsRune(name, 0)):
			return nil, s.errorf(at, "a key of %s %v", path, mustBe("a name", at))
		case !known:
			return nil, s.errorf(at, "unknown key %.80q; %s", strings.TrimPrefix(path+"."+at.Value, "."), s.hint(k, name))
		case lines[name] != 0:
			return nil, s.errorf(at, "%s is set again, after line %d; keep one of the two", full, lines[name])
		case child.machine && s.machineFile != "":
			return nil, s.errorf(at, "%s belongs to the machine, so a project cannot set it; move it to %s", full, s.machineFile)
		}
		lines[name] = at.Line
		value, err := s.value(child, full, at, follow(n.Content[i+1]))
		if err != nil {
			return nil, err
		}
		if value != nil {
			values[name] = value
		}
	}
	for _, child := range k.keys {
		if child.required && values[child.name] == nil {
			return nil, s.errorf(n, "%s has no %s, which it needs", path, child.name)
		}
	}
	return values, nil
}

// value checks what the key at a given node is set to. It returns nil if that
// changes nothing, as with a section whose lines are all comments.
func (s *source) value(k key, path string, at, n *yaml.Node) (value any, err error) {
	switch {
	case isNull(n) && !slices.ContainsFunc(k.keys, func(c key) bool { return c.required }):
		return nil, nil
	case k.nested():
		return s.mapping(k, path, n)
	case k.members:
		return s.members(at, n)
	case k.parse != nil:
		if value, err = k.parse(n); err != nil {
			return nil, s.errorf(at, "%s %v", path, err)
		}
	}
	return value, nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func (s *source) errorf(at *yaml.Node, format string, args ...any) error {
	return api.Errorf(s.code, "%s: %s", s.place(at), fmt.Sprintf(format, args...))
}

func (s *source) place(at *yaml.Node) string {
	if at.Line == 0 {
		return s.name
	}
	return fmt.Sprintf("%s:%d", s.name, at.Line)
}

// hint names the known key that name is a slip away from, or else those that the section
// allows. It looks beyond that section, because a wrong indent is as common as a wrong letter.
func (s *source) hint(in key, name string) string {
	var names []string
	places := map[string]string{}
	consider := func(keys []key, where string) {
		for _, k := range keys {
			if !lo.HasKey(places, k.name) {
				names, places[k.name] = append(names, k.name), where
			}
		}
	}
	consider(in.keys, "")
	consider(schema.keys, ", at the top level")
	for _, section := range schema.keys {
		consider(section.keys, ", indented under "+section.name)
	}
	if meant, ok := roles.Meant(name[strings.LastIndex(name, ".")+1:], names); ok {
		return fmt.Sprintf("did you mean %q%s?", meant, places[meant])
	}
	allowed := lo.FilterMap(in.keys, func(k key, _ int) (string, bool) { return k.name, !k.machine || s.machineFile == "" })
	return "the keys here are " + strings.Join(allowed, ", ")
}
