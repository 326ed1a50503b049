//go:build gitea

package forges

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

// Gitea is a real one. Its pages hold ten items.
type Gitea struct {
	t    testing.TB
	site Site
}

var _ Forge = (*Gitea)(nil)

// NewGitea starts the gitea that is on PATH.
func NewGitea(t testing.TB) *Gitea {
	g := &Gitea{t: t, site: Site{Kind: "gitea", URL: startGitea(t)}}
	g.AddUser(Account)
	g.site.Token = g.NewToken("write:repository", "write:issue", "write:organization")
	return g
}

// NewToken returns another token of [Account].
func (g *Gitea) NewToken(scopes ...gitea.AccessTokenScope) string {
	token, _, err := g.as(Account).CreateAccessToken(gitea.CreateAccessTokenOption{Name: time.Now().String(), Scopes: scopes})
	require.NoError(g.t, err)
	return token.Token
}

func (g *Gitea) as(user string) *gitea.Client {
	return lo.Must(gitea.NewClient(g.site.URL, gitea.SetGiteaVersion(""), gitea.SetBasicAuth(user, password)))
}

// ok takes the results of a call of which only the error matters.
func (g *Gitea) ok(results ...any) {
	g.t.Helper()
	err, _ := results[len(results)-1].(error)
	require.NoError(g.t, err)
}

// Site implements [Forge].
func (g *Gitea) Site() Site { return g.site }

// AddUser implements [Forge].
func (g *Gitea) AddUser(name string) {
	g.ok(g.as(Admin).AdminCreateUser(gitea.CreateUserOption{
		Username: name, Email: name + "@example.com", Password: password, MustChangePassword: new(false),
	}))
}

// AddOrg implements [Forge].
func (g *Gitea) AddOrg(name string, members ...string) {
	c := g.as(Admin)
	g.ok(c.CreateOrg(gitea.CreateOrgOption{Name: name}))
	team, _, err := c.CreateTeam(name, gitea.CreateTeamOption{
		Name: "members", Permission: gitea.AccessModeWrite, CanCreateOrgRepo: true, IncludesAllRepositories: true,
		Units: []gitea.RepoUnitType{gitea.RepoUnitCode, gitea.RepoUnitIssues, gitea.RepoUnitPulls},
	})
	g.ok(err)
	for _, member := range members {
		g.ok(c.AddTeamMember(team.ID, member))
	}
}

// AddRepo implements [Forge].
func (g *Gitea) AddRepo(name string, writers ...string) {
	c := g.as(Admin)
	g.ok(c.AdminCreateRepo(path.Dir(name), gitea.CreateRepoOption{Name: path.Base(name), AutoInit: true, Readme: "Default", DefaultBranch: "main"}))
	for _, writer := range writers {
		g.ok(c.AddCollaborator(path.Dir(name), path.Base(name), writer, gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeWrite)}))
	}
}

// AddReaders lets a user read an organization's repository by name, and another through a team.
func (g *Gitea) AddReaders(repo, named, member string) {
	c := g.as(Admin)
	g.ok(c.AddCollaborator(path.Dir(repo), path.Base(repo), named, gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeRead)}))
	team, _, err := c.CreateTeam(path.Dir(repo), gitea.CreateTeamOption{
		Name: "readers", Permission: gitea.AccessModeRead, IncludesAllRepositories: true,
		Units: []gitea.RepoUnitType{gitea.RepoUnitCode, gitea.RepoUnitIssues, gitea.RepoUnitPulls},
	})
	g.ok(err)
	g.ok(c.AddTeamMember(team.ID, member))
}

// AddOwner makes a user an owner of an organization.
func (g *Gitea) AddOwner(organization, user string) {
	c := g.as(Admin)
	teams, _, err := c.ListOrgTeams(organization, gitea.ListTeamsOptions{})
	g.ok(err)
	owners, _ := lo.Find(teams, func(t *gitea.Team) bool { return t.Permission == gitea.AccessModeOwner })
	g.ok(c.AddTeamMember(owners.ID, user))
}

// Rename implements [Forge].
func (g *Gitea) Rename(repo, newName string) {
	g.ok(g.as(Admin).EditRepo(path.Dir(repo), path.Base(repo), gitea.EditRepoOption{Name: &newName}))
}

// Protect implements [Forge].
func (g *Gitea) Protect(repo, branch string) {
	g.ok(g.as(Admin).CreateBranchProtection(path.Dir(repo), path.Base(repo), gitea.CreateBranchProtectionOption{RuleName: branch, RequiredApprovals: 1}))
}

// OpenIssue implements [Forge].
func (g *Gitea) OpenIssue(repo, author, title, body string, labels ...string) int {
	c, owner, name := g.as(Admin), path.Dir(repo), path.Base(repo)
	issue, _, err := g.as(author).CreateIssue(owner, name, gitea.CreateIssueOption{Title: title, Body: body})
	g.ok(err)
	for _, wanted := range labels {
		known, _, err := c.ListRepoLabels(owner, name, gitea.ListLabelsOptions{})
		g.ok(err)
		label, ok := lo.Find(known, func(l *gitea.Label) bool { return l.Name == wanted })
		if !ok {
			label, _, err = c.CreateLabel(owner, name, gitea.CreateLabelOption{Name: wanted, Color: "#00aabb"})
			g.ok(err)
		}
		g.ok(c.AddIssueLabels(owner, name, issue.Index, gitea.IssueLabelsOption{Labels: []int64{label.ID}}))
	}
	return int(issue.Index)
}

// Comment implements [Forge].
func (g *Gitea) Comment(repo string, number int, author, body string) {
	g.ok(g.as(author).CreateIssueComment(path.Dir(repo), path.Base(repo), int64(number), gitea.CreateIssueCommentOption{Body: body}))
}

// Review implements [Forge].
func (g *Gitea) Review(repo string, number int, author, verdict, body string, lines ...Line) {
	states := map[string]gitea.ReviewStateType{
		"approved": gitea.ReviewStateApproved, "changes_requested": gitea.ReviewStateRequestChanges,
		"commented": gitea.ReviewStateComment, "pending": gitea.ReviewStatePending,
	}
	g.ok(g.as(author).CreatePullReview(path.Dir(repo), path.Base(repo), int64(number), gitea.CreatePullReviewOptions{
		State: states[verdict], Body: body,
		Comments: lo.Map(lines, func(l Line, _ int) gitea.CreatePullReviewComment {
			return gitea.CreatePullReviewComment{Path: l.Path, Body: l.Body, NewLineNum: int64(l.Line)}
		}),
	}))
}

// SetCheck implements [Forge].
func (g *Gitea) SetCheck(repo, commit, name, state, summary string) {
	g.ok(g.as(Admin).CreateStatus(path.Dir(repo), path.Base(repo), commit, gitea.CreateStatusOption{
		State: gitea.StatusState(state), Context: name, Description: summary,
	}))
}

// Merge implements [Forge]. It waits while Gitea looks for conflicts.
func (g *Gitea) Merge(repo string, number int) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		merged, resp, err := g.as(Admin).MergePullRequest(path.Dir(repo), path.Base(repo), int64(number), gitea.MergePullRequestOption{
			Style: gitea.MergeStyleMerge, ForceMerge: true,
		})
		if g.ok(err); merged {
			return
		}
		require.True(g.t, resp.StatusCode == http.StatusMethodNotAllowed && time.Now().Before(deadline), "merging #%d: %s", number, resp.Status)
	}
}

// Close implements [Forge].
func (g *Gitea) Close(repo string, number int) {
	g.ok(g.as(Admin).EditIssue(path.Dir(repo), path.Base(repo), int64(number), gitea.EditIssueOption{State: new(gitea.StateClosed)}))
}

// Pulls implements [Forge].
func (g *Gitea) Pulls(repo string) []Pull {
	var pulls []Pull
	for page := 1; page != 0; {
		some, resp, err := g.as(Admin).ListRepoPullRequests(path.Dir(repo), path.Base(repo), gitea.ListPullRequestsOptions{
			ListOptions: gitea.ListOptions{Page: page}, State: gitea.StateAll,
		})
		g.ok(err)
		for _, p := range some {
			title, draft := strings.CutPrefix(p.Title, "WIP: ")
			pulls = append(pulls, Pull{
				Number: int(p.Index), Title: title, Body: p.Body, Author: p.Poster.UserName, URL: p.HTMLURL,
				HeadRepo: p.Head.Repository.FullName, Head: p.Head.Name, Commit: p.Head.Sha, Base: p.Base.Ref,
				Draft: draft, Closed: p.State == gitea.StateClosed, Merged: p.HasMerged,
			})
		}
		page = resp.NextPage
	}
	slices.SortFunc(pulls, func(a, b Pull) int { return a.Number - b.Number })
	return pulls
}

// Comments implements [Forge].
func (g *Gitea) Comments(repo string, number int) []string {
	comments, _, err := g.as(Admin).ListIssueComments(path.Dir(repo), path.Base(repo), int64(number), gitea.ListIssueCommentOptions{})
	g.ok(err)
	return lo.Map(comments, func(c *gitea.Comment, _ int) string { return c.Body })
}

// Labels implements [Forge].
func (g *Gitea) Labels(repo string, number int) []string {
	issue, _, err := g.as(Admin).GetIssue(path.Dir(repo), path.Base(repo), int64(number))
	g.ok(err)
	return lo.Map(issue.Labels, func(l *gitea.Label, _ int) string { return l.Name })
}
