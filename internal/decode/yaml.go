package decode

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// MaxExpandedBytes bounds any YAML file that Baton reads, with its aliases written out.
const MaxExpandedBytes = 2 * api.MaxFileBytes

// The parser's time and memory grow with the square of these.
const (
	maxTokens   = 40_000
	maxKeyBytes = 256
	maxIndent   = 4 * MaxDepth
)

const (
	// maxPathBytes bounds the keys above a value, which the parser copies for each one.
	maxPathBytes = 2000
	// maxTabWork bounds the tabs of each line times its length. In quotes, the lexer
	// goes from every tab to the end of its line.
	maxTabWork = 100_000_000
)

// decimal matches the numbers, such as 2e6, that the parser leaves as text.
var decimal = regexp.MustCompile(`^[-+]?\d+(\.\d*)?([eE][-+]?\d+)?$`)

// YAML returns the one document in text, which is null if there is none.
func YAML(text string) (*Node, *Problem) {
	if p := checkTabs(text); p != nil {
		return nil, p
	}
	tokens := tokenize(text)
	if p := checkTokens(tokens); p != nil {
		return nil, p
	}
	// The decoder finds repeated keys itself, in any letter case.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		at, cause := Position{Line: 1}, err.Error()
		if e, ok := errors.AsType[yaml.Error](err); ok {
			at, cause = positionOf(e.GetToken()), e.GetMessage() // without the source, which may hold a key
		}
		if line, _ := lo.Nth(strings.Split(text, "\n"), at.Line-1); strings.Contains(line, "\u00a0") {
			return nil, BadFile(at, "not valid YAML: the line has a no-break space, as text copied from a web page does; retype its spaces")
		}
		return nil, BadFile(at, `not valid YAML: %s; indent with spaces, close every bracket and quote, and quote text that contains ": "`, cause)
	}
	root := &Node{Kind: KindNull}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType || doc.Body.Type() == ast.NullType {
			continue
		}
		if root.Kind != KindNull {
			return nil, BadFile(positionOf(doc.Body.GetToken()), "a second YAML document starts here; give it a file of its own")
		}
		var p *Problem
		if root, p = (anchors{}).convert(doc.Body); p != nil {
			return nil, p
		}
	}
	return root, nil
}

func checkTabs(text string) *Problem {
	number, work := 0, 0
	for line := range strings.Lines(text) {
		if number, work = number+1, work+strings.Count(line, "\t")*len(line); work > maxTabWork {
			return TooLarge(Position{Line: number}, "there are too many tabs in lines this long; break the lines, or use JSON")
		}
	}
	return nil
}

// openKey is a key whose value has not ended.
type openKey struct{ brackets, indent, pathBytes int }

// checkTokens refuses a document that the parser would take minutes over.
func checkTokens(tokens token.Tokens) *Problem {
	if len(tokens) > maxTokens {
		return TooLarge(positionOf(tokens[maxTokens]), "there are more than %d YAML tokens; remove some, or use JSON", maxTokens)
	}
	var keys []openKey
	var brackets, line, indent, lastBytes int
	for _, t := range tokens {
		if t.Position.Line != line {
			line, indent = t.Position.Line, t.Position.Column
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			if t.Position.Column > maxIndent {
				return tooDeep(positionOf(t))
			}
		case token.MappingValueType:
			if t.Prev != nil && len(t.Prev.Value) > maxKeyBytes {
				return BadFile(positionOf(t), `the text before this ": " is too long for a key; put the whole value in quotes`)
			}
			keys = lo.DropRightWhile(keys, func(k openKey) bool {
				return k.brackets > brackets || k.brackets == brackets && (brackets > 0 || k.indent >= indent)
			})
			keys = append(keys, openKey{brackets, indent, lo.LastOrEmpty(keys).pathBytes + lastBytes + 1})
			if keys[len(keys)-1].pathBytes > maxPathBytes {
				return tooDeep(positionOf(t))
			}
		case token.CommentType:
		default:
			lastBytes = len(t.Value)
		}
		if brackets > MaxDepth {
			return tooDeep(positionOf(t))
		}
	}
	return nil
}

func positionOf(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{Line: 1}
	}
	return Position{t.Position.Line, t.Position.Column}
}

// parseNumber returns NaN, which every range check refuses, for anything that
// is not a decimal number.
func parseNumber(text string) float64 {
	v, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		return math.NaN()
	}
	return v
}

// anchors holds the values that an alias may name. An alias shares its value
// and adds to the size, so a bomb is measured without being set off.
type anchors map[string]*Node

func (a anchors) convert(from ast.Node) (*Node, *Problem) {
	if from == nil {
		return &Node{Kind: KindNull}, nil
	}
	t := from.GetToken()
	n := &Node{Position: positionOf(t), Text: t.Value, size: len(t.Value) + 1}
	switch from := from.(type) {
	case *ast.NullNode:
		n.Kind = KindNull
		if t.Type == token.ImplicitNullType {
			n.Text = ""
		}
	case *ast.BoolNode:
		n.Kind, n.truth = KindBool, from.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.Kind, n.number = KindNumber, parseNumber(n.Text)
	case *ast.StringNode:
		n.Kind, n.Text = KindText, from.Value
		if t.Type == token.StringType && decimal.MatchString(n.Text) {
			n.Kind, n.number = KindNumber, parseNumber(n.Text)
		}
	case *ast.LiteralNode:
		n.Kind, n.Text, n.size = KindText, from.Value.Value, len(from.Value.Value)+1
	case *ast.MappingKeyNode:
		return a.convert(from.Value)
	case *ast.AnchorNode:
		value, p := a.convert(from.Value)
		a[from.Name.GetToken().Value] = value
		return value, p
	case *ast.AliasNode:
		if value := a[from.Value.GetToken().Value]; value != nil {
			return value, nil
		}
		return nil, BadFile(n.Position, "this alias has no anchor before it; put text that starts with * in quotes")
	case *ast.TagNode:
		return a.tagged(from)
	case *ast.SequenceNode:
		n.Kind = KindList
		for _, v := range from.Values {
			item, p := a.convert(v)
			if p != nil {
				return nil, p
			}
			n.Items, n.size = append(n.Items, item), n.size+item.size
		}
	case *ast.MappingNode:
		if p := a.fill(n, from.Values); p != nil {
			return nil, p
		}
	default:
		return nil, BadFile(n.Position, "this is not a YAML value; put it in quotes")
	}
	if n.size > MaxExpandedBytes {
		return nil, TooLarge(n.Position, "YAML aliases expand this value past %d MiB; remove some", MaxExpandedBytes>>20)
	}
	return n, nil
}

func (a anchors) tagged(from *ast.TagNode) (*Node, *Problem) {
	tag := from.Start.Value
	if !strings.HasPrefix(tag, "!!") {
		return nil, BadFile(positionOf(from.Start), "the YAML tag %s means nothing here; put text that starts with ! in quotes", tag)
	}
	n, p := a.convert(from.Value)
	if p == nil && tag == "!!str" && n.Kind != KindList && n.Kind != KindMap {
		n = &Node{Position: n.Position, Kind: KindText, Text: n.Text, size: n.size}
	}
	return n, p
}

// fill makes n a map of entries, and of what their merge keys (<<) bring in.
func (a anchors) fill(n *Node, entries []*ast.MappingValueNode) *Problem {
	n.Kind = KindMap
	var merged []*Node
	seen := map[string]bool{}
	for _, entry := range entries {
		value, p := a.convert(entry.Value)
		if p != nil {
			return p
		}
		n.size += value.size
		if entry.Key.IsMergeKey() {
			if value.Kind == KindList {
				merged = append(merged, value.Items...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		key, p := a.convert(entry.Key)
		if p != nil {
			return p
		}
		n.Fields, n.size = append(n.Fields, Field{key.Position, key.Text, value}), n.size+key.size
		seen[key.Text] = true
	}
	if n.size > MaxExpandedBytes {
		return nil // convert refuses it
	}
	for _, m := range merged {
		if m.Kind != KindMap {
			return BadFile(m.Position, "<< merges maps, not %s; name the anchor of a map", m)
		}
		for _, f := range m.Fields {
			if !seen[f.Key] {
				n.Fields, seen[f.Key] = append(n.Fields, f), true
			}
		}
	}
	if len(n.Fields) > 0 {
		n.Position = n.Fields[0].Position
	}
	return nil
}
