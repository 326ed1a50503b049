package roles

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestIssueNoticeSaysEachThingOnce(t *testing.T) {
	t.Parallel()
	notice := IssueNotice(api.Issue{
		Note: "NOTE", Rejection: "REJECTION", Feedback: "FEEDBACK",
		Comments: []api.Comment{{Author: api.ForgeAuthor, Text: "DEALT WITH"}, {Text: "REJECTION"}, {Author: "ann", Text: "NOTE"}, {Author: api.ForgeAuthor, Text: "FEEDBACK"}},
	}, false)
	for _, text := range []string{"NOTE", "REJECTION", "FEEDBACK"} {
		require.Equal(t, 1, strings.Count(notice, text), notice)
	}
	require.NotContains(t, notice, "DEALT WITH")
	require.Empty(t, IssueNotice(api.Issue{Title: "New"}, false))
}

func TestIssueNoticeKeepsAPersonsCommentAmongManyOfAgents(t *testing.T) {
	t.Parallel()
	comments := []api.Comment{{Text: "Keep the old flag"}}
	for i := range 500 {
		comments = append(comments, api.Comment{Author: "ann", Text: fmt.Sprint("Step ", i, ".", strings.Repeat(" x", 500))})
	}
	notice := IssueNotice(api.Issue{Comments: comments}, false)
	require.Regexp(t, `(?s)more do not fit.*Keep the old flag.*Step 499\.`, notice)
	require.NotContains(t, notice, "Step 0.")
	require.Less(t, len(notice), saidBytes)
}
