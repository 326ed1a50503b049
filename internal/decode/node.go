package decode

import (
	"encoding/json"
	"fmt"

	"github.com/baton/baton/api"
)

// Kind is the type of a node, worded for a message.
type Kind string

// The kinds of node.
const (
	KindNull   Kind = "nothing"
	KindBool   Kind = "true or false"
	KindNumber Kind = "a number"
	KindText   Kind = "text"
	KindList   Kind = "a list"
	KindMap    Kind = "a map"
)

// MaxDepth is how deeply a document may nest.
const MaxDepth = 64

// Position is a place in a file, from 1. Zero is unknown.
type Position struct{ Line, Col int }

// Node is a value in a document's syntax tree. Every format parses to it,
// with aliases resolved, so that one decoder serves them.
type Node struct {
	Position
	Kind   Kind
	Text   string // a scalar as it is written, and in JSON any value
	Items  []*Node
	Fields []Field

	number float64
	truth  bool
	size   int // in bytes, with every alias written out
}

// Field is an entry of a map, at the position of its key.
type Field struct {
	Position
	Key   string
	Value *Node
}

// String describes the value for a message.
func (n *Node) String() string {
	switch n.Kind {
	case KindText:
		return fmt.Sprintf("the text %q", api.Clip(n.Text, 60))
	case KindBool, KindNumber:
		return api.Clip(n.Text, 60)
	default:
		return string(n.Kind)
	}
}

// MarshalJSON implements [json.Marshaler].
func (n *Node) MarshalJSON() ([]byte, error) {
	switch n.Kind {
	case KindBool:
		return json.Marshal(n.truth)
	case KindNumber:
		if json.Valid([]byte(n.Text)) {
			return []byte(n.Text), nil // keeps the digits that a float would lose
		}
		return json.Marshal(n.number)
	case KindText:
		return json.Marshal(n.Text)
	case KindList:
		return json.Marshal(append([]*Node{}, n.Items...))
	case KindMap:
		object := make(map[string]*Node, len(n.Fields))
		for _, f := range n.Fields {
			object[f.Key] = f.Value
		}
		return json.Marshal(object)
	default:
		return []byte("null"), nil
	}
}
