package api

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sizes, as encoded in JSON, of the text that history holds. They keep the
// state of a task with [MaxChildren] children under Temporal's payload limit.
const (
	InlineBytes  = 200
	PreviewBytes = 100
	TitleBytes   = 120
	ReasonBytes  = 300
)

// Text is a prompt or a result. A short one is held whole and is a plain JSON
// string. A long one is in the store, and this is its reference.
type Text struct {
	Preview string `json:"preview"` // the whole text when Ref is empty
	Ref     string `json:"ref"`
	Size    int    `json:"size"`
}

// storedText is Text without its JSON methods.
type storedText Text

// Inline returns a Text that holds s whole.
func Inline(s string) Text { return Text{Preview: s} }

// Len returns the size of the whole text, in bytes.
func (t Text) Len() int {
	if t.Ref == "" {
		return len(t.Preview)
	}
	return t.Size
}

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	if t.Ref == "" {
		return json.Marshal(t.Preview)
	}
	return json.Marshal(storedText(t))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	*t = Text{}
	if data[0] == '{' {
		return json.Unmarshal(data, (*storedText)(t))
	}
	return json.Unmarshal(data, &t.Preview)
}

// Clip shortens s, with an ellipsis, until it takes at most n bytes in JSON.
func Clip(s string, n int) string {
	const ellipsis = "…"
	size, cut := 0, 0
	for i, r := range s {
		if size <= n-len(ellipsis) {
			cut = i
		}
		if size += encodedLen(r); size > n {
			return s[:cut] + ellipsis
		}
	}
	return s
}

func encodedLen(r rune) int {
	switch {
	case strings.ContainsRune("\"\\\n\r\t", r):
		return len(`\n`)
	case r < ' ' || strings.ContainsRune("<>&\u2028\u2029\ufffd", r):
		return len(`\u0000`)
	}
	return utf8.RuneLen(r)
}

// Title returns the first line of s that has text, without control characters
// and short enough for a list.
func Title(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return Clip(strings.Join(words, " "), TitleBytes)
}

// CheckPrompt refuses a prompt that is blank or too large.
func CheckPrompt(field, prompt string) error {
	switch {
	case len(prompt) > MaxPromptBytes:
		return Errorf(CodeTooLarge, "%s is larger than 1 MiB; put the bulk in a file and name the file", field)
	case strings.TrimSpace(prompt) == "":
		return Errorf(CodeBadArgument, "%s is empty; say what the task should do", field)
	}
	return nil
}

// Literal makes one line of text safe in the Markdown that Temporal's Web UI
// renders, where it could otherwise be a link or load an image.
func Literal(s string) string { return "`" + strings.ReplaceAll(Title(s), "`", "'") + "`" }

// Summary is the line by which the Web UI shows a task.
func Summary(role, title string) string { return Literal(role + ": " + title) }

// Head returns the first n bytes of s, or fewer so as not to split a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Visible spells out, as JSON would, the characters that act on a terminal or
// reorder a line. It drops nothing: a reviewer must see it all.
func Visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
