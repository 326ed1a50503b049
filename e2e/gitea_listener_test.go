//go:build gitea

package e2e

import (
	"testing"

	"github.com/baton/baton/e2e/scripted/forges"
)

func TestGiteaLabelledIssueBecomesAMergedPullRequest(t *testing.T) {
	t.Parallel()
	fromLabelToMerge(t, forges.NewGitea(t))
}
