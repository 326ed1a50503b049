package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/worker/config"
	"github.com/baton/baton/worker/machine"
)

// A team is a world whose project has a board.
type team struct {
	*world
	board board.Client
}

// claimNext is the start of a member's script. The reply is in $reply.
const claimNext = `must track_tasks '{"claim": true}'` + "\n"

// team writes the project's members, each "name:role" or "name:role:external",
// and applies them with the roles that have been written.
func (w *world) team(members ...string) team {
	w.t.Helper()
	entries := lo.Map(members, func(member string, _ int) string {
		parts := strings.Split(member, ":")
		return fmt.Sprintf("{name: %s, role: %s, external: %t}", parts[0], parts[1], len(parts) > 2)
	})
	return w.teamWith("members: [" + strings.Join(entries, ", ") + "]")
}

// teamWith is team for any settings.
func (w *world) teamWith(settings string) team {
	w.t.Helper()
	w.settings(settings)
	w.baton("apply").ok()
	return team{w, w.boardClient()}
}

// boardClient returns a client of the engine that is running now. On the shared
// engine the board ends with the test, or it would go on starting tasks.
func (w *world) boardClient() board.Client {
	w.t.Helper()
	home := config.Home{ConfigDir: w.home, DataDir: w.home}
	blobs, err := machine.OpenStore(home, config.Settings{})
	require.NoError(w.t, err)
	b := board.Client{Temporal: w.temporal(), Store: blobs, Project: w.project}
	w.t.Cleanup(func() {
		if !strings.HasPrefix(w.home, w.dir) {
			require.NoError(w.t, b.Temporal.TerminateWorkflow(context.Background(), api.BoardID(w.project), "", "the test is over"))
		}
		require.NoError(w.t, blobs.Close())
	})
	return b
}

// outsiders returns n external members of the role dev, and their names.
func outsiders(n int) (members, names []string) {
	names = lo.Times(n, func(i int) string { return fmt.Sprint("m", i) })
	return lo.Map(names, func(name string, _ int) string { return name + ":dev:external" }), names
}

func asMember(name string) api.Actor { return api.Actor{Holder: api.Holder{Member: name}} }

// issue is `baton issue --json ARGS`.
func (w *world) issue(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"issue", "--json"}, args...)...)
}

// issue requires success, and returns the issue that a command printed.
func (r result) issue() api.Issue {
	r.t.Helper()
	return decode[api.Issue](r.ok())
}

func (w *world) claim(member string, args ...string) api.Claimed {
	w.t.Helper()
	return decode[api.Claimed](w.issue(append([]string{"claim", "--as", member}, args...)...).ok())
}

func (w *world) issues(args ...string) []api.Issue {
	w.t.Helper()
	return decode[[]api.Issue](w.issue(append([]string{"list"}, args...)...).ok())
}

func issueIDs(list []api.Issue) []int {
	return lo.Map(list, func(issue api.Issue, _ int) int { return issue.ID })
}

// add adds issues in one change, without the cost of a process.
func (w team) add(drafts ...api.Draft) {
	w.t.Helper()
	for i := range drafts {
		drafts[i].Title = lo.CoalesceOrEmpty(drafts[i].Title, "Work "+strconv.Itoa(i+1))
	}
	for chunk := range slices.Chunk(drafts, api.MaxDrafts) {
		_, err := w.board.Change(w.t.Context(), api.Change{Request: rand.Text(), Kind: api.ChangeAdd, Drafts: chunk})
		require.NoError(w.t, err)
	}
}

func forDev(n int) []api.Draft { return slices.Repeat([]api.Draft{{Role: "dev"}}, n) }

func (w team) get(id int) api.Issue {
	w.t.Helper()
	issue, err := w.board.Get(w.t.Context(), id)
	require.NoError(w.t, err)
	return issue
}

// awaitIssue waits until an issue has a status, and a holder only if it is claimed.
func (w team) awaitIssue(id int, status api.IssueStatus) (issue api.Issue) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("issue %d to be %s", id, status), func() bool {
		issue = w.get(id)
		reached := issue.Status == status && (issue.Holder != "") == (status == api.IssueClaimed)
		require.True(w.t, reached || !issue.Status.Closed(), "it was closed instead: %+v", issue)
		return reached
	})
	return issue
}

func (w team) overview() api.Overview {
	w.t.Helper()
	overview, err := w.board.Overview(w.t.Context())
	require.NoError(w.t, err)
	return overview
}

// woken lists the members, or else the roles, whose automatic tasks are under way.
func (w team) woken() []string {
	w.t.Helper()
	return lo.Map(w.overview().AutoTasks, func(j api.AutoTask, _ int) string { return lo.CoalesceOrEmpty(j.Member, j.Role) })
}

func (w team) awaitQuiet() {
	w.t.Helper()
	w.eventually("every automatic task to end", func() bool { return len(w.woken()) == 0 })
}

func (w team) lockID(issue int) string {
	w.t.Helper()
	answer, err := w.board.Temporal.QueryWorkflow(w.t.Context(), api.BoardID(w.project), "", api.CardsQuery, api.CardFilter{IDs: []int{issue}})
	require.NoError(w.t, err)
	var page api.CardPage
	require.NoError(w.t, answer.Get(&page))
	return api.LockID(page.Board, issue)
}
