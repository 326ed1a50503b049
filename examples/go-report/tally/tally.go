// Package tally counts repeated items.
package tally

import (
	"cmp"
	"slices"
)

// Entry is an item and how often it occurs.
type Entry struct {
	Item  string
	Count int
}

// Top returns the n most frequent items. Ties are in alphabetical order.
func Top(items []string, n int) []Entry {
	counts := map[string]int{}
	for _, item := range items {
		counts[item]++
	}
	var entries []Entry
	for item, count := range counts {
		entries = append(entries, Entry{item, count})
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Item, b.Item))
	})
	return entries[:min(max(n, 0), len(entries))]
}
