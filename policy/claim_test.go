package policy_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

func TestUnlink(t *testing.T) {
	t.Parallel()
	from := api.ForgeIssue{Repo: "acme/widgets", Number: 42}
	for text, want := range map[string][2]string{
		"Fixes #7.":                   {"Fixes issue 7.", "Fixes acme/widgets#42."},
		"Issue #7 (#7)":               {"Issue 7 (issue 7)", "Issue acme/widgets#42 (acme/widgets#42)"},
		"#70 a/b#7 page#7 #7up &#8; ": {"#70 a/b#7 page#7 #7up &#8; ", "#70 a/b#7 page#7 #7up &#8; "},
	} {
		require.Equal(t, want, [2]string{policy.Unlink(text, 7, api.ForgeIssue{}), policy.Unlink(text, 7, from)})
	}
}

func TestSubjectHasNoNumberOfTheBoard(t *testing.T) {
	t.Parallel()
	require.Equal(t, "Greet", policy.Subject(api.Spec{Title: "#7 Greet", Origin: api.Origin{Issue: 7}}, api.Taken{}))
	require.Equal(t, "Test issue 7", policy.Subject(api.Spec{Title: "Test #7", Origin: api.Origin{Scope: 7}}, api.Taken{}))
	require.Equal(t, "#12 is mine", policy.Subject(api.Spec{Title: "#12 is mine"}, api.Taken{}))
}
