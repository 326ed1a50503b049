package decode

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// This file has the types of settings, which several sources lay over one another.

const (
	// maxEntries bounds a table. The time that viper takes to merge two grows with its square.
	maxEntries = 5000
	// maxListed bounds a list, each of whose entries may cost every task a file or a process.
	maxListed = 256
)

// Section is a map whose keys are layered one by one. It reads as a map[string]any of
// those that are set, which is viper's form.
func Section(keys Keys) Type {
	s := keys.Schema("")
	s.Type, s.Types = "", []string{"object", "null"} // A section whose lines are all comments is null.
	return Type{Keys: keys, Schema: s, Read: func(v Value) any {
		layer := map[string]any{}
		keys.Decode(v, layer, UnknownFails)
		return layer
	}}
}

// Table is a [Section] whose keys the user chooses. They are read in lower case.
func Table(entry Type) Type {
	s := &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: entry.Schema}
	return Type{Entry: &entry, Schema: s, Read: func(v Value) any {
		if v.Is(KindMap, "a map of names and their values") && len(v.Fields) > maxEntries {
			v.FailAs(api.CodeTooLarge, "has %d entries; keep at most %d", len(v.Fields), maxEntries)
			return nil
		}
		layer, lines := map[string]any{}, map[string]int{}
		for _, f := range v.Fields {
			name, child := strings.ToLower(strings.TrimSpace(f.Key)), v.Child(f)
			switch {
			case name == "" || strings.ContainsRune(name, 0):
				v.D.Fail(f.Position, v.Path, "write a name before each colon, not %.80q", f.Key)
			case lines[name] != 0:
				v.D.Fail(f.Position, child.Path, "is already set on line %d; keep one of them", lines[name])
			case child.Present() || len(entry.Schema.Required) > 0:
				layer[name] = entry.Read(child)
			}
			lines[name] = f.Line
		}
		return layer
	}}
}

// ListOf is a list of what clean accepts, or text with commas, which is all that a
// variable can hold. Clean returns the form to keep.
func ListOf(what string, clean func(string) (string, bool)) Type {
	s := &jsonschema.Schema{Description: "A list of " + what + ".", Types: Names.Schema.Types, Items: Word.Schema}
	return New(s, func(v Value) []string {
		items := []Value{v}
		if v.Kind == KindList {
			items = v.Elements()
		} else if v.Trimmed() != "" {
			items = lo.Map(strings.Split(v.Text, ","), func(item string, _ int) Value {
				return Value{&Node{Position: v.Position, Kind: KindText, Text: item}, v.D, v.Path}
			})
		}
		if len(items) > maxListed {
			v.Fail("write a list of at most %d, not %d", maxListed, len(items))
			return nil
		}
		return lo.Uniq(lo.Map(items, func(item Value, _ int) string {
			text, ok := clean(item.Trimmed())
			item.Want(ok, "a list of "+what)
			return text
		}))
	})
}

// Matching is text that a pattern matches. It does not repeat a wrong value, which may be a
// secret in the wrong place.
func Matching(what, pattern string) Type {
	matches := regexp.MustCompile(pattern).MatchString
	return New(&jsonschema.Schema{Description: fmt.Sprintf("Write %s.", what), Type: "string"}, func(v Value) string {
		if !matches(v.Trimmed()) {
			v.Fail("write %s", what)
		}
		return v.Trimmed()
	})
}

// CommandOrNone is a [Command], or the empty list with which a source turns off a weaker one's.
var CommandOrNone = Like(Command, func(v Value) []string {
	if v.Kind == KindList && len(v.Items) == 0 {
		return []string{}
	}
	return command(v)
})
