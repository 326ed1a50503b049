package policy

import (
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// This file keeps a workflow under the limits that Temporal has by default. One
// run may have 51,200 events, 50 MiB of history, 10,000 signals and 2,000 Updates,
// and one payload 2 MiB. A board, a lock and Control renew themselves, and a
// listener's run is one firing. The other limits are kept elsewhere:
//
//   - 10 Updates in flight, of 20 MiB in all: an agent's calls go one at a time,
//     and other callers wait.
//   - 4 MiB in a message or a transaction: children start in batches of 1 MiB.
//   - 2,000 pending children, activities, signals or cancels, and 8 MiB of mutable
//     state: a task has 1,000 children, a board 1,000 automatic tasks, and Control
//     wakes a few tasks at a time.
//   - 100 buffered events, or 2 MiB of them: Temporal repeats the workflow task.
//   - An ID of 1,000 bytes, or 255 on an SQL database: a longer child's is refused.
//   - 400 bytes in a summary: titles are cut to 120 bytes. Baton sets no memo.

const (
	// maxPayload leaves room for what Temporal wraps a payload in.
	maxPayload = 2<<20 - 4<<10
	// outcomeBytes is what a child's ending adds to its parent's state, and
	// spareBytes what nudges, warnings and a result do.
	outcomeBytes = 1200
	spareBytes   = 128 << 10
	// smallCall is the size of the largest result, answer or nudge that Baton's own clients send.
	smallCall = 8 << 10

	maxChanges = 1500
	// maxField keeps a request's names under the 2 KiB of a search attribute.
	maxField = 2000
)

// Load is what one run of a workflow has used of Temporal's limits.
type Load struct{ Events, Bytes, Signals, Updates int }

// Crowded reports whether a run should take on nothing more, so that the rest is
// left for finishing what it has begun.
func (l Load) Crowded() bool {
	return l.Events >= 25_000 || l.Bytes >= 25<<20 || l.Signals >= 5000 || l.Updates >= maxChanges
}

// Full reports whether a run has only enough left to stop its children and to end.
func (l Load) Full() bool {
	return l.Events >= 40_000 || l.Bytes >= 40<<20 || l.Signals >= 8000 || l.Updates >= 1980
}

// Worn reports whether an attempt that began in this run might not get to create
// all the children that it may.
func (l Load) Worn() bool { return l.Crowded() || l.Updates > maxChanges-api.MaxChildren }

// OutOfHistory is the error of a task whose run is full, and which cannot begin
// another because children of this one are still running.
func OutOfHistory(s *api.State) *api.Error {
	return api.Errorf(api.CodeHistoryLimit,
		"the task's history grew to what Temporal allows while its children ran, so they were stopped; all work is kept, and `baton retry %s` goes on",
		lo.Ternary(s.SpawnedBy == "", s.Root, s.ID))
}

// Oversized refuses a payload that Temporal would.
func Oversized(what string, payload any) *api.Error {
	if size := api.Size(payload); size > maxPayload {
		return api.Errorf(api.CodeTooLarge, "%s takes %d bytes as JSON, and Temporal takes 2 MiB at once; put long texts in files, or split the work into smaller tasks", what, size)
	}
	return nil
}

// The largest Updates that are sent. Temporal lets a larger one than it allows reach
// the workflow, and then terminates that. A task's agent sends one at a time, and a
// board may have to answer ten in one message.
const (
	MaxTaskCall  = 1792 << 10
	MaxBoardCall = 256 << 10
)

// Unsendable refuses an Update of more than the given size.
func Unsendable(call any, most int) *api.Error {
	if size := api.Size(call); size > most {
		return api.Errorf(api.CodeTooLarge, "the call has %d KiB of names and lists, and may have %d; send fewer or shorter ones", size>>10, most>>10)
	}
	return nil
}

// Unwieldy refuses a request with a name that is too long to label a task with,
// or to hand down to its children.
func Unwieldy(r api.Request) *api.Error {
	for _, f := range [][2]string{{"project", r.Project}, {"role", r.Role}, {"backend", r.Backend}, {"model", r.Model}, {"base", r.Base}, {"repo", r.Repo}, {"fork", r.Fork}} {
		if api.Clip(f[1], maxField) != f[1] {
			return api.Errorf(api.CodeTooLarge, "the request's %s has %d bytes; give one of at most %d", f[0], len(f[1]), maxField)
		}
	}
	return nil
}

// Room refuses a call, which the gate has decided, if the task's run or its state
// has no room for it. Whatever brings work to its end may use the room that other
// calls have to leave.
func Room(s *api.State, load Load, d Decision, call any) *api.Error {
	if !d.vital && load.Crowded() {
		return api.Errorf(api.CodeTooLarge,
			"task %s has had the %d changes, or the 25 MiB of history, that it may have at a stretch; the count starts again once its turn and its running children have ended. "+
				"Results, questions, answers, nudges, and collecting or cancelling a helper still work", s.ID, maxChanges).
			Allowing([]string{"return_result", "ask_user", "subagent_wait", "subagent_cancel"})
	}
	growth := api.Size(call)
	if len(d.adds) > 0 {
		growth = api.Size(d.adds) + api.Size(d.roles)
	}
	if d.free || d.vital && growth <= smallCall {
		return nil
	}
	for i, n := range d.adds {
		if id := s.ID + api.ChildSuffix(len(s.Children)+i, n.Role); len(id) > api.MaxColumnBytes {
			return api.Errorf(api.CodeTooLarge, "the new task's ID would have %d bytes, and Temporal takes %d; do the work yourself, or have the root started with a shorter ID", len(id), api.MaxColumnBytes)
		}
	}
	if api.Size(s)+growth+outcomeBytes*(Open(s)+lo.CountBy(d.adds, pending)) > maxPayload-spareBytes {
		return api.Errorf(api.CodeTooLarge,
			"task %s has no room for this: its children, their results and its todos have to fit in 2 MiB; send less, delete todos, or finish with what you have", s.ID)
	}
	return nil
}
