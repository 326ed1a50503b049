package roles

import (
	"encoding/json"
	"fmt"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// kind is the type of a node, worded for a message.
type kind string

const (
	kindNull   kind = "nothing"
	kindBool   kind = "true or false"
	kindNumber kind = "a number"
	kindText   kind = "text"
	kindList   kind = "a list"
	kindMap    kind = "a map"
)

// maxDepth is how deeply a document may nest.
const maxDepth = 64

// position is a place in a file, from 1. Zero is unknown.
type position struct{ line, col int }

// node is a value in a document's syntax tree. All three formats parse to it,
// with aliases resolved, so that one decoder serves them.
type node struct {
	position
	kind   kind
	text   string // a scalar, as written
	number float64
	truth  bool
	items  []*node
	fields []field
	size   int // in bytes, with every alias written out
}

// field is an entry of a map, at the position of its key.
type field struct {
	position
	key   string
	value *node
}

// field finds a key of a map, however it is spelt.
func (n *node) field(name string) (field, bool) {
	return lo.Find(n.fields, func(f field) bool { return foldKey(f.key) == foldKey(name) })
}

// String describes the value for a message.
func (n *node) String() string {
	switch n.kind {
	case kindText:
		return fmt.Sprintf("the text %q", api.Clip(n.text, 60))
	case kindBool, kindNumber:
		return api.Clip(n.text, 60)
	default:
		return string(n.kind)
	}
}

// MarshalJSON implements [json.Marshaler].
func (n *node) MarshalJSON() ([]byte, error) {
	switch n.kind {
	case kindBool:
		return json.Marshal(n.truth)
	case kindNumber:
		if json.Valid([]byte(n.text)) {
			return []byte(n.text), nil // keeps the digits that a float would lose
		}
		return json.Marshal(n.number)
	case kindText:
		return json.Marshal(n.text)
	case kindList:
		return json.Marshal(append([]*node{}, n.items...))
	case kindMap:
		object := make(map[string]*node, len(n.fields))
		for _, f := range n.fields {
			object[f.key] = f.value
		}
		return json.Marshal(object)
	default:
		return []byte("null"), nil
	}
}

// problem is something wrong at a place in a file.
type problem struct {
	position
	code    api.Code
	message string
}

func badFile(at position, format string, args ...any) *problem {
	const longest = 8 << 10 // It may quote the file, and is repeated for all who name a broken role.
	return &problem{at, api.CodeBadFile, api.Clip(fmt.Sprintf(format, args...), longest)}
}

func tooLarge(at position, format string, args ...any) *problem {
	return &problem{at, api.CodeTooLarge, fmt.Sprintf(format, args...)}
}

func tooDeep(at position) *problem {
	return tooLarge(at, "values are nested too deeply; flatten them")
}

// in words the problem as compilers do, so that an editor can jump to it.
func (p *problem) in(path string) string {
	switch {
	case p.col > 0:
		return fmt.Sprintf("%s:%d:%d: %s", path, p.line, p.col, p.message)
	case p.line > 0:
		return fmt.Sprintf("%s:%d: %s", path, p.line, p.message)
	}
	return path + ": " + p.message
}
