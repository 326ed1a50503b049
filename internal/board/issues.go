package board

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/policy/issues"
)

// Text returns a body, a note or a reason in the form that a change carries.
func (c Client) Text(ctx context.Context, field, text string) (api.Text, error) {
	if len(text) > api.MaxPromptBytes {
		return api.Text{}, api.Errorf(api.CodeTooLarge, "%s is larger than 1 MiB; put the bulk in a file and name the file", field)
	}
	return c.Store.PutText(ctx, text)
}

// Change writes to the board, and returns the issues that were added or changed.
// A change's note is kept among the issue's comments too.
func (c Client) Change(ctx context.Context, change api.Change) ([]api.Issue, error) {
	needsText := change.Kind == api.ChangeComment || change.Kind == api.ChangeReject
	if needsText && strings.TrimSpace(change.Note.Preview) == "" {
		return nil, api.Errorf(api.CodeBadArgument, "the text is empty; say what the next reader of issue %d should know", change.Issue)
	}
	var ids []int
	if err := c.update(ctx, api.ChangeUpdate, change, &ids); err != nil {
		return nil, err
	}
	key, cards, err := c.cards(ctx, ids...)
	if err != nil {
		return nil, err
	}
	author := lo.Ternary(change.Kind == api.ChangeNews, api.Holder{Member: api.ForgeAuthor}, change.By.Holder)
	if err := c.remark(ctx, key, change.Issue, change.Request, author, change.Note); err != nil {
		return nil, err
	}
	return c.views(ctx, cards, api.MaxPromptBytes)
}

func (c Client) remark(ctx context.Context, key string, issue int, request string, by api.Holder, note api.Text) error {
	text, err := c.Store.Text(ctx, note)
	if err != nil || text == "" {
		return err
	}
	return c.Store.PutComment(ctx, key, issue, request, api.Comment{Author: by.Name(), Time: time.Now(), Text: text})
}

// Get returns an issue, open or closed, with its comments.
func (c Client) Get(ctx context.Context, id int) (api.Issue, error) {
	key, cards, err := c.cards(ctx, id)
	if err != nil {
		return api.Issue{}, err
	}
	return c.Whole(ctx, key, cards[0])
}

// Card returns an issue as the board has it.
func (c Client) Card(ctx context.Context, id int) (api.Card, error) {
	_, cards, err := c.cards(ctx, id)
	return lo.FirstOrEmpty(cards), err
}

// Index returns the board's key and its cards, of which a few may be closed.
func (c Client) Index(ctx context.Context) (key string, cards []api.Card, err error) {
	page := api.CardPage{More: true}
	for page.More {
		if page, err = c.page(ctx, api.CardFilter{After: lo.LastOrEmpty(cards).ID}); err != nil {
			return "", nil, err
		}
		cards = append(cards, page.Cards...)
	}
	return page.Board, cards, nil
}

// List returns the issues that are not closed, or all of them, by number. Each
// body and note is cut to textLimit bytes.
func (c Client) List(ctx context.Context, closedToo bool, textLimit int) (_ []api.Issue, err error) {
	var cards []api.Card
	if closedToo {
		cards, err = c.AllCards(ctx)
	} else {
		_, cards, err = c.Index(ctx)
		cards = slices.DeleteFunc(cards, func(c api.Card) bool { return c.Status.Closed() })
	}
	if err != nil {
		return nil, err
	}
	return c.views(ctx, cards, textLimit)
}

// AllCards returns every card that the board has ever had, by number.
func (c Client) AllCards(ctx context.Context) ([]api.Card, error) {
	key, cards, err := c.Index(ctx)
	if err != nil {
		return nil, err
	}
	// Read after the index, so that an issue that is just being archived is in one or both.
	closed, err := c.Store.AllClosed(ctx, key)
	cards = lo.UniqBy(append(closed, cards...), func(c api.Card) int { return c.ID })
	slices.SortFunc(cards, func(a, b api.Card) int { return cmp.Compare(a.ID, b.ID) })
	return cards, err
}

// Issues returns the given issues, without their comments.
func (c Client) Issues(ctx context.Context, ids ...int) ([]api.Issue, error) {
	_, cards, err := c.cards(ctx, ids...)
	if err != nil {
		return nil, err
	}
	return c.views(ctx, cards, api.MaxPromptBytes)
}

// cards returns the board's key and the given issues, from the index or the store.
func (c Client) cards(ctx context.Context, ids ...int) (key string, cards []api.Card, err error) {
	for chunk := range slices.Chunk(ids, issues.PageCards) {
		page, err := c.page(ctx, api.CardFilter{IDs: chunk})
		if err != nil {
			return "", nil, err
		}
		key = page.Board
		for _, id := range chunk {
			card, found := lo.Find(page.Cards, func(c api.Card) bool { return c.ID == id })
			if !found {
				if card, found, err = c.Store.Closed(ctx, key, id); err != nil {
					return "", nil, err
				}
			}
			if !found {
				return "", nil, issues.Unknown(id)
			}
			cards = append(cards, card)
		}
	}
	return key, cards, nil
}

func (c Client) page(ctx context.Context, f api.CardFilter) (page api.CardPage, err error) {
	if err = c.query(ctx, api.CardsQuery, &page, f); err == nil && c.Follows != nil {
		c.Follows(page.Digest)
	}
	return page, err
}

// Whole returns the issue of a card, with its comments. The key is its board's.
func (c Client) Whole(ctx context.Context, key string, card api.Card) (api.Issue, error) {
	issue, err := c.view(ctx, card, api.MaxPromptBytes)
	if err == nil {
		issue.Comments, err = c.Store.Comments(ctx, key, card.ID)
	}
	return issue, err
}

func (c Client) views(ctx context.Context, cards []api.Card, textLimit int) (list []api.Issue, err error) {
	list = make([]api.Issue, len(cards))
	for i, card := range cards {
		if list[i], err = c.view(ctx, card, textLimit); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (c Client) view(ctx context.Context, card api.Card, textLimit int) (issue api.Issue, err error) {
	issue = api.Issue{
		ID: card.ID, Title: card.Title, Status: card.Status, Role: card.Role, Priority: card.Priority,
		Parent: lo.EmptyableToPtr(card.Parent), DependsOn: append([]int{}, card.DependsOn...),
		RetryAt: lo.EmptyableToPtr(card.RetryAt), Assignee: card.Assignee, Labels: append([]string{}, card.Labels...),
		Branch: card.Work.Branch, PR: card.PR, ForgeIssue: card.From.URL, CreatedAt: card.Created,
		Landing: lo.EmptyableToPtr(issues.LandingOf(card)), Version: card.Version(),
	}
	if card.Holder.Name() != "" && !card.Status.Closed() {
		issue.Holder, issue.TaskID, issue.Token = card.Holder.Name(), card.Holder.Task, card.Token
	}
	if issue.Body, err = c.head(ctx, card.Body, textLimit); err != nil {
		return issue, err
	}
	if issue.Feedback, err = c.head(ctx, card.Followed.Feedback, textLimit); err != nil {
		return issue, err
	}
	if issue.Rejection, err = c.head(ctx, card.Rejection, textLimit); err != nil {
		return issue, err
	}
	issue.Note, err = c.head(ctx, card.Note, textLimit)
	return issue, err
}

// head makes do with the preview of a text that the store has lost. One such issue would
// otherwise keep a person who goes on with a new store from listing or closing any.
func (c Client) head(ctx context.Context, t api.Text, limit int) (string, error) {
	text, err := c.Store.Head(ctx, t, limit)
	if store.IsLost(err) {
		return api.Head(t.Preview+"\n\n(The store has lost the rest of this text.)", limit), nil
	}
	return text, err
}
