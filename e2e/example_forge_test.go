package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
)

func TestExampleLabelToMerge(t *testing.T) {
	t.Parallel()
	f := forges.NewGitHub(t)
	world := watchingWorld(t, f)
	world.copyExample("label-to-merge")
	// Two keys are added: a script in place of an agent CLI, and a shorter wait.
	const role, listener = ".baton/roles/dev.md", ".baton/listeners/issues.yaml"
	world.write(role, strings.Replace(world.read(role), "---", `---
command:
  - sh
  - -euc
  - |
    echo hello >greeting
    "$BATON_BIN" tool create_pr '{"title": "Greet the user"}'
    "$BATON_BIN" tool comment '{"body": "Ready for review."}'`, 1))
	world.write(listener, world.read(listener)+"interval_seconds: 1\n")
	f.OpenIssue(watchedRepo, "ann", "Greet the user", "Say hello.", "baton")
	w := world.teamWith("")

	w.awaitOpenIssues(1)
	issue := w.awaitIssue(1, api.IssueInReview)
	pulls := f.Pulls(watchedRepo)
	require.Len(t, pulls, 1)
	assert.Equal(t, pulls[0].URL, issue.PR)
	f.Merge(watchedRepo, pulls[0].Number)

	w.awaitIssue(1, api.IssueCompleted)
	w.git("fetch", "--quiet", "origin")
	assert.Equal(t, "hello", w.branchFile("origin/main", "greeting"))
}
