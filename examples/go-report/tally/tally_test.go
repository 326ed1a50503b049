package tally

import (
	"slices"
	"testing"
)

func TestTop(t *testing.T) {
	items := []string{"c", "b", "a", "b"}
	for n, want := range map[int][]Entry{
		0: nil,
		2: {{"b", 2}, {"a", 1}},
		9: {{"b", 2}, {"a", 1}, {"c", 1}},
	} {
		if got := Top(items, n); !slices.Equal(got, want) {
			t.Errorf("Top(%q, %d) = %v, want %v", items, n, got, want)
		}
	}
}
