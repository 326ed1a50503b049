package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

const onOpenIssues = "dispatch: {trigger: has_open_issues}"

func TestIssueIsReviewedAndReworkedOnOneBranch(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `keep prompt; echo round >>rounds`, onOpenIssues)
	world.role("critic", "", "permissions: [review_issues]")
	w := world.team("desk:critic:external")
	w.add(api.Draft{})
	first := w.awaitIssue(1, api.IssueInReview)

	require.Equal(t, 1, w.claim("desk").Issue.ID)
	w.issue("review", "1", "--reject", "--notes", "Handle the empty case").ok()
	second := w.awaitIssue(1, api.IssueInReview)

	assert.Contains(t, w.marked("prompt"), "Handle the empty case")
	assert.Equal(t, first.Branch, second.Branch)
	assert.Equal(t, "round\nround", w.branchFile(second.Branch, "rounds"))
	assert.Equal(t, api.IssueCompleted, w.issue("review", "1", "--approve").issue().Status)
}

func TestIssueThatRolesHandBackAndForthAsksAPerson(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`mark worked; echo round >>rounds`)
	world.role("critic", claimNext+`mark saw "$(grep -c round rounds)"
		must decide_issue '{"issue_id": 1, "decision": "reject", "notes": "Never good enough"}'`, "permissions: [review_issues]", "read_only: true")
	w := world.teamWith("members: [{name: ann, role: dev}, {name: cy, role: critic}]\norchestration: {max_hand_backs: 1}")
	w.add(forDev(1)...)

	issue := w.awaitIssue(1, api.IssueBlocked)
	w.awaitQuiet()

	assert.Contains(t, issue.Note, "Never good enough")
	assert.Len(t, w.lines("worked"), 2)
	assert.Equal(t, []string{"1", "2"}, w.lines("saw"))
}

func TestIssueThatAnAgentReleasesKeepsItsWork(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`if [ -e draft ]; then printf '%s\n' "$reply" | keep claim; echo final >final; exit; fi
		echo draft >draft
		must track_tasks '{"release": {"task": 1, "reason": "The key is missing", "retryInSec": 1}}'`)
	w := world.team("ann:dev")
	w.add(forDev(1)...)

	issue := w.awaitIssue(1, api.IssueCompleted)

	assert.Equal(t, []string{"README.md", "draft", "final"}, w.branchFiles(issue.Branch))
	assert.Equal(t, "The key is missing", markedJSON[api.Claimed](w.world, "claim").Issue.Note)
}

func TestIssueStartsWithTheWorkThatItDependsOn(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `title=$(cat); mark order "$title"
		case $title in
		epic) must split_issue '{"children": [{"title": "left"}, {"title": "right"}]}';;
		*) ls >"$title.tmp"; mv "$title.tmp" "$title";;
		esac`, onOpenIssues, "permissions: [work_issues]", `prompt_template: "{{issue_title}}"`)
	w := world.team()
	w.add(api.Draft{Title: "epic"}, api.Draft{Title: "after", DependsOn: []int{1}, Priority: new(40)})

	issue := w.awaitIssue(2, api.IssueCompleted)

	assert.Equal(t, []string{"epic", "left", "right", "after"}, w.lines("order"))
	assert.Equal(t, api.IssueCompleted, w.get(1).Status)
	assert.Equal(t, "README.md\nafter.tmp\nleft\nright", w.branchFile(issue.Branch, "after"))
	assert.Equal(t, []string{"README.md", "right"}, w.branchFiles(w.get(4).Branch), "siblings do not see each other")
}

func TestIssueWithAPullRequestStaysInReview(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`{ tool attach_pr '{"url": "javascript:alert(1)"}' || true; } | keep bad
		must attach_pr '{"url": "https://forge.example/acme/widgets/pull/7"}'`)
	w := world.team("ann:dev")
	w.add(forDev(1)...)

	assert.Equal(t, "https://forge.example/acme/widgets/pull/7", w.awaitIssue(1, api.IssueInReview).PR)
	assert.Equal(t, api.CodeBadArgument, w.refusal("bad").Code)
	assert.Equal(t, api.IssueInReview, w.issue("review", "1", "--approve").issue().Status)
	assert.Equal(t, api.IssueCompleted, w.issue("close", "1").issue().Status)
}

func TestIssueThatIsClosedStopsItsTask(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`mark task "$BATON_TASK_ID"; hang`)
	w := world.team("ann:dev")
	w.add(forDev(1)...)
	task := w.awaitMark("task")

	w.issue("close", "1").ok()

	w.wait(task).ended(api.StatusCancelled, "")
	w.awaitQuiet()
	assert.Equal(t, api.IssueCompleted, w.get(1).Status)
}
