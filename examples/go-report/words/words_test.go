package words

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"":                   nil,
		"Hello, world!":      {"hello", "world"},
		"'Don't', she said.": {"don't", "she", "said"},
		"Café\r\nnaïve 42":   {"café", "naïve", "42"},
	} {
		if got := Split(text); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", text, got, want)
		}
	}
}
