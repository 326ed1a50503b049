package policy

import (
	"github.com/baton/baton/api"
)

// Propose records the pull request that a task has asked for, or has got.
func Propose(s *api.State, p api.Pull) Decision {
	if err := stale(s, p.Attempt); err != nil {
		return refuse(err)
	}
	return Decision{vital: s.Pull.Title == "" || p.URL != s.Pull.URL, apply: func() api.Reply {
		s.Pull = p
		s.Pull.Attempt = 0
		return api.Reply{}
	}}
}

// Undelivered turns the ending of a task that was done into that of one whose work
// did not reach the forge. It keeps its result.
func Undelivered(done api.Ending, id string, cause *api.Error) api.Ending {
	done.Status, done.Code = api.StatusFailed, cause.Code
	if cause.Code != api.CodeMergeConflict {
		done.Code = api.CodePushFailed
	}
	done.Reason = cause.Message + "\nThe work is safe on its branch, and `baton retry " + id + "` tries again."
	return done
}
