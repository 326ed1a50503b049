package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

func TestWakeList(t *testing.T) {
	t.Parallel()
	p := newProject(t, func(c *api.BoardConfig) {
		c.Members = append([]api.Member{{Name: "desk", Role: "dev", External: true, Budget: api.Dollar}}, c.Members...)
	})
	p.add(api.Draft{})
	assert.Empty(t, p.wakes(), "an issue with no role is for no member")
	p.add(forDev)
	assert.Equal(t, []string{"ann#2"}, p.wakes())
	assert.Empty(t, p.wakes())

	ann := p.AutoTasks[0]
	p.claim(agentOf(ann), 0)
	p.change(adding(agentOf(ann), forDev))
	assert.Equal(t, []string{"bob#3"}, p.wakes(), "not the enqueuer")
	p.add(forDev)
	p.add(api.Draft{Role: "dev", Priority: new(40)})
	assert.Empty(t, p.wakes(), "both are in mid-turn")
	assert.Equal(t, api.ReasonWIP, p.claim(member("bob"), 0))

	p.end(api.TaskEnd{Task: ann.Task, Status: api.StatusDone})
	assert.Equal(t, []string{"ann#5"}, p.wakes())
	p.add(api.Draft{Assignee: "oli"})
	assert.Equal(t, []string{"oli#6"}, p.wakes())
}

func TestDispatchersKeepToTheirMaxAndLabel(t *testing.T) {
	t.Parallel()
	p := newProject(t, onlyDispatchers(
		api.Dispatcher{Role: "fixer", Trigger: api.TriggerOpen, Max: 2, Label: "bug"},
		api.Dispatcher{Role: "critic", Trigger: api.TriggerReview},
	))
	p.add(api.Draft{})
	for range 3 {
		p.add(api.Draft{Labels: []string{"Bug"}})
	}
	require.Equal(t, []string{"fixer#2", "fixer#3"}, p.wakes())

	auto := p.AutoTasks[0]
	p.claim(agentOf(auto), auto.Issue)
	p.end(api.TaskEnd{Task: auto.Task, Status: api.StatusDone})
	assert.Equal(t, []string{"critic#2", "fixer#4"}, p.wakes())
}

func TestAPlannersIssuesAreKeptForItToPreClaim(t *testing.T) {
	t.Parallel()
	for name, free := range map[string]func(*project){
		"until it ends": func(p *project) { p.end(api.TaskEnd{Task: "plan", Status: api.StatusDone}) },
		"for a while":   func(p *project) { p.now = issues.NextChange(&p.Board, p.now) },
	} {
		p := newProject(t, onlyDispatchers(api.Dispatcher{Role: "dev", Trigger: api.TriggerOpen}))
		planner := task("plan", "planner")
		planner.MayPreClaim = true
		p.change(adding(planner, api.Draft{}))
		assert.Empty(t, p.wakes(), name)
		free(p)
		assert.Equal(t, []string{"dev#1"}, p.wakes(), name)
	}
}

func TestAParentWaitsForThePlannerThatIsSplittingIt(t *testing.T) {
	t.Parallel()
	for name, free := range map[string]func(*project){
		"until it ends": func(p *project) { p.end(api.TaskEnd{Task: "plan", Status: api.StatusDone}) },
		"for a while":   func(p *project) { p.now = issues.NextChange(&p.Board, p.now) },
	} {
		p := newProject(t)
		epic, planner := p.add(forDev), task("plan", "planner")
		planner.MayPreClaim = true
		for range 2 {
			p.do(person, api.ChangeComplete, p.change(adding(planner, api.Draft{Parent: epic}))[0])
			assert.Empty(t, p.wakes(), name)
			assert.Equal(t, api.ReasonEmpty, p.claim(member("ann"), 0), name)
		}
		free(p)
		assert.Empty(t, p.wakes(), name)
		assert.Equal(t, api.IssueCompleted, p.card(epic).Status, name)
	}
}

func TestIdleAndAlwaysFireOnceForEachChangeByAnother(t *testing.T) {
	t.Parallel()
	for _, trigger := range []api.Trigger{api.TriggerIdle, api.TriggerAlways} {
		p := newProject(t, onlyDispatchers(api.Dispatcher{Role: "planner", Trigger: trigger}))
		auto := p.start() // on apply
		p.change(adding(agentOf(auto), api.Draft{}))
		p.end(api.TaskEnd{Task: auto.Task, Status: api.StatusDone})
		assert.Empty(t, p.dispatch(true), trigger)
		assert.False(t, issues.AwaitsIdle(&p.Board, p.now))

		p.add(api.Draft{})
		p.add(api.Draft{})
		assert.Equal(t, trigger == api.TriggerIdle, issues.AwaitsIdle(&p.Board, p.now))
		if trigger == api.TriggerIdle {
			assert.Empty(t, p.dispatch(false))
		}
		auto = p.start()
		p.add(api.Draft{})
		assert.Empty(t, p.dispatch(true), "max is 1")
		p.end(api.TaskEnd{Task: auto.Task, Status: api.StatusDone})
		p.end(api.TaskEnd{Task: p.start().Task, Status: api.StatusDone})
		assert.Empty(t, p.dispatch(true), trigger)
	}
}

func TestRolesThatWakeEachOtherAreBounded(t *testing.T) {
	t.Parallel()
	p := newProject(t, onlyDispatchers(api.Dispatcher{Role: "ping", Trigger: api.TriggerAlways}, api.Dispatcher{Role: "pong", Trigger: api.TriggerAlways}))
	id := p.add(api.Draft{})
	for p.dispatch(true); len(p.AutoTasks) > 0; p.dispatch(true) {
		require.LessOrEqual(t, p.Launches, 2*(p.Config.MaxGenerations+1))
		p.do(agentOf(p.AutoTasks[0]), api.ChangeComment, id)
		p.end(api.TaskEnd{Task: p.AutoTasks[0].Task, Status: api.StatusDone})
	}
	assert.Contains(t, issues.Render(issues.Overview(&p.Board, p.now), p.now, issues.AgentBoardChars), "until a person changes the board")
	p.do(person, api.ChangeComment, id)
	assert.Len(t, p.dispatch(true), 2)
}

func TestDailyBudget(t *testing.T) {
	t.Parallel()
	p := newProject(t, func(c *api.BoardConfig) { c.DailyBudget = api.FromUSD(1.5) })
	p.change(adding(person, forDev, forDev, forDev))
	spend := func(auto api.AutoTask) {
		p.claim(agentOf(auto), 0)
		p.end(api.TaskEnd{Task: auto.Task, Status: api.StatusDone, Cost: auto.Budget})
	}

	spend(p.start()) // Its reservation leaves too little for a second.
	last := p.start()
	assert.Equal(t, api.FromUSD(0.5), last.Budget)
	spend(last)
	assert.Empty(t, p.wakes())
	assert.Contains(t, issues.Overview(&p.Board, p.now).Waiting[0], "daily_budget")
	_, refusal := issues.Reserve(&p.Board, api.AutoTask{Task: "listener", Budget: 1}, p.now)
	require.NotNil(t, refusal)
	assert.Equal(t, api.CodeOverBudget, refusal.Code)

	p.now = issues.NextChange(&p.Board, p.now)
	assert.Equal(t, noon.Add(12*time.Hour), p.now)
	assert.Equal(t, api.Dollar, p.start().Budget)
	assert.Zero(t, issues.NextChange(&p.Board, p.now))
}

func TestAReservationIsMadeOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for range 2 {
		apply, refusal := issues.Reserve(&p.Board, api.AutoTask{Task: "listener", Budget: 60 * api.Dollar}, p.now)
		require.Nil(t, refusal)
		assert.Equal(t, 60*api.Dollar, apply().Budget)
	}
	for range 2 {
		p.end(api.TaskEnd{Task: "listener", Status: api.StatusDone, Cost: api.Dollar})
	}
	assert.Equal(t, api.Dollar, issues.Overview(&p.Board, p.now).Spent)
}
