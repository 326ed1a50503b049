package roles

import (
	"fmt"
	"strings"

	"github.com/baton/baton/api"
)

// Bounds on the text that is taken from a forge.
const (
	forgeBodyBytes = 64 << 10
	remarkBytes    = 8 << 10
	feedbackBytes  = 48 << 10
)

// ForgeBody returns the body of the issue that is made from one on a forge.
func ForgeBody(from api.ForgeIssue, author, body string, mayPropose bool) string {
	source := fmt.Sprintf("This is %s, which %s opened: %s", from, api.Title(author), from.URL)
	if mayPropose {
		source += fmt.Sprintf("\nWhen the work is ready, call create_pr, and end its body with %q.", from.Closes())
	}
	return strings.TrimSpace(excerpt(body, forgeBodyBytes) + "\n\n" + source)
}

// Remark is a comment on a pull request, or one of its checks that failed.
type Remark struct {
	ID                 string
	Heading, URL, Text string
}

// Feedback returns the note with which an issue is sent back, and how many of the
// remarks fit in it.
func Feedback(pull string, remarks []Remark) (note string, fitted int) {
	note = fmt.Sprintf("The pull request %s has feedback. Its work is in your files: deal with each point, and your changes are added to it.", pull)
	for _, r := range remarks {
		part := "\n\n" + strings.TrimSpace(api.Clip(strings.Join(strings.Fields(r.Heading+" "+r.URL), " "), remarkBytes))
		if text := excerpt(r.Text, remarkBytes); text != "" {
			part += "\n" + fenced(text)
		}
		if fitted > 0 && len(note)+len(part) > feedbackBytes {
			break
		}
		note, fitted = note+part, fitted+1
	}
	return note, fitted
}

func excerpt(text string, limit int) string {
	text = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\x00", "").Replace(text))
	if len(text) > limit {
		return api.Head(text, limit) + "\n[The rest is on the forge.]"
	}
	return text
}
