// Package preflight has the checks that the client and the command line both make
// before a task is started.
package preflight

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/api"
)

var issueID = regexp.MustCompile(`^#\d{1,9}$`)

// IssueNumber returns the issue that an ID such as "#7" stands for.
func IssueNumber(id string) (number int, ok bool) {
	number, _ = strconv.Atoi(strings.TrimPrefix(id, "#"))
	return number, issueID.MatchString(id)
}

// CheckID refuses an ID that a root task cannot have.
func CheckID(id string) error {
	switch {
	case len(id) > api.MaxIDBytes:
		return api.Errorf(api.CodeTooLarge, "the ID has %d bytes; choose one of at most %d", len(id), api.MaxIDBytes)
	case strings.TrimSpace(id) == "":
		return api.Errorf(api.CodeBadArgument, "the ID is blank; give one, or leave it out to get a new one")
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		return api.Errorf(api.CodeBadArgument, "the ID %q has control characters or is not UTF-8; choose one of plain text", id)
	case issueID.MatchString(id):
		return api.Errorf(api.CodeBadArgument, "%s stands for an issue; choose another ID", id)
	case strings.HasPrefix(id, "baton:"):
		return api.Errorf(api.CodeBadArgument, "an ID that starts with baton: is for Baton's own workflows; choose another")
	}
	return nil
}
