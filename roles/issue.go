package roles

import (
	"fmt"
	"strings"

	"github.com/baton/baton/api"
)

// JobPrompt returns the prompt of a task that a board starts. That of a member
// has the issue's number and title and never its body.
func JobPrompt(job api.Job, issue api.Issue) string {
	switch {
	case job.Issue == 0:
		return "The project's board of issues has changed, or has just been set up. See what needs doing."
	case job.Member != "":
		return fmt.Sprintf("Issue #%d is waiting for you: %s\n\n"+
			`Call track_tasks with {"claim": true} to take the next issue and read it, then %s. If you get no issue, end your turn.`,
			issue.ID, issue.Title, duty(job.Offered))
	}
	prompt := fmt.Sprintf("Issue #%d: %s\n\n%s", issue.ID, issue.Title, issue.Body)
	if job.Offered == api.IssueInReview {
		prompt = fmt.Sprintf("The work on this issue is in your files: %s.\n\n%s", duty(job.Offered), prompt)
	}
	return strings.TrimSpace(api.Head(prompt, api.MaxPromptBytes))
}

func duty(status api.IssueStatus) string {
	if status == api.IssueInReview {
		return "review it and call decide_issue"
	}
	return "do what it asks"
}

// IssueNotice returns what a task that is bound to an issue hears after its
// prompt: what was last said of the issue, and the issue itself if the prompt
// was another agent's.
func IssueNotice(issue api.Issue, whole bool) string {
	var parts []string
	if whole {
		parts = append(parts, fmt.Sprintf("You hold issue #%d: %s", issue.ID, issue.Title))
		if issue.Body != "" {
			parts = append(parts, fenced(issue.Body))
		}
	}
	if issue.Feedback != "" {
		parts = append(parts, issue.Feedback) // What it quotes is fenced.
	}
	if issue.Note != "" && issue.Note != issue.Feedback {
		parts = append(parts, "The last word on the issue was:", fenced(api.Head(issue.Note, api.InlineResultBytes)))
	}
	return strings.Join(parts, "\n\n")
}
