package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Value is a node being decoded. Its methods report a value of the wrong type
// or range, and then return a zero that nothing will use.
type Value struct {
	*Node
	D    *Decoder
	Path string // such as spawn_policy.tools[1]
}

// Child returns the value of one of v's fields.
func (v Value) Child(f Field) Value {
	const longest = 200 // Each value inside copies the path, and a message shows half as much.
	return Value{f.Value, v.D, api.Head(strings.TrimPrefix(v.Path+"."+api.Head(f.Key, longest), "."), longest)}
}

// Get returns the value of a key, however it is spelt. Its Node is nil if there is none.
func (v Value) Get(name string) Value {
	if f, ok := lo.Find(v.Fields, func(f Field) bool { return Fold(f.Key) == Fold(name) }); ok {
		return v.Child(f)
	}
	return Value{}
}

// Without returns v less the fields that drop picks.
func (v Value) Without(drop func(Field) bool) Value {
	v.Node = new(*v.Node)
	v.Fields = slices.DeleteFunc(slices.Clone(v.Fields), drop)
	return v
}

// Elements returns the items of a list.
func (v Value) Elements() []Value {
	return lo.Map(v.Items, func(n *Node, i int) Value { return Value{n, v.D, fmt.Sprintf("%s[%d]", v.Path, i)} })
}

// Present reports whether v, taken from a [Set], has a value.
func (v Value) Present() bool { return v.Node != nil && v.Kind != KindNull }

// Fail records an error about v.
func (v Value) Fail(format string, args ...any) {
	v.D.Fail(v.Position, cmp.Or(v.Path, "the file"), format, args...)
}

// FailAs is [Value.Fail] with a code other than bad-file.
func (v Value) FailAs(code api.Code, format string, args ...any) {
	v.D.Add(&Problem{v.Position, code, v.Path + ": " + fmt.Sprintf(format, args...)})
}

// Warn records a warning about v.
func (v Value) Warn(format string, args ...any) { v.D.Warn(v.Position, v.Path, format, args...) }

// Want says what to write in v's place, unless ok, which it returns.
func (v Value) Want(ok bool, what string) bool {
	if !ok {
		pasted := v.Kind == KindText && strings.ContainsRune(v.Text, '\u00a0') // from a web page, and invisible
		v.Fail("write %s, not %s%s", what, v.Node, lo.Ternary(pasted, "; replace its no-break space with a plain one", ""))
	}
	return ok
}

// Is is [Value.Want] for a kind of node.
func (v Value) Is(k Kind, what string) bool { return v.Want(v.Kind == k, what) }

// Trimmed returns text without the space around it, and "" for any other kind. It reports nothing.
func (v Value) Trimmed() string {
	return lo.Ternary(v.Kind == KindText, strings.TrimSpace(v.Text), "")
}

// Prose reads text as it is.
func (v Value) Prose() string {
	return lo.Ternary(v.Is(KindText, "text, in quotes if need be"), v.Text, "")
}

// Word reads text without the space around it.
func (v Value) Word() string { return strings.TrimSpace(v.Prose()) }

// OneOf reads one of words, in any case.
func (v Value) OneOf(words ...string) string {
	word := strings.ToLower(strings.TrimSpace(v.Text))
	v.Want(v.Kind == KindText && slices.Contains(words, word), "one of "+strings.Join(words, ", "))
	return word
}

// maxNames bounds a list, whose names may be looked for on the disk, and variables, which
// each task of a file may copy.
const maxNames = api.MaxChildren

// Names reads a list of names, or one text with commas between them.
func (v Value) Names() []string {
	var names []string
	switch {
	case v.Kind == KindText:
		names = lo.Map(strings.Split(v.Text, ","), func(s string, _ int) string { return strings.TrimSpace(s) })
	case v.Is(KindList, "a list of names"):
		names = lo.Map(v.Elements(), func(e Value, _ int) string { return e.Word() })
	}
	if names = lo.Compact(names); len(names) > maxNames {
		v.FailAs(api.CodeTooLarge, "a list has at most %d names, not %d; remove some", maxNames, len(names))
		return nil
	}
	return names
}

// Literal reads an argument or a variable, where 1.10 and true are text.
func (v Value) Literal() string {
	if v.Kind == KindList || v.Kind == KindMap || v.Kind == KindNull {
		v.Fail("write text in quotes, not %s", v.Kind)
	} else if strings.ContainsRune(v.Text, 0) {
		v.Fail("a program cannot be given a NUL character; remove it")
	}
	return v.Text
}

// Literals reads the items of a list as [Value.Literal] does.
func (v Value) Literals() []string {
	return lo.Map(v.Elements(), func(e Value, _ int) string { return e.Literal() })
}
