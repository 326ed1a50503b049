package decode

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// JSON returns the value in text. It does not go through the YAML parser, which would
// accept what no other reader of the file does, and reads some of JSON's numbers as text.
func JSON(text string) (*Node, *Problem) {
	r := &jsonReader{text: text, dec: json.NewDecoder(strings.NewReader(text)), at: Position{1, 1}}
	r.dec.UseNumber()
	// Only a whole pass reports the true offset of a syntax error.
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, BadFile(r.seek(max(int(err.Offset)-1, 0)),
			"not valid JSON: %v; correct it, or use YAML for comments and trailing commas", err)
	}
	return r.value(0)
}

// jsonReader builds nodes from text that is known to be valid.
type jsonReader struct {
	text   string
	dec    *json.Decoder
	offset int
	at     Position // of offset
}

// seek moves forward to offset, and returns its position.
func (r *jsonReader) seek(offset int) Position {
	passed := r.text[r.offset:offset]
	if i := strings.LastIndexByte(passed, '\n'); i >= 0 {
		r.at = Position{r.at.Line + strings.Count(passed, "\n"), 1}
		passed = passed[i+1:]
	}
	r.at.Col += utf8.RuneCountInString(passed)
	r.offset = offset
	return r.at
}

func (r *jsonReader) value(depth int) (*Node, *Problem) {
	rest := strings.TrimLeft(r.text[r.dec.InputOffset():], " \t\r\n,:")
	start := len(r.text) - len(rest)
	n := &Node{Position: r.seek(start), Kind: KindNull}
	if depth > MaxDepth {
		return nil, tooDeep(n.Position)
	}
	token, err := r.dec.Token()
	if err != nil {
		return nil, BadFile(n.Position, "not valid JSON: %v; correct it", err)
	}
	switch t := token.(type) {
	case nil:
		n.Text = "null"
	case bool:
		n.Kind, n.Text, n.truth = KindBool, strconv.FormatBool(t), t
	case json.Number:
		n.Kind, n.Text, n.number = KindNumber, t.String(), parseNumber(t.String())
	case string:
		n.Kind, n.Text = KindText, t
	case json.Delim:
		for r.dec.More() {
			item, p := r.value(depth + 1)
			if p != nil {
				return nil, p
			}
			n.Items = append(n.Items, item)
		}
		_, _ = r.dec.Token() // the closing bracket
		n.Kind, n.Text = KindList, r.text[start:r.dec.InputOffset()]
		if t == '{' {
			for i := 0; i < len(n.Items); i += 2 {
				n.Fields = append(n.Fields, Field{n.Items[i].Position, n.Items[i].Text, n.Items[i+1]})
			}
			n.Kind, n.Items = KindMap, nil
		}
	}
	return n, nil
}
