// Package words splits text into words.
package words

import (
	"strings"
	"unicode"
)

// Split returns the words of text in lower case. An apostrophe inside a word is
// part of it, and one at either end is a quotation mark.
func Split(text string) []string {
	var words []string
	for _, field := range strings.FieldsFunc(strings.ToLower(text), isSeparator) {
		if word := strings.Trim(field, "'"); word != "" {
			words = append(words, word)
		}
	}
	return words
}

func isSeparator(r rune) bool {
	return r != '\'' && !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit)
}
