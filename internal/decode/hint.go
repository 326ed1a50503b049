package decode

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Meant returns the known name that name is a slip of the hand away from, if there is one.
// A name of 3 letters may have one slip, of 6 two, and of 12 three.
func Meant(name string, known []string) (meant string, found bool) {
	const most = 3
	if len(known) > api.MaxChildren {
		return "", false // The search is made for each mistake.
	}
	name, least := Fold(api.Head(name, 2*api.TitleBytes)), most+1
	for _, candidate := range known {
		folded := Fold(api.Head(candidate, 2*api.TitleBytes))
		letters := max(utf8.RuneCountInString(name), utf8.RuneCountInString(folded))
		allowed := min(letters/3, 2+letters/12, most)
		if n := slips(name, folded, allowed); n <= allowed && n < least {
			meant, least = candidate, n
		}
	}
	return meant, least <= most
}

// slips counts the letters that are wrong, missing or added, with two that have changed
// places as one. Past most, the count is only known to be higher.
func slips(a, b string, most int) int {
	x, y := []rune(a), []rune(b)
	if max(len(x)-len(y), len(y)-len(x)) > most {
		return most + 1
	}
	n := levenshtein.ComputeDistance(a, b)
	if n == 2 && len(x) == len(y) {
		i := 0
		for x[i] == y[i] {
			i++
		}
		if x[i], x[i+1] = x[i+1], x[i]; slices.Equal(x, y) {
			return 1
		}
	}
	return n
}

// Hint ends a message about an unknown name with the one that was meant, or else with
// those that are allowed, which are called what.
func Hint(name, what string, known []string) string {
	const most = 40
	if meant, ok := Meant(name, known); ok {
		return "did you mean " + api.Title(meant) + "?"
	}
	listed := strings.Join(lo.Map(known[:min(len(known), most)], func(s string, _ int) string { return api.Title(s) }), ", ")
	switch {
	case len(known) == 0:
		return "there are no other " + what
	case len(known) > most:
		return fmt.Sprintf("the %s are %s and %d more", what, listed, len(known)-most)
	}
	return fmt.Sprintf("the %s are %s", what, listed)
}
