package issues_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

// TestMain makes the property test repeatable. -rapid.seed explores further.
func TestMain(m *testing.M) {
	lo.Must0(flag.Set("rapid.seed", "1"))
	lo.Must0(flag.Set("rapid.checks", "500"))
	lo.Must0(flag.Set("rapid.steps", "100"))
	lo.Must0(flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

var (
	noon   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	person = api.Actor{}
	forDev = api.Draft{Role: "dev"}
)

// A project is a board with its locks and a clock. Every message arrives at once.
type project struct {
	api.Board
	t        require.TestingT
	now      time.Time
	locks    map[int]*api.Lock
	requests int
}

// newProject has two members of the role dev and one of ops.
func newProject(t require.TestingT, changes ...func(*api.BoardConfig)) *project {
	config := api.BoardConfig{DailyBudget: 100 * api.Dollar, MaxGenerations: 2, MaxHandBacks: 2, Members: []api.Member{
		{Name: "ann", Role: "dev", Budget: api.Dollar},
		{Name: "bob", Role: "dev", Budget: api.Dollar},
		{Name: "oli", Role: "ops", Budget: api.Dollar},
	}}
	for _, change := range changes {
		change(&config)
	}
	p := &project{Board: api.Board{Key: "project-abcdef"}, t: t, now: noon, locks: map[int]*api.Lock{}}
	issues.Configure(&p.Board, config)
	return p
}

func withReviewer(c *api.BoardConfig) {
	c.Members = append(c.Members, api.Member{Name: "rae", Role: "reviewer", Reviews: true, Budget: api.Dollar})
}

// onlyDispatchers replaces the members.
func onlyDispatchers(dispatchers ...api.Dispatcher) func(*api.BoardConfig) {
	return func(c *api.BoardConfig) {
		c.Members = nil
		for _, d := range dispatchers {
			d.Budget, d.Max = api.Dollar, max(d.Max, 1)
			c.Dispatchers = append(c.Dispatchers, d)
		}
	}
}

func member(name string) api.Actor { return api.Actor{Holder: api.Holder{Member: name}} }

func task(id, role string) api.Actor { return api.Actor{Holder: api.Holder{Task: id, Role: role}} }

// agentOf is the task that a job starts.
func agentOf(auto api.AutoTask) api.Actor {
	by := task(auto.Task, auto.Role)
	by.Member, by.Generation = auto.Member, auto.Generation
	if auto.Issue == 0 {
		by.Trigger = auto.Role
	}
	return by
}

func (p *project) request() string {
	p.requests++
	return fmt.Sprint("request-", p.requests)
}

func (p *project) pass(d time.Duration) { p.now = p.now.Add(d) }

func (p *project) card(id int) api.Card { return *issues.Find(&p.Board, id) }

func (p *project) state() string { return string(lo.Must(json.Marshal(p.Board))) }

func (p *project) change(c api.Change) []int {
	c.Request = lo.CoalesceOrEmpty(c.Request, p.request())
	apply, refusal := issues.Change(&p.Board, c, p.now)
	require.Nil(p.t, refusal)
	return apply()
}

func (p *project) do(by api.Actor, kind api.ChangeKind, id int) {
	p.change(api.Change{By: by, Kind: kind, Issue: id})
}

// refuses requires that a change is refused, and that the board is as it was.
func (p *project) refuses(code api.Code, c api.Change) api.Error {
	before := p.state()
	c.Request = p.request()
	_, refusal := issues.Change(&p.Board, c, p.now)
	require.NotNil(p.t, refusal, "%+v", c)
	require.Equal(p.t, code, refusal.Code, refusal.Message)
	require.Equal(p.t, before, p.state())
	return *refusal
}

func adding(by api.Actor, drafts ...api.Draft) api.Change {
	for i := range drafts {
		drafts[i].Title = lo.CoalesceOrEmpty(drafts[i].Title, "Work")
	}
	return api.Change{By: by, Kind: api.ChangeAdd, Drafts: drafts}
}

func editing(by api.Actor, id int, e api.Edit) api.Change {
	return api.Change{By: by, Kind: api.ChangeEdit, Issue: id, Edit: e}
}

func (p *project) add(d api.Draft) int { return p.change(adding(person, d))[0] }

func (p *project) lock(id int) *api.Lock {
	if p.locks[id] == nil {
		p.locks[id] = &api.Lock{Holding: api.Holding{Issue: id}}
	}
	return p.locks[id]
}

func (p *project) propose(proposal api.Proposal) api.Candidate {
	proposal.Request = lo.CoalesceOrEmpty(proposal.Request, p.request())
	proposal.Skip = append(proposal.Skip, issues.SpokenFor(&p.Board, proposal, p.now)...)
	apply, refusal := issues.Propose(&p.Board, proposal, p.now)
	require.Nil(p.t, refusal)
	return apply()
}

func (p *project) bidFor(c api.Candidate) api.Bid {
	return api.Bid{Request: p.request(), Holder: c.Holder, Token: c.Card.Token, Deadline: c.Deadline}
}

// claim returns the number of the issue that was granted, or the reason for none.
func (p *project) claim(by api.Actor, id int) any {
	c := p.propose(api.Proposal{By: by, Issue: id})
	if c.Reason != "" {
		return c.Reason
	}
	lock, bid := p.lock(c.Card.ID), p.bidFor(c)
	issues.Claim(lock, bid, p.now)
	require.True(p.t, issues.Verdict(lock, bid.Request).Granted)
	issues.Held(&p.Board, lock.Holding, p.now)
	return c.Card.ID
}

func (p *project) release(id int, r api.Release) {
	issues.Revoke(p.lock(id), r)
	issues.Held(&p.Board, p.lock(id).Holding, p.now)
}

func (p *project) end(end api.TaskEnd) {
	if c := issues.Ended(&p.Board, end, p.now); c != nil {
		end.Issue = c.ID
		p.release(c.ID, api.Release{End: &end})
	}
}

// dispatch returns the jobs that start now.
func (p *project) dispatch(idle bool) []api.AutoTask {
	before := len(p.AutoTasks)
	issues.Dispatch(&p.Board, idle, p.now)
	return append([]api.AutoTask{}, p.AutoTasks[before:]...)
}

// start requires that exactly one job starts now.
func (p *project) start() api.AutoTask {
	autos := p.dispatch(true)
	require.Len(p.t, autos, 1)
	return autos[0]
}

// work runs the one job that is due: it claims its issue and ends so.
func (p *project) work(status api.Status) api.AutoTask {
	auto := p.start()
	require.Equal(p.t, auto.Issue, p.claim(agentOf(auto), auto.Issue))
	p.end(api.TaskEnd{Task: auto.Task, Status: status, Work: api.Source{Branch: "baton/" + auto.Task, Commit: "c0ffee"}})
	return auto
}

// wakes describes the jobs that start now, as "who#issue".
func (p *project) wakes() []string {
	return lo.Map(p.dispatch(false), func(j api.AutoTask, _ int) string {
		return fmt.Sprintf("%s#%d", lo.CoalesceOrEmpty(j.Member, j.Role), j.Issue)
	})
}
