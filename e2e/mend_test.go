package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// commitTo adds a file to a branch by hand, as a person would.
func (w *world) commitTo(branch, file string) {
	w.git("switch", "-q", branch)
	w.write(file, "by hand\n")
	w.commit("By hand")
	w.git("switch", "-q", "main")
}

func TestRetryKeepsAPersonsCommitsAndForgetsTheFailedResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `if [ -e mended ]; then echo new; exit; fi
		must return_result '{"text": "old", "status": "blocked"}'; exit 1`, "read_only: true")
	failed := w.run("Try").ended(api.StatusFailed, api.CodeAgentFailed)

	w.git("switch", "-q", failed.Branch)
	assert.Contains(t, w.baton("retry", "--json", failed.ID).ended(api.StatusFailed, api.CodeWorkspaceError).Text, "switch that checkout")
	w.commitTo(failed.Branch, "mended")

	task := w.baton("retry", "--json", failed.ID).done()
	assert.Equal(t, "new\n", task.Text)
	assert.Equal(t, "by hand", w.branchFile(task.Branch, "mended"))
}

func TestConflictWithoutMarkersSurvivesARestartAndIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `[ "$BATON_RESUMES" != 0 ] || { create a worker; create b worker; exit; }
		git diff --name-only --diff-filter=U >>"$MARKS/unmerged"; await go`, "team: [worker]")
	w.role("worker", `printf '\000%s' "$(cat)" >image`)
	id := w.detach("Conflict")
	w.awaitLines("unmerged", 1)
	w.baton("down").ok()
	w.mark("go")

	task := w.wait(id).done()
	assert.Equal(t, []string{"image", "image"}, w.lines("unmerged"))
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "markers cannot show, and were saved as the agent left them: image")
}

func TestIssueWorkReachesChildrenAndDependantsWhileItsHolderRuns(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `case $(head -n 1) in
		*Splits*) echo x >split; must split_issue '{"children": [{"title": "Child"}]}'; await child ;;
		*Child*) test -e split; mark child ;;
		*Closes*) echo x >closed; must update_issue '{"issue_id": 2, "status": "completed"}'; await dependant ;;
		*Depends*) test -e closed; mark dependant ;;
		esac`, "permissions: [work_issues, manage_issues]", "dispatch: {trigger: has_open_issues, max: 4}")
	w := world.team()
	w.add(api.Draft{Title: "Splits"}, api.Draft{Title: "Closes"}, api.Draft{Title: "Depends", DependsOn: []int{2}})
	w.awaitIssue(1, api.IssueCompleted)
	w.awaitIssue(3, api.IssueCompleted)
}

func TestIssueGoesOnFromAPersonsCommits(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `ls >seen`, onOpenIssues)
	world.role("critic", "", "permissions: [review_issues]")
	w := world.team("desk:critic:external")
	w.add(api.Draft{})
	branch := w.awaitIssue(1, api.IssueInReview).Branch
	w.commitTo(branch, "mine")
	w.issue("review", "1", "--reject", "--notes", "See my commit").ok()

	assert.Equal(t, branch, w.awaitIssue(1, api.IssueInReview).Branch)
	assert.Contains(t, w.branchFile(branch, "seen"), "mine")
}

func TestIssueIsNotGivenToATaskWithAnothersWorkInItsFiles(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `must claim_issue '{"issue_id": 1}'; echo x >draft; must release_claim '{"retryInSec": 3600}'
		tool track_tasks '{"claim": true}'
		tool queue_task '{"prompt": "Now", "issue_id": 1}' || true`, "permissions: [work_issues]", "spawn_policy: {}")
	w := world.team()
	w.add(api.Draft{}, api.Draft{})
	task := w.run("--role", "dev", "Work").done()
	assert.Contains(t, task.Text, `"wip"`)
	assert.Contains(t, task.Text, "issue 1 is not offered before")
}

func TestIssueIsClosedAsAMemberOnlyByItsHolder(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external", "bob:dev:external")
	w.add(forDev(1)...)
	require.NotNil(t, w.claim("bob").Issue)
	w.issue("close", "1", "--as", "ann").refused(1, api.CodeAlreadyClaimed)
	assert.Equal(t, api.IssueCompleted, w.issue("close", "1", "--as", "BOB", "--token", "1").issue().Status)
}
