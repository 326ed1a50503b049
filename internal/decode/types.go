package decode

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Type is what a key takes: how its value is read, and how it looks to an editor.
type Type struct {
	// Read returns a value for the key's field, or nil to leave that as it is.
	Read   func(Value) any
	Schema *jsonschema.Schema

	Keys  Keys  // of a [Section] or a [Struct]
	Entry *Type // of a [Table]
}

// New returns a type that read reads.
func New[T any](schema *jsonschema.Schema, read func(Value) T) Type {
	return Type{Schema: schema, Read: func(v Value) any { return read(v) }}
}

// Like returns a type that looks like t to an editor, and that read reads.
func Like[T any](t Type, read func(Value) T) Type { return New(t.Schema, read) }

// Shape returns the schema of any value of the given JSON types. Items is for a list.
func Shape(items *jsonschema.Schema, types ...string) *jsonschema.Schema {
	if len(types) == 1 {
		return &jsonschema.Schema{Type: types[0], Items: items}
	}
	return &jsonschema.Schema{Types: types, Items: items}
}

var literal = Shape(nil, "string", "number", "boolean")

// The types that every kind of file has.
var (
	Prose = New(Shape(nil, "string"), Value.Prose)
	Word  = Like(Prose, Value.Word)
	Names = New(Shape(Word.Schema, "array", "string"), Value.Names)
	Flag  = New(Shape(nil, "boolean"), func(v Value) bool { return v.Is(KindBool, "true or false") && v.truth })
	// Money is an amount in USD, above zero.
	Money = New(&jsonschema.Schema{Type: "number", ExclusiveMinimum: new(0.0)}, money)
	// Priority is a number, or a word that stands for one.
	Priority = New(&jsonschema.Schema{AnyOf: []*jsonschema.Schema{Shape(nil, "integer"), OneOf(priorityWords...).Schema}}, priority)
	// Arguments are those of a program, and an Argv starts with the program.
	Arguments = New(Shape(literal, "array"), arguments)
	Argv      = Like(Arguments, argv)
	// Command is an argv, or a line for the shell.
	Command = New(Shape(literal, "string", "array"), command)
	// Variables are variables or headers. They may be secrets, so no message quotes one.
	Variables = New(&jsonschema.Schema{Type: "object", AdditionalProperties: literal}, variables)
	// JSONSchema needs [Decoder.CheckSchema].
	JSONSchema = New(Shape(nil, "object"), schema)
	// Later is for a key that the caller takes from the [Set], once the others are known.
	Later = Type{Read: func(Value) any { return nil }}
)

// OneOf is one of a few words, in any case.
func OneOf[T ~string](words ...T) Type {
	plain := lo.Map(words, func(word T, _ int) string { return string(word) })
	return New(&jsonschema.Schema{Enum: lo.ToAnySlice(plain)}, func(v Value) string { return v.OneOf(plain...) })
}

// Unbounded is small enough that a count of seconds fits a time.Duration.
const Unbounded = math.MaxInt32

// Whole is a whole number in a range.
func Whole(least, most int64) Type {
	return New(&jsonschema.Schema{Type: "integer", Minimum: new(float64(least))}, func(v Value) int64 { return v.Whole(least, most) })
}

// Whole reads a whole number in a range.
func (v Value) Whole(least, most int64) int64 {
	n, ok := v.number, v.Kind == KindNumber
	if v.D.Variables {
		i, err := strconv.Atoi(strings.TrimSpace(v.Text))
		n, ok = float64(i), err == nil
	}
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	if most == Unbounded && n <= Unbounded {
		what = fmt.Sprintf("a whole number, %d or more", least)
	}
	return lo.Ternary(v.Want(ok && n == math.Trunc(n) && float64(least) <= n && n <= float64(most), what), int64(n), 0)
}

// Struct is a map whose keys are laid over a copy of defaults. An unknown key is an error.
func Struct[T any](defaults T, keys Keys) Type {
	return Type{Keys: keys, Schema: keys.Schema(""), Read: func(v Value) any {
		into := defaults
		keys.Decode(v, &into, UnknownFails)
		return into
	}}
}

func money(v Value) api.Money {
	if !v.Is(KindNumber, "an amount in USD, such as 2.50") {
		return 0
	}
	amount, err := api.ParseBudget(v.number)
	if err != nil {
		v.Fail("%v", err)
	}
	return amount
}

var (
	priorities    = api.PriorityWords()
	priorityWords = slices.SortedFunc(slices.Values(lo.Keys(priorities)), func(a, b string) int { return priorities[a] - priorities[b] })
)

func priority(v Value) int {
	if v.Kind == KindNumber {
		return int(v.Whole(-1_000_000, 1_000_000))
	}
	n, ok := priorities[strings.ToLower(v.Text)]
	v.Want(ok, "a whole number or one of "+strings.Join(priorityWords, ", "))
	return n
}

func arguments(v Value) []string {
	if v.Kind != KindList {
		v.Fail(`write a list with one argument in each item, such as [go, vet] or [sh, -c, "a | b"], not %s`, v.Kind)
	}
	return v.Literals()
}

func argv(v Value) []string {
	argv := arguments(v)
	if v.Kind == KindList && (len(argv) == 0 || strings.TrimSpace(argv[0]) == "") {
		v.Fail("names no program; put one first in the list")
	}
	return argv
}

func command(v Value) []string {
	switch {
	case v.Trimmed() != "":
		return []string{"sh", "-c", v.Literal()}
	case v.Is(KindList, "a line for the shell, or a list of a program and its arguments"):
		return argv(v)
	}
	return nil
}

func variables(v Value) map[string]string {
	if v.Kind != KindMap {
		v.Fail("write a map, such as {NAME: value}, not %s", v.Kind)
	}
	if len(v.Fields) > maxNames {
		v.FailAs(api.CodeTooLarge, "has %d entries; keep at most %d", len(v.Fields), maxNames)
		return nil
	}
	vars := map[string]string{}
	for _, f := range v.Fields {
		if _, repeated := vars[f.Key]; repeated {
			v.D.Fail(f.Position, v.Path, "%s is set twice; keep one of them", f.Key)
		} else if f.Key == "" || strings.ContainsAny(f.Key, "=\x00\n") {
			v.D.Fail(f.Position, v.Path, "a name cannot be empty or contain =; write NAME: value")
		} else {
			vars[f.Key] = v.Child(f).Literal()
		}
	}
	return vars
}

func schema(v Value) json.RawMessage {
	if !v.Is(KindMap, "a JSON Schema, such as {type: object}") {
		return nil
	}
	data, err := json.Marshal(v.Node)
	if err == nil {
		err = v.D.CheckSchema(data)
	}
	if err != nil && api.AsError(err).Code == api.CodeTooLarge {
		v.FailAs(api.CodeTooLarge, "%v", err)
	} else if err != nil {
		v.Fail("%v", err)
	}
	return data
}
