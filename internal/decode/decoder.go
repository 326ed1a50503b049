// Package decode reads what operators write: roles, plans, task files, listeners and
// settings. It reads files, and knows nothing of what their keys mean.
//
// [YAML] and [JSON] parse a text to a [Node]. A table of [Keys] lays that node over a
// struct, and a [Decoder] collects every mistake with its line. The same table gives
// editors their JSON Schema, so a new key is one field and one line of a table:
//
//	{Name: "max_turns", Type: decode.Whole(1, 500), Doc: "Model calls."} // sets MaxTurns
package decode

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// MaxProblems is how many errors, and how many warnings, one file reports.
const MaxProblems = 25

// Decoder collects what is wrong with one file. It goes on after an error, so
// that one check shows them all.
type Decoder struct {
	Errors, Warnings []*Problem

	// File is the path of the file, for a value that must remember where it came from.
	File string
	// Variables is set where a variable may set the same keys as a file. A number
	// may then be text, and a key is spelt as its variable is, but for its case.
	Variables bool
	// Unknown, if set, says what is wrong with a key that is not among those here.
	Unknown func(name string, here Keys) string
	// CheckSchema judges each value of the type [JSONSchema].
	CheckSchema func(json.RawMessage) error
}

// Root returns a document, ready to be decoded.
func (d *Decoder) Root(n *Node) Value { return Value{Node: n, D: d} }

// Full reports whether further errors would be dropped, which spares the search for a hint.
func (d *Decoder) Full() bool { return len(d.Errors) >= MaxProblems }

// Add records an error.
func (d *Decoder) Add(p *Problem) {
	if !d.Full() {
		d.Errors = append(d.Errors, p)
	}
}

// Fail records an error about the key at path.
func (d *Decoder) Fail(at Position, path, format string, args ...any) {
	d.Add(BadFile(at, "%s: %s", api.Clip(path, 100), fmt.Sprintf(format, args...)))
}

// Warn records a warning about the key at path.
func (d *Decoder) Warn(at Position, path, format string, args ...any) {
	if len(d.Warnings) < MaxProblems {
		d.Warnings = append(d.Warnings, BadFile(at, "%s: %s", api.Clip(path, 100), fmt.Sprintf(format, args...)))
	}
}

// Problem is something wrong at a place in a file.
type Problem struct {
	Position
	Code    api.Code
	Message string
}

// BadFile returns a mistake in a file.
func BadFile(at Position, format string, args ...any) *Problem {
	const longest = 8 << 10 // It may quote the file, and is repeated for all who name a broken role.
	return &Problem{at, api.CodeBadFile, api.Clip(fmt.Sprintf(format, args...), longest)}
}

// TooLarge returns the problem of a file that passes a limit.
func TooLarge(at Position, format string, args ...any) *Problem {
	return &Problem{at, api.CodeTooLarge, fmt.Sprintf(format, args...)}
}

func tooDeep(at Position) *Problem {
	return TooLarge(at, "values are nested too deeply; flatten them")
}

// In words the problem as compilers do, so that an editor can jump to it.
func (p *Problem) In(path string) string {
	switch {
	case p.Col > 0:
		return fmt.Sprintf("%s:%d:%d: %s", path, p.Line, p.Col, p.Message)
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", path, p.Line, p.Message)
	}
	return path + ": " + p.Message
}

// Messages words the problems of the file at path, in the order of their lines. It is never nil.
func Messages(path string, problems []*Problem) []string {
	sorted := slices.SortedStableFunc(slices.Values(problems), func(a, b *Problem) int { return a.Line - b.Line })
	return lo.Map(sorted, func(p *Problem, _ int) string { return p.In(path) })
}

// Refusal joins the problems of the file at path into one error, which is nil if there are none.
func Refusal(path string, problems ...*Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return api.Errorf(problems[0].Code, "%s", strings.Join(Messages(path, problems), "\n"))
}

// ArgumentRefusal is [Refusal] for what came as an argument, in which a line means nothing.
func ArgumentRefusal(problems ...*Problem) error {
	if len(problems) == 0 {
		return nil
	}
	code := lo.Ternary(problems[0].Code == api.CodeBadFile, api.CodeBadArgument, problems[0].Code)
	return api.Errorf(code, "%s", strings.Join(lo.Map(problems, func(p *Problem, _ int) string { return p.Message }), "\n"))
}
