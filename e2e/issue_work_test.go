package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAnIssuesWorkIsItsOwnChangeOverAllItsTasks(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `mark task "$BATON_TASK_ID"
		if [ -e second ]; then echo x >third; elif [ -e first ]; then echo x >second; mark reworking; await go; else echo x >first; fi`, onOpenIssues)
	world.role("critic", "", "permissions: [review_issues]")
	w := world.team("desk:critic:external")
	w.baton("diff", "--json", "#1").refused(1, api.CodeUnknownIssue)
	w.add(api.Draft{Title: "Count"})
	w.awaitIssue(1, api.IssueInReview)
	assert.Equal(t, []string{"first"}, w.changed("#1"))
	assert.Contains(t, w.merge("#1").refused(1, api.CodeNotAllowed), "in_review, not completed")

	w.write("meanwhile", "x\n")
	w.commit("Move on")
	w.issue("review", "1", "--reject", "--notes", "More").ok()
	w.awaitMark("reworking")
	assert.Equal(t, []string{"first", "second"}, w.changed("#1"))
	assert.Contains(t, w.merge("--partial", "#1").refused(1, api.CodeNotAllowed), "being worked on")
	w.mark("go")
	w.awaitIssue(1, api.IssueInReview)
	w.issue("review", "1", "--approve").ok()

	// A follow-up to one of its tasks is not the issue's work.
	w.baton("continue", lo.LastOrEmpty(w.lines("task")), "more").ok()
	assert.Equal(t, []string{"first", "second"}, w.changed("#1"))
	w.settings("verify: test ! -e second")
	w.merge("#1").refused(1, api.CodeVerifyFailed)
	w.settings("verify: test -e second")
	assert.True(t, w.merge("#1").landing().Verified)
	assert.Equal(t, []string{"README.md", "first", "meanwhile", "second"}, w.branchFiles("main"))
	assert.Equal(t, []string{"first", "second"}, w.changed("#1"))
	assert.Contains(t, w.mcp().call("get_diff", mcpArgs{"id": "#1"}).Patch, "+++ b/second")
	assert.Contains(t, w.run("--id", "#1", "--role", "dev", "go").refused(2, api.CodeBadArgument), "stands for an issue")
}

func TestAnIssuesWorkHasItsPartsAndNotWhatItDependsOn(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `title=$(cat); echo x >"$title"
		[ "$title" != epic ] || must split_issue '{"children": [{"title": "left"}, {"title": "right"}]}'`,
		onOpenIssues, "permissions: [work_issues]", `prompt_template: "{{issue_title}}"`)
	w := world.team()
	w.add(api.Draft{Title: "epic"}, api.Draft{Title: "after", DependsOn: []int{1}})
	w.awaitIssue(2, api.IssueCompleted)
	look := func() {
		assert.Equal(t, []string{"epic", "left", "right"}, w.changed("#1"))
		assert.Equal(t, []string{"after"}, w.changed("#2"))
		assert.Equal(t, []string{"right"}, w.changed("#4"))
	}
	look()
	// An earlier build did not record where an issue's tasks began.
	records := lo.Must(filepath.Glob(filepath.Join(w.home, "blobs", "boards", api.SafeName(w.project)+"*", "starts")))
	require.Len(t, records, 1)
	require.NoError(t, os.RemoveAll(records[0]))
	look()

	w.merge("--squash", "#1").ok()
	assert.Equal(t, []string{"README.md", "epic", "left", "right"}, w.branchFiles("main"))
	assert.Equal(t, "epic", w.git("log", "-1", "--format=%s"))
	assert.Equal(t, api.MergeAlreadyDone, w.merge("#1").landing().Result)
}
