package agent

import (
	"regexp"
	"strings"

	"github.com/samber/lo"
)

// withNudges returns the message followed by the nudges, a blank line between each two.
func withNudges(message string, nudges []Nudge) string {
	texts := []string{message}
	for _, n := range nudges {
		texts = append(texts, n.Text)
	}
	return strings.Join(lo.Compact(texts), "\n\n")
}

func (t Turn) heard(nudges []Nudge) {
	if t.Heard == nil {
		return
	}
	for _, n := range nudges {
		t.Heard(n.ID)
	}
}

// isIn reports whether a message carries the nudge.
func (n Nudge) isIn(text string) bool {
	return regexp.MustCompile(`(^|[^[:alnum:]])` + regexp.QuoteMeta(n.ID) + `($|[^[:alnum:]])`).MatchString(text)
}
