package roles

import (
	"fmt"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

// This file bounds the compiling of a schema.
const (
	// maxSchemaParts counts the values other than strings. The compiler's time grows
	// with their square.
	maxSchemaParts = 5000
	// maxPlaceBytes bounds the sum of the values' addresses, which the compiler writes out.
	maxPlaceBytes = 8 << 20
	// maxPatternBytes bounds one pattern as it is written, and maxPatternSteps all of a
	// schema's, with each count such as {1000} multiplied out.
	maxPatternBytes = 10_000
	maxPatternSteps = 200_000
)

// schemaSize is what has been counted of one schema.
type schemaSize struct {
	parts, placeBytes, patternSteps int
	// excess is the first bound that it has passed.
	excess error

	patterns map[string]*pattern
	// meter is set once a value is being checked.
	meter *meter
	// anchors are the places that a $dynamicRef may lead to.
	anchors []string
	// contextual is set if a part's verdict may depend on the way that led to it.
	contextual bool
}

// cost is the whole size, in parts.
func (s *schemaSize) cost() int {
	return max(s.parts, s.placeBytes/(maxPlaceBytes/maxSchemaParts), min(s.patternSteps, maxPatternSteps)/(maxPatternSteps/maxSchemaParts))
}

func (s *schemaSize) exceed(format string, args ...any) {
	if s.excess == nil {
		s.excess = api.Errorf(api.CodeTooLarge, "this JSON Schema "+format, args...)
	}
}

// measure counts v, which is at path and has an address of that length. It knows no
// keywords, because a $ref can make a schema of any value.
func (s *schemaSize) measure(v any, path []string, length int) {
	const overhead = 64
	if _, text := v.(string); !text {
		s.parts++
	}
	switch s.placeBytes += length + overhead; {
	case s.parts > maxSchemaParts:
		s.exceed("has more than %d parts, counting all but its strings; put what repeats in $defs, and leave out the rest", maxSchemaParts)
	case s.placeBytes > maxPlaceBytes:
		s.exceed("has too many values under names that long; shorten its names, or leave some values out")
	case len(path) > decode.MaxDepth:
		s.exceed("is nested more than %d deep; move the inner parts to $defs", decode.MaxDepth)
	}
	if s.excess != nil {
		return
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			s.measure(item, append(path, strconv.Itoa(i)), length+len("/0"))
		}
	case map[string]any:
		for _, key := range []string{"$id", "id"} {
			id, _ := v[key].(string)
			length += len(id)
		}
		if _, ok := v["$dynamicAnchor"].(string); ok {
			s.anchors = append(s.anchors, address(path))
		}
		for key, item := range v {
			s.measure(item, append(path, key), length+len(key))
		}
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func address(path []string) string {
	var pointer strings.Builder
	for _, key := range path {
		pointer.WriteString("/" + url.PathEscape(pointerEscapes.Replace(key)))
	}
	return schemaURL + "#" + pointer.String()
}

// A pattern is a regular expression that a meter can stop in the middle of a long text.
type pattern struct {
	*regexp.Regexp
	size *schemaSize
}

// MatchString implements [jsonschema.Regexp].
func (p *pattern) MatchString(text string) bool {
	return p.MatchReader(meteredText{strings.NewReader(text), p.size.meter})
}

// pattern is the compiler's [jsonschema.RegexpEngine].
func (s *schemaSize) pattern(source string) (jsonschema.Regexp, error) {
	if known := s.patterns[source]; known != nil {
		return &pattern{known.Regexp, s}, nil
	}
	if len(source) > maxPatternBytes {
		s.exceed("has a pattern of more than %d bytes; shorten it", maxPatternBytes)
		return nil, fmt.Errorf("a pattern has at most %d bytes", maxPatternBytes)
	}
	if s.excess != nil && s.meter == nil {
		return nil, s.excess
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil || s.meter != nil { // The format "regex" only asks whether a text parses.
		return nil, err
	}
	if s.patternSteps += patternSteps(parsed); s.patternSteps > maxPatternSteps {
		s.exceed("has patterns that repeat too much; use fewer counts such as {1000}, or maxLength")
		return nil, s.excess
	}
	compiled, err := regexp.Compile(source)
	s.patterns[source] = &pattern{compiled, s}
	return s.patterns[source], err
}

func patternSteps(re *syntax.Regexp) int {
	steps := 1 + len(re.Rune)
	if re.Op == syntax.OpCharClass { // Its copies share its ranges, which are small beside a step.
		steps = 1 + len(re.Rune)/64
	}
	for _, sub := range re.Sub {
		steps += patternSteps(sub)
	}
	if re.Op == syntax.OpRepeat {
		steps *= max(re.Min, re.Max, 1)
	}
	return steps
}
