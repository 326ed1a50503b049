package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// AutoPrompt returns the prompt of a task that a board starts. That of a member
// has the issue's number and title and never its body.
func AutoPrompt(auto api.AutoTask, issue api.Issue) string {
	switch {
	case auto.Issue == 0:
		return "The project's board of issues has changed, or has just been set up. See what needs doing."
	case auto.Member != "":
		return fmt.Sprintf("Issue #%d is waiting for you: %s\n\n"+
			`Call track_tasks with {"claim": true} to take the next issue and read it, then %s. If you get no issue, end your turn.`,
			issue.ID, issue.Title, duty(auto.Offered))
	}
	prompt := fmt.Sprintf("Issue #%d: %s\n\n%s", issue.ID, issue.Title, issue.Body)
	if auto.Offered == api.IssueInReview {
		prompt = fmt.Sprintf("The work on this issue is in your files: %s.\n\n%s", duty(auto.Offered), prompt)
	}
	return strings.TrimSpace(api.Head(prompt, api.MaxPromptBytes))
}

func duty(status api.IssueStatus) string {
	if status == api.IssueInReview {
		return "review it and call decide_issue"
	}
	return "do what it asks"
}

// saidBytes bounds the comments in one notice.
const saidBytes = 48 << 10

// IssueNotice returns what a task that holds an issue hears after its prompt: all that
// is still asked of it, and with whole the issue itself, which the prompt may lack.
func IssueNotice(issue api.Issue, whole bool) string {
	var parts []string
	if whole {
		parts = append(parts, fmt.Sprintf("You hold issue #%d: %s", issue.ID, issue.Title))
		if issue.Body != "" {
			parts = append(parts, fenced(issue.Body))
		}
	}
	quote := func(heading, text string) {
		parts = append(parts, heading, fenced(api.Clip(text, api.InlineResultBytes)))
	}
	// The forge's feedback is either still open, and follows, or has been dealt with.
	comments := lo.Reject(issue.Comments, func(c api.Comment, _ int) bool {
		return c.Author == api.ForgeAuthor || c.Text == issue.Rejection
	})
	shown := fitting(comments)
	if len(shown) > 0 {
		parts = append(parts, "The comments on the issue follow, oldest first. Do what they ask too, unless the work in your files already has.")
	}
	if left := len(comments) - len(shown); left > 0 {
		parts = append(parts, fmt.Sprintf("%d more do not fit here; get_issue has them, if you have that tool.", left))
	}
	for _, c := range shown {
		quote(cmp.Or(api.Title(c.Author), "A person")+" wrote:", c.Text)
	}
	if issue.Rejection != "" {
		quote("A review rejected the work in your files. This is still to be done:", issue.Rejection)
	}
	if issue.Feedback != "" {
		parts = append(parts, issue.Feedback) // What it quotes is fenced.
	}
	told := append(lo.Map(shown, func(c api.Comment, _ int) string { return c.Text }), "", issue.Rejection, issue.Feedback)
	if !slices.Contains(told, issue.Note) {
		quote("The last word on the issue was:", issue.Note)
	}
	return strings.Join(parts, "\n\n")
}

// CommentMessage is a person's comment, for the agent that is working on the issue.
func CommentMessage(issue int, comment string) string {
	return fmt.Sprintf("I have commented on issue #%d, which you hold:\n\n%s", issue, fenced(api.Clip(comment, api.InlineResultBytes)))
}

// fitting returns the comments that fit in a notice, in their order. People's have
// the first right to the room, and then the newest.
func fitting(comments []api.Comment) []api.Comment {
	const heading = 100
	fits, room := make([]bool, len(comments)), saidBytes
	for _, byPerson := range []bool{true, false} {
		for i, c := range slices.Backward(comments) {
			if size := heading + min(len(c.Text), api.InlineResultBytes); (c.Author == "") == byPerson && size <= room {
				fits[i], room = true, room-size
			}
		}
	}
	return lo.Filter(comments, func(_ api.Comment, i int) bool { return fits[i] })
}
