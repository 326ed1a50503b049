package api

import (
	"encoding/json"
	"errors"
	"strings"

	"go.temporal.io/api/serviceerror"
)

// MaxColumnBytes is how long a workflow's ID or a search attribute can be in a
// cluster's SQL database.
const MaxColumnBytes = 255

// Size returns the bytes that a value takes as a payload.
func Size(payload any) int {
	data, _ := json.Marshal(payload) // What cannot be encoded is not sent either.
	return len(data)
}

// engineLimit returns the code and the remedy for an error in which Temporal says
// that one of its own limits was reached. Baton's bounds keep under the default
// ones, but a cluster may have lower. Temporal names most of them only in words.
func engineLimit(err error) (code Code, remedy string) {
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(err.Error(), phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case says("limit on the total number of distinct updates", "execution limit for signal events",
		"history size exceeds limit", "history count exceeds limit", "mutable state size exceeds limit"):
		return CodeHistoryLimit, "Temporal takes no more in this run of the workflow. For a task, `baton cancel` and then `baton retry` go on in a new one, with its work."
	case says("[TMPRL1103]", "exceeds size limit", "size exceeds limit", "length exceeds limit", "larger than max"):
		return CodeTooLarge, "That is more than Temporal takes at once. Put the bulk in a file, or split the work."
	case errors.As(err, new(*serviceerror.ResourceExhausted)):
		return CodeBusy, "Temporal is at a limit on its load. Try again."
	}
	return CodeInternal, ""
}
