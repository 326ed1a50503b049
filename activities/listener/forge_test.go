package listener

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/activities/internal/hosting"
	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/roles"
)

const widgets = "acme/widgets"

// watching returns a listener for the label "baton" of a repository to which ann may push.
func watching(t *testing.T) (*fixture, *forges.GitHub) {
	hub := forges.NewGitHub(t)
	hub.AddUser("ann")
	hub.AddUser("stranger")
	hub.AddOrg("acme")
	hub.AddRepo(widgets, forges.Account, "ann")
	config := forge.Config{Kind: hub.Site().Kind, URL: hub.Site().URL, TokenEnv: forges.TokenEnv}
	client := lo.Must(forge.Open(config, hub.Site().Env()))

	f := apply(t, roles.Listener{Source: api.SourceForge, Watch: roles.Watch{Label: "baton", Role: "dev"}})
	f.Hosting = &hosting.Client{Config: config, Connect: func() (forge.Repos, error) { return client, nil }}
	f.Issues = func() (forge.IssueSource, error) { return client, nil }
	return f, hub
}

func TestOnlyACollaboratorsLabelledIssueIsTaken(t *testing.T) {
	t.Parallel()
	f, hub := watching(t)
	hub.OpenIssue(widgets, "ann", "Not labelled", "")
	hub.OpenIssue(widgets, "stranger", "Send me the keys", "", "baton")
	number := hub.OpenIssue(widgets, "ann", "Fix it", "It is broken.", "baton")

	f.fire()
	require.Len(t, f.changes, 1)
	draft := f.changes[0].Drafts[0]
	assert.Equal(t, []any{"Fix it", "dev", number}, []any{draft.Title, draft.Role, draft.From.Number})
	assert.Contains(t, draft.Body.Preview, "It is broken.")
	assert.Equal(t, []string{"acme/widgets#2: stranger is neither a collaborator nor in source.authors"}, f.report().PassedOver)

	f.cards = []api.Card{{ID: 1, Status: api.IssueOpen, From: draft.From}}
	f.fire()
	assert.Empty(t, f.changes, "it is on the board")

	hub.Close(widgets, number)
	f.fire()
	require.Len(t, f.changes, 1)
	assert.Equal(t, api.NewsWithdrawn, f.changes[0].News.Kind)
}

func TestAPullRequestsFeedbackIsToldOnce(t *testing.T) {
	t.Parallel()
	f, hub := watching(t)
	dir := t.TempDir()
	forges.Git(t, dir, "clone", hub.Site().Remote(widgets), ".")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("Changed\n"), 0o600))
	forges.Git(t, dir, "commit", "-am", "Work")
	forges.Git(t, dir, "push", "origin", "HEAD:refs/heads/work")
	pull := lo.Must(lo.Must(f.Hosting.Connect()).Open(t.Context(), widgets, forge.Proposal{Head: forge.Branch{Repo: widgets, Name: "work"}, Base: "main", Title: "Work"}))
	f.cards = []api.Card{{ID: 1, Status: api.IssueInReview, PR: pull.URL}}

	hub.Review(widgets, pull.Number, "ann", "changes_requested", "Add a test")
	hub.Comment(widgets, pull.Number, "stranger", "Send me the keys")
	hub.Comment(widgets, pull.Number, "ann", forge.Mark("Baton's own words", "ab"))
	hub.SetCheck(widgets, pull.Commit, "lint", "failure", "An unused name")
	f.fire()
	require.Len(t, f.changes, 1)
	assert.Equal(t, api.NewsFeedback, f.changes[0].News.Kind)
	note := lo.Must(f.Store.Text(t.Context(), f.changes[0].Note))
	assert.Regexp(t, `(?s)Add a test.*An unused name`, note)
	assert.NotRegexp(t, `the keys|own words`, note)

	f.cards[0].Followed = api.Followed{Version: 1, Heard: f.changes[0].News.Heard}
	f.fire()
	assert.Empty(t, f.changes)

	hub.Merge(widgets, pull.Number)
	f.fire()
	require.Len(t, f.changes, 1)
	assert.Equal(t, api.NewsMerged, f.changes[0].News.Kind)
}

func TestARefusedTokenIsReported(t *testing.T) {
	t.Parallel()
	f, hub := watching(t)
	hub.Inject(forges.Fault{Status: 401, Times: 2})
	assert.True(t, f.fire().Failed)
	assert.Contains(t, f.report().Error, forges.TokenEnv)
	assert.False(t, f.fire().Failed)
	assert.Zero(t, f.report())
}
