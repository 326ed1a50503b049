package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter/internal/termtext"
)

func plain(s string) string   { return termtext.Plain(s) }
func oneLine(s string) string { return termtext.OneLine(s) }

// endLine adds the newline that keeps what follows s off its last line.
func endLine(s string) string {
	if s == "" || strings.HasSuffix(s, "\n") {
		return s
	}
	return s + "\n"
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// writeResult writes an agent's result: byte for byte to a file or a pipe, and
// as plain text to a terminal.
func writeResult(w io.Writer, text string) error {
	if isTerminal(w) {
		text = endLine(plain(text))
	}
	_, err := io.WriteString(w, text)
	return err
}

// writeJSON writes v as one document. JSON lets some characters through that act on
// a terminal, so there they are escaped, which leaves the values as they are.
func writeJSON(w io.Writer, v any, indent string) error {
	var doc strings.Builder
	enc := json.NewEncoder(&doc)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		return err
	}
	text := doc.String()
	if isTerminal(w) {
		text = api.Visible(text)
	}
	_, err := io.WriteString(w, text)
	return err
}
