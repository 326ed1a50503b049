package forge

import (
	"context"
	"net/http"
	"strings"

	"code.gitea.io/sdk/gitea"
	"github.com/samber/lo"
)

func labelNames(labels []*gitea.Label) []string {
	return lo.Map(labels, func(l *gitea.Label, _ int) string { return l.Name })
}

func (g *giteaDialect) label(ctx context.Context, r repoID, number int, add, remove []string) ([]string, error) {
	c := g.client(ctx)
	issue, _, err := c.GetIssue(r.owner, r.name, int64(number))
	if err != nil {
		return nil, err
	}
	labels := issue.Labels
	if add = lo.Reject(add, func(name string, _ int) bool { return among(labelNames(labels), name) }); len(add) > 0 {
		ids, err := labelIDs(c, r, add)
		if err != nil {
			return nil, err
		}
		if labels, _, err = c.AddIssueLabels(r.owner, r.name, issue.Index, gitea.IssueLabelsOption{Labels: ids}); err != nil {
			return nil, err
		}
	}
	unwanted, kept := lo.FilterReject(labels, func(l *gitea.Label, _ int) bool { return among(remove, l.Name) })
	for _, l := range unwanted {
		if _, err := c.DeleteIssueLabel(r.owner, r.name, issue.Index, l.ID); err != nil {
			return nil, err
		}
	}
	return labelNames(kept), nil
}

// labelIDs finds labels in the repository or its organization. It makes those
// that are in neither, as GitHub does unasked.
func labelIDs(c *gitea.Client, r repoID, names []string) ([]int64, error) {
	own, err := pages(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return c.ListRepoLabels(r.owner, r.name, gitea.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	shared, err := pages(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return c.ListOrgLabels(r.owner, gitea.ListOrgLabelsOptions{ListOptions: page})
	})
	// The owner may be a user, and the token may not be for organizations.
	if err != nil && !answered(err, http.StatusNotFound, http.StatusForbidden) {
		return nil, err
	}
	var ids []int64
	for _, name := range names {
		label, ok := lo.Find(append(own, shared...), func(l *gitea.Label) bool { return strings.EqualFold(l.Name, name) })
		if !ok {
			if label, _, err = c.CreateLabel(r.owner, r.name, gitea.CreateLabelOption{Name: name, Color: "#ededed"}); err != nil {
				return nil, err
			}
		}
		ids = append(ids, label.ID)
	}
	return ids, nil
}
