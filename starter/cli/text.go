package cli

import (
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// plain makes text safe for a terminal: it strips escape sequences, and every
// control character but the newline and the tab.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(s, "\ufffd")))
}

// oneLine is plain for text that must stay within its line or column.
func oneLine(s string) string { return strings.Join(strings.Fields(plain(s)), " ") }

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
