package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v88/github"
	"github.com/samber/lo"
)

func githubPull(p *github.PullRequest, _ int) Pull {
	return Pull{
		Number: p.GetNumber(), Title: p.GetTitle(), Body: p.GetBody(), Author: p.GetUser().GetLogin(), URL: p.GetHTMLURL(),
		Head:   Branch{Repo: p.GetHead().GetRepo().GetFullName(), Name: p.GetHead().GetRef()},
		Commit: p.GetHead().GetSHA(), Base: p.GetBase().GetRef(),
		// A list has no `merged`.
		Closed: p.GetState() == "closed", Merged: !p.GetMergedAt().IsZero(),
	}
}

func (g *githubDialect) pull(ctx context.Context, r repoID, number int) (Pull, error) {
	p, _, err := g.PullRequests.Get(ctx, r.owner, r.name, number)
	return githubPull(p, 0), err
}

func (g *githubDialect) pulls(ctx context.Context, r repoID, head Branch, _ time.Time) ([]Pull, error) {
	all, err := collect(g.PullRequests.ListIter(ctx, r.owner, r.name, &github.PullRequestListOptions{
		State: "all", Head: head.qualified(), ListOptions: fullPages,
	}))
	return lo.Map(all, githubPull), err
}

func (g *githubDialect) open(ctx context.Context, r repoID, p Proposal) (Pull, error) {
	wanted := &github.NewPullRequest{
		Title: &p.Title, Body: &p.Body, Head: new(p.Head.qualified()), Base: &p.Base, Draft: &p.Draft,
		MaintainerCanModify: new(false), // an organization's fork cannot grant it
	}
	if owner, name, _ := strings.Cut(p.Head.Repo, "/"); strings.EqualFold(owner, r.owner) && !strings.EqualFold(name, r.name) {
		wanted.HeadRepo = &p.Head.Repo // the owner alone would name the base
	}
	made, _, err := g.PullRequests.Create(ctx, r.owner, r.name, wanted)
	return githubPull(made, 0), err
}

func (g *githubDialect) merge(ctx context.Context, r repoID, number int, commit, method string) error {
	_, _, err := g.PullRequests.Merge(ctx, r.owner, r.name, number, "", &github.PullRequestOptions{SHA: commit, MergeMethod: method})
	return err
}

var githubVerdicts = map[string]string{"APPROVED": "approved", "CHANGES_REQUESTED": "changes_requested", "COMMENTED": "commented"}

func (g *githubDialect) reviews(ctx context.Context, r repoID, number int) ([]Comment, error) {
	// Reviews are read first, so that none is seen without its lines.
	reviews, err := collect(g.PullRequests.ListReviewsIter(ctx, r.owner, r.name, number, new(fullPages)))
	if err != nil {
		return nil, err
	}
	all, err := collect(g.PullRequests.ListCommentsIter(ctx, r.owner, r.name, number, &github.PullRequestListCommentsOptions{ListOptions: fullPages}))
	lines := lo.GroupByMap(all, func(c *github.PullRequestComment) (int64, Comment) {
		return c.GetPullRequestReviewID(), Comment{
			ID: id("line", c.GetID()), Author: c.GetUser().GetLogin(), Body: c.GetBody(), URL: c.GetHTMLURL(), Created: c.GetCreatedAt().Time,
			Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), // a line that has since changed has only its old number
		}
	})
	comments := lines[0] // of no review
	for _, v := range reviews {
		if v.GetState() != "PENDING" {
			comments = append(comments, review(Comment{
				ID: id("review", v.GetID()), Author: v.GetUser().GetLogin(), Body: v.GetBody(), URL: v.GetHTMLURL(),
				Created: v.GetSubmittedAt().Time, Verdict: githubVerdicts[v.GetState()],
			}, lines[v.GetID()])...)
		}
	}
	return comments, err
}

// failures reads both of GitHub's kinds of check: check runs and commit statuses.
func (g *githubDialect) failures(ctx context.Context, r repoID, commit string) ([]Failure, error) {
	runs, err := collect(g.Checks.ListCheckRunsForRefIter(ctx, r.owner, r.name, commit, &github.ListCheckRunsOptions{Filter: new("latest"), ListOptions: fullPages}))
	if err != nil {
		return nil, err
	}
	var failures []Failure
	for _, run := range runs {
		if slices.Contains([]string{"failure", "timed_out", "startup_failure"}, run.GetConclusion()) {
			summary := strings.TrimSpace(run.GetOutput().GetTitle() + "\n" + run.GetOutput().GetSummary())
			failures = append(failures, Failure{ID: id("run", run.GetID()), Name: run.GetName(), Summary: summary, URL: run.GetHTMLURL()})
		}
	}
	for page := fullPages; ; {
		combined, resp, err := g.Repositories.GetCombinedStatus(ctx, r.owner, r.name, commit, &page)
		if err != nil {
			return nil, err
		}
		for _, s := range combined.GetStatuses() {
			if s.GetState() == "failure" || s.GetState() == "error" {
				failures = append(failures, Failure{ID: id("status", s.GetID()), Name: s.GetContext(), Summary: s.GetDescription(), URL: s.GetTargetURL()})
			}
		}
		if page.Page = resp.NextPage; page.Page == 0 {
			return failures, nil
		}
	}
}
