package tree

import (
	"context"
	"fmt"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// addNeeds says who in a task's tree waits for a person, and why. Every ancestor
// says it too, so that whoever watches the root sees it.
func (w walk) addNeeds(ctx context.Context, s *api.State, task *api.Task) error {
	need := func(of *api.Task, kind api.NeedKind, text api.Text) error {
		question, err := w.Store.Head(ctx, text, api.InlineResultBytes)
		of.Needs = []api.Need{{TaskID: of.ID, Kind: kind, Question: question}}
		of.Status, of.WaitingOn = api.StatusWaiting, waitingOn(of.ID, of.Needs)
		return err
	}
	if policy.Asking(s) {
		if err := need(task, api.NeedAnswer, s.Turn.Question.Text); err != nil {
			return err
		}
	}
	for i := range task.Children {
		child := &task.Children[i]
		if s.Outcome == nil && policy.AwaitsApproval(s, i) {
			if err := need(child, api.NeedApproval, s.Children[i].Prompt); err != nil {
				return err
			}
		}
		task.Needs = append(task.Needs, child.Needs...)
	}
	if len(task.Needs) > 0 && !task.Status.Ended() {
		task.WaitingOn = waitingOn(task.ID, task.Needs)
	}
	return nil
}

func waitingOn(id string, needs []api.Need) string {
	first := needs[0]
	verb := map[api.NeedKind]string{api.NeedAnswer: "answer", api.NeedApproval: "approve"}[first.Kind]
	if first.TaskID != id {
		verb += " " + first.TaskID
	}
	text := fmt.Sprintf("a person to %s: %s", verb, api.Title(first.Question))
	if len(needs) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(needs)-1)
	}
	return text
}
