package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/policy/issues"
	"github.com/baton/baton/roles"
)

const (
	watchTimeout = 10 * time.Minute
	// askAgain is how long a repository's spelling, or that a user is a stranger, is believed.
	askAgain      = 15 * time.Minute
	maxPassedOver = 20 // lines in a report
)

// watch is one firing of a forge listener. It compares the forge with the board
// and tells the board the difference, so it has no events to lose: whatever one
// firing does not get to, the next finds again.
type watch struct {
	*firing
	roles.Watch
	source  forge.IssueSource
	repos   forge.Repos
	board   board.Client
	memory  store.ForgeMemory
	trusted map[string]bool // the collaborators that this firing has met
}

func (f *firing) watchForge(ctx context.Context) (err error) {
	w := &watch{firing: f, Watch: f.file.Watch, board: f.Boards(f.Listener.Project), trusted: map[string]bool{}}
	if w.source, err = f.Issues(); err != nil {
		return err
	}
	if w.repos, err = f.Hosting.Connect(); err != nil {
		return err
	}
	if w.memory, err = f.Store.ForgeMemory(ctx, f.Listener); err != nil {
		return err
	}
	maps.DeleteFunc(w.memory.Strangers, func(_ string, at time.Time) bool { return f.At.Sub(at) > askAgain })

	limited, cancel := context.WithTimeoutCause(ctx, watchTimeout, fmt.Errorf("the forge took more than %s; the next firing goes on", watchTimeout))
	defer cancel()
	limited, stop := step.UntilWorkerStops(limited, errWorkerStopping)
	defer stop(nil)
	if err = w.compare(limited); err != nil && limited.Err() != nil {
		err = context.Cause(limited)
	}
	if n := len(f.passedOver); n > maxPassedOver {
		f.passedOver = append(f.passedOver[:maxPassedOver], fmt.Sprintf("%d more", n-maxPassedOver))
	}
	return errors.Join(err, f.Store.PutForgeMemory(ctx, f.Listener, w.memory))
}

// compare reads the board, then the forge's issues, then its pull requests. In that
// order an issue that a merge has just closed is not taken for withdrawn.
func (w *watch) compare(ctx context.Context) error {
	if err := w.findRepo(ctx); err != nil {
		return err
	}
	key, cards, err := w.board.Index(ctx)
	if err != nil {
		return err
	}
	labelled, err := w.source.Issues(ctx, w.Repo, w.Label)
	if err != nil {
		return err
	}
	listed := lo.KeyBy(labelled, func(i forge.Issue) int { return i.Number })
	onBoard := lo.KeyBy(cards, func(c api.Card) int { return c.ID })
	maps.DeleteFunc(w.memory.Pulls, func(id int, _ store.SeenPull) bool { return !lo.HasKey(onBoard, id) })

	// One issue's trouble does not hold up the others, unless it is the forge's.
	var first error
	stops := func(err error) bool {
		if err == nil {
			return false
		}
		first = cmp.Or(first, err)
		code := api.AsError(err).Code
		return code == api.CodeForgeAuth || code == api.CodeForgeUnavailable || ctx.Err() != nil
	}
	taken := map[int]bool{}
	for _, c := range cards {
		if w.isProjects(c.From.Repo) {
			taken[c.From.Number] = true
		}
		if stops(w.follow(ctx, c, lo.HasKey(listed, c.From.Number))) {
			return first
		}
	}
	for _, issue := range labelled {
		if !taken[issue.Number] && stops(w.take(ctx, key, issue)) {
			break
		}
	}
	return first
}

// findRepo sets Repo to the project's repository, as the forge spells it.
func (w *watch) findRepo(ctx context.Context) error {
	name := w.Hosting.ProjectRepo(ctx, w.Listener.Project, w.file.Snapshot.Settings)
	if name == "" {
		return api.Errorf(api.CodeNoForge, "the project's remote origin is not on the forge; set `repo: OWNER/NAME` in .baton/config.yaml, and run `baton apply`")
	}
	seen := &w.memory.Repo
	if seen.Asked != name || w.At.Sub(seen.At) > askAgain {
		repo, err := w.repos.Repo(ctx, name)
		if err != nil {
			return err
		}
		*seen = store.SeenRepo{Asked: name, Name: repo.Name, At: w.At}
	}
	if w.Repo != "" && !w.isProjects(w.Repo) {
		return api.Errorf(api.CodeNotAllowed, "source.repo is %s, but the project's tasks work on %s; remove the key, or move the listener to a clone of %[1]s", w.Repo, seen.Name)
	}
	w.Repo = seen.Name
	return nil
}

// isProjects reports whether name is the project's repository, which may have been renamed.
func (w *watch) isProjects(name string) bool {
	return strings.EqualFold(name, w.memory.Repo.Name) || strings.EqualFold(name, w.memory.Repo.Asked)
}

// take adds an issue that is not in the board's index, unless it has been there.
func (w *watch) take(ctx context.Context, boardKey string, issue forge.Issue) error {
	from := api.ForgeIssue{Repo: w.Repo, Number: issue.Number, URL: api.Clip(issue.URL, api.ReasonBytes), Label: w.Label}
	if closed, err := w.Store.ClosedFrom(ctx, boardKey, from); err != nil {
		return err
	} else if closed != 0 {
		w.passedOver = append(w.passedOver, fmt.Sprintf("%s: it was issue %d of the board, which is closed", from, closed))
		return nil
	}
	if admitted, err := w.admits(ctx, issue.Author); err != nil {
		return err
	} else if !admitted {
		w.passedOver = append(w.passedOver, byStranger(from.String(), issue.Author))
		return nil
	}
	mayPropose := slices.Contains(w.file.Snapshot.Root().Grant.Tools, api.PermCreatePR)
	body, err := w.Store.PutText(ctx, roles.ForgeBody(from, issue.Author, issue.Body, mayPropose))
	if err == nil {
		_, err = w.board.Change(ctx, api.Change{Request: "take " + from.String(), Kind: api.ChangeAdd, Drafts: []api.Draft{{
			Title: cmp.Or(api.Title(issue.Title), from.String()), Body: body, From: from,
			Role: w.Role, Priority: w.Priority, Labels: []string{w.Label},
		}}})
	}
	if err != nil {
		return fmt.Errorf("add %s to the board: %w", from, err)
	}
	return nil
}

// admits reports whether a user's text may start work.
func (w *watch) admits(ctx context.Context, user string) (bool, error) {
	if w.Admits(user) || w.trusted[user] {
		return true, nil
	}
	if user == "" || lo.HasKey(w.memory.Strangers, user) {
		return false, nil
	}
	collaborator, err := w.repos.Collaborator(ctx, w.Repo, user)
	if err != nil {
		return false, fmt.Errorf("find out whether %s is a collaborator: %w", api.Title(user), err)
	}
	if w.trusted[user] = collaborator; !collaborator {
		w.memory.Strangers[user] = w.At
	}
	return collaborator, nil
}

func byStranger(what, user string) string {
	return fmt.Sprintf("%s: %s is neither a collaborator nor in source.authors", what, cmp.Or(api.Title(user), "a deleted user"))
}

// follow tells the board what has become of a card's pull request, or else of its
// issue on the forge.
func (w *watch) follow(ctx context.Context, c api.Card, listed bool) error {
	if !issues.Attends(c) {
		w.passedOver = append(w.passedOver, w.memory.Pulls[c.ID].PassedOver...)
		return nil
	}
	kind, changed := issues.NewsOfIssue(c, listed)
	changed = changed && w.isProjects(c.From.Repo) && strings.EqualFold(c.From.Label, w.Label)
	if told, err := w.followPull(ctx, c, changed); err != nil || told || !changed {
		return err
	}
	return w.tell(ctx, c, api.News{Kind: kind}, lo.Ternary(listed,
		fmt.Sprintf("%s is open, with the label %s, again.", c.From, w.Label),
		fmt.Sprintf("%s was closed, or lost the label %s.", c.From, w.Label)))
}

func (w *watch) tell(ctx context.Context, c api.Card, news api.News, text string) error {
	note, err := w.Store.PutText(ctx, text)
	if err != nil {
		return err
	}
	news.Version, news.Token = c.Followed.Version, c.Token
	_, err = w.board.Change(ctx, api.Change{
		Request: fmt.Sprintf("news %d/%d %s %.12s", c.ID, news.Version, news.Kind, news.Heard),
		Kind:    api.ChangeNews, Issue: c.ID, News: news, Note: note,
	})
	if err == nil {
		return nil
	}
	switch api.AsError(err).Code {
	case api.CodeAlreadyClaimed, api.CodeNotAllowed: // It was claimed or closed meanwhile.
		return nil
	case api.CodeDependencyOpen:
		w.result.Waiting = err.Error()
		return nil
	}
	return err
}
