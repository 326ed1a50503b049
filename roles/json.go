package roles

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseJSON does not go through the YAML parser, which would accept what no
// other reader of the file does, and reads some of JSON's numbers as text.
func parseJSON(text string) (*node, *problem) {
	r := &jsonReader{text: text, dec: json.NewDecoder(strings.NewReader(text)), at: position{1, 1}}
	r.dec.UseNumber()
	// Only a whole pass reports the true offset of a syntax error.
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, badFile(r.seek(max(int(err.Offset)-1, 0)),
			"not valid JSON: %v; correct it, or use YAML for comments and trailing commas", err)
	}
	return r.value(0)
}

// jsonReader builds nodes from text that is known to be valid.
type jsonReader struct {
	text   string
	dec    *json.Decoder
	offset int
	at     position // of offset
}

// seek moves forward to offset, and returns its position.
func (r *jsonReader) seek(offset int) position {
	passed := r.text[r.offset:offset]
	if i := strings.LastIndexByte(passed, '\n'); i >= 0 {
		r.at = position{r.at.line + strings.Count(passed, "\n"), 1}
		passed = passed[i+1:]
	}
	r.at.col += utf8.RuneCountInString(passed)
	r.offset = offset
	return r.at
}

func (r *jsonReader) value(depth int) (*node, *problem) {
	rest := strings.TrimLeft(r.text[r.dec.InputOffset():], " \t\n,:")
	n := &node{position: r.seek(len(r.text) - len(rest)), kind: kindNull}
	if depth > maxDepth {
		return nil, tooDeep(n.position)
	}
	token, err := r.dec.Token()
	if err != nil {
		return nil, badFile(n.position, "not valid JSON: %v; correct it", err)
	}
	switch t := token.(type) {
	case nil:
		n.text = "null"
	case bool:
		n.kind, n.text, n.truth = kindBool, strconv.FormatBool(t), t
	case json.Number:
		n.kind, n.text, n.number = kindNumber, t.String(), parseNumber(t.String())
	case string:
		n.kind, n.text = kindText, t
	case json.Delim:
		for r.dec.More() {
			item, p := r.value(depth + 1)
			if p != nil {
				return nil, p
			}
			n.items = append(n.items, item)
		}
		_, _ = r.dec.Token() // the closing bracket
		n.kind = kindList
		if t == '{' {
			for i := 0; i < len(n.items); i += 2 {
				n.fields = append(n.fields, field{n.items[i].position, n.items[i].text, n.items[i+1]})
			}
			n.kind, n.items = kindMap, nil
		}
	}
	return n, nil
}
