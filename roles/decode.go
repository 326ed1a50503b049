package roles

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// maxProblems is how many errors, and how many warnings, one file reports.
const maxProblems = 25

// decoder collects what is wrong with one file. It goes on after an error, so
// that one check shows them all.
type decoder struct {
	errors, warnings []*problem
	schemas          *Schemas // nil until it meets one
}

func (d *decoder) add(p *problem) {
	if len(d.errors) < maxProblems {
		d.errors = append(d.errors, p)
	}
}

func (d *decoder) fail(at position, path, format string, args ...any) {
	d.add(badFile(at, "%s: %s", api.Clip(path, 100), fmt.Sprintf(format, args...)))
}

func (d *decoder) warn(at position, path, format string, args ...any) {
	if len(d.warnings) < maxProblems {
		d.warnings = append(d.warnings, badFile(at, "%s: %s", api.Clip(path, 100), fmt.Sprintf(format, args...)))
	}
}

// key is one key of a map that decodes into a T.
type key[T any] struct {
	name string
	set  func(into *T, v value) // nil for a key that is only tolerated
	// limit marks a key without which an agent could do more.
	limit bool
}

// table lists the keys of a map.
type table[T any] struct {
	keys   []key[T]
	byName map[string]key[T] // folded
}

func newTable[T any](keys []key[T]) table[T] {
	return table[T]{keys, lo.KeyBy(keys, func(k key[T]) string { return foldKey(k.name) })}
}

// What to make of a key that is not in the table.
const (
	unknownWarns = false
	unknownFails = true
)

// foldKey makes max_turns, maxTurns and Max-Turns one key.
func foldKey(name string) string { return separators.Replace(strings.ToLower(name)) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func (t table[T]) find(name string) (key[T], bool) {
	k, ok := t.byName[foldKey(name)]
	return k, ok
}

func (t table[T]) names() []string {
	return lo.FilterMap(t.keys, func(k key[T], _ int) (string, bool) { return k.name, k.set != nil })
}

// misspelt reports whether name is a slip of the hand away from a key.
func (t table[T]) misspelt(name string) bool {
	return lo.SomeBy(t.names(), func(known string) bool { return slips(foldKey(name), foldKey(known), 2) <= 2 })
}

// decode lays the keys of v over into, and returns their values by name. A key
// that is absent or null leaves its field as it was.
func (t table[T]) decode(v value, into *T, strict bool) map[string]value {
	seen := map[string]value{}
	if !v.is(kindMap, "a map of keys, such as "+t.keys[0].name) {
		return seen
	}
	for _, f := range v.fields {
		k, known := t.find(f.key)
		first, repeated := seen[k.name]
		child := v.child(f.key, f.value)
		switch {
		case !known && strict:
			if len(v.d.errors) < maxProblems { // spares the search for a hint
				v.d.fail(f.position, child.path, "unknown key; %s", hint(f.key, "keys here", t.names()))
			}
		case !known:
			if len(v.d.warnings) < maxProblems {
				v.d.warn(f.position, child.path, "unknown key, ignored; %s", hint(f.key, "keys here", t.names()))
			}
		case k.set == nil:
			if k.limit {
				v.d.warn(f.position, child.path, "Baton ignores this key, so it restricts nothing; limit the agent with tools, disallowed_tools or read_only")
			}
		case repeated:
			v.d.fail(f.position, child.path, "is already set on line %d; keep one of them", first.line)
		default:
			if seen[k.name] = child; child.kind != kindNull {
				k.set(into, child)
			}
		}
	}
	return seen
}
