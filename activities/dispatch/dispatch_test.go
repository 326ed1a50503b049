package dispatch

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/engine"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/store"
)

// dispatching returns the activities, for a board with these cards.
func dispatching(t *testing.T, cards ...api.Card) (*Activities, *engine.Client) {
	s := lo.Must(store.Open(t.TempDir()))
	e := &engine.Client{Answer: func(string, ...any) (any, error) { return api.CardPage{Board: "key", Cards: cards}, nil }}
	return &Activities{Client: e, Store: s, Boards: func(project string) board.Client { return board.Client{Temporal: e, Store: s, Project: project} }}, e
}

func TestAnAutomaticTaskStartsOnce(t *testing.T) {
	t.Parallel()
	a, e := dispatching(t, api.Card{ID: 7, Title: "Fix it", Status: api.IssueOpen})
	launch := api.Launch{Project: "/project", Auto: api.AutoTask{Task: "auto", Role: "dev", Issue: 7, Budget: 500_000, Generation: 2}}
	require.True(t, lo.Must(a.Launch(t.Context(), launch)))
	e.Runs()[0].Closed = true
	require.True(t, lo.Must(a.Launch(t.Context(), launch)), "a repeat finds it")

	require.Len(t, e.Runs(), 1)
	request := e.Runs()[0].Input.(api.TaskInput).Request
	assert.Equal(t, api.Origin{Automatic: true, Generation: 2, Trigger: "dev", Seated: true, Issue: 7, Scope: 7}, request.Origin)
	assert.Equal(t, new(0.5), request.Budget)
	assert.Contains(t, request.Title, "Fix it")
	assert.Equal(t, "/project", e.Runs()[0].Attributes[api.AttrProject], "it is listed before a worker has accepted it")
}

func TestAMemberIsNotConfinedToItsIssue(t *testing.T) {
	t.Parallel()
	a, e := dispatching(t, api.Card{ID: 7, Status: api.IssueOpen})
	require.True(t, lo.Must(a.Launch(t.Context(), api.Launch{Auto: api.AutoTask{Task: "auto", Role: "dev", Member: "dev-1", Issue: 7}})))
	assert.Equal(t, api.Origin{Automatic: true, Trigger: "dev", Member: "dev-1", Seated: true, Issue: 7}, e.Runs()[0].Input.(api.TaskInput).Origin)
}

func TestAnArchivedIssueStartsNothing(t *testing.T) {
	t.Parallel()
	a, e := dispatching(t)
	lo.Must(a.Archive(t.Context(), api.Archive{Board: "key", Cards: []api.Card{{ID: 7, Status: api.IssueCompleted}}}))
	assert.False(t, lo.Must(a.Launch(t.Context(), api.Launch{Auto: api.AutoTask{Task: "auto", Issue: 7}})))
	assert.Empty(t, e.Runs())
}

func TestSurvey(t *testing.T) {
	t.Parallel()
	a, e := dispatching(t)
	task := func(id, project string, status api.Status) *engine.Run {
		return &engine.Run{ID: id, Attributes: map[string]string{api.AttrProject: project, api.AttrStatus: string(status)}}
	}
	e.Add(task("ending", "/quiet", api.StatusDone), task("working", "/it's busy", api.StatusRunning))

	found := lo.Must(a.Survey(t.Context(), api.Survey{Tasks: []string{"working", "never started"}, Project: "/quiet"}))
	assert.Equal(t, api.Surveyed{Ends: []api.TaskEnd{{Task: "never started"}}, Idle: true}, found)
	assert.False(t, lo.Must(a.Survey(t.Context(), api.Survey{Project: "/it's busy"})).Idle, "its task is on the second page")
}

func TestCardsComeBackAsTheyWereSaved(t *testing.T) {
	t.Parallel()
	a, _ := dispatching(t)
	cards := []api.Card{{ID: 1, Title: "One", Labels: []string{"bug"}}, {ID: 2, DependsOn: []int{1}}}
	assert.Equal(t, cards, lo.Must(a.LoadCards(t.Context(), lo.Must(a.SaveCards(t.Context(), cards)))))
}
