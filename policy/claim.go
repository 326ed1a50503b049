package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Take records that a task has claimed an issue or let it go. The issue's lock has
// decided that already; the task only needs to know, and to get the issue's work.
func Take(s *api.State, t api.Taken) Decision {
	if err := stale(s, t.Attempt); err != nil {
		return refuse(err)
	}
	return Decision{vital: t.Claim != s.Taken.Claim || t.Released != s.Taken.Released, apply: func() api.Reply {
		s.Work.Unmerged = lo.Union(s.Work.Unmerged, t.Sources)
		if !t.Working && len(t.Starts) > 1 {
			s.Reviewed = lo.Union(s.Reviewed, t.Starts[1:])
		}
		t.Sources, t.Attempt = nil, 0
		s.Taken = t
		if Renames(s.Spec, t) {
			s.Title = IssueTitle(t.Issue, t.Title)
		}
		return api.Reply{}
	}}
}

// Renames reports whether a claim gives a task its title. One that no person started
// was named before it knew what it would get.
func Renames(task api.Spec, t api.Taken) bool {
	return task.Origin.Automatic && task.Parent == "" && t.Title != "" && !t.Released
}

// IssueTitle is the title of a task that is started for an issue.
func IssueTitle(issue int, title string) string {
	return api.Title(fmt.Sprintf("#%d %s", issue, title))
}

// Subject is what a task's commits are called: after its issue, if it has one.
func Subject(task api.Spec, t api.Taken) string {
	title := cmp.Or(t.Title, task.Title)
	for _, issue := range lo.Compact([]int{t.Issue, task.Origin.Issue, task.Origin.Scope}) {
		title = Unlink(strings.TrimPrefix(title, fmt.Sprintf("#%d ", issue)), issue, api.ForgeIssue{})
	}
	return title
}

var issueNumber = regexp.MustCompile(`(?i)(\bissue )?\B#(\d+)\b`)

// Unlink rewrites the "#7" of a board's issue in text that may reach a forge, where
// that number is something else's: as the issue that it was made from, or in words.
func Unlink(text string, issue int, from api.ForgeIssue) string {
	return issueNumber.ReplaceAllStringFunc(text, func(match string) string {
		word, number, _ := strings.Cut(match, "#")
		switch {
		case number != strconv.Itoa(issue):
			return match
		case from.Number != 0:
			return word + from.String()
		}
		return cmp.Or(word, "issue ") + number
	})
}

// Holds reports whether a task has a claim, as far as it knows.
func Holds(t api.Taken) bool { return t.Issue != 0 && !t.Released }

// Permitted reports whether a task has a permission.
func Permitted(task api.Spec, permission string) bool {
	return slices.Contains(task.Role.Grant.Tools, permission)
}

// Actor returns a task as its project's board sees it.
func Actor(task api.Spec, t api.Taken) api.Actor {
	o := task.Origin
	a := api.Actor{
		Holder:      api.Holder{Member: o.Member, Task: task.ID, Role: task.Role.Name, Trigger: o.Trigger},
		Scope:       o.Scope,
		Generation:  max(o.Generation, t.Generation),
		MayPreClaim: task.Role.SpawnPolicy != nil && task.Role.SpawnPolicy.AllowPreClaim,
	}
	if Holds(t) {
		a.Claim = t.Claim
		// A queued task has its caller's scope, and never one of its own.
		if task.SpawnedBy == "" {
			a.Scope = t.Issue
		}
	}
	return a
}

// Binding is the claim of a task that is started for an issue. Whoever makes it,
// before the task exists or at its first turn, it is the same request.
func Binding(task api.Spec) api.Proposal {
	return api.Proposal{
		Request: "bind " + task.ID, By: Actor(task, api.Taken{}), Issue: task.Origin.Issue,
		Bound: true, Reviews: Permitted(task, api.PermReviewIssues),
	}
}

// OriginOfAuto returns the place on the board of a task that the board starts.
func OriginOfAuto(auto api.AutoTask) api.Origin {
	return api.Origin{
		Automatic: true, Generation: auto.Generation, Trigger: auto.Role, Member: auto.Member, Issue: auto.Issue,
		Scope: lo.Ternary(auto.Member == "", auto.Issue, 0),
		// A task with no issue keeps its seat: the next would only ask the same question.
		Seated: auto.Issue != 0,
	}
}

// PreClaim is the [Binding] of a dispatched task that has yet to start.
func PreClaim(auto api.AutoTask) api.Proposal {
	binding := Binding(api.Spec{ID: auto.Task, Role: api.Role{Name: auto.Role}, Origin: OriginOfAuto(auto)})
	binding.Reviews = auto.Offered == api.IssueInReview
	return binding
}

// originOf returns the place on the board of a task's child.
func originOf(s *api.State, n api.Node) api.Origin {
	parent := Actor(s.Spec, s.Taken)
	return api.Origin{
		Automatic: s.Origin.Automatic, Generation: parent.Generation, Scope: parent.Scope, Issue: n.Issue,
		Event:   lo.Ternary(s.Is(api.KindGroup), s.Origin.Event, api.Text{}),
		Trigger: lo.Ternary(n.Queued, "", parent.Trigger),
		Seated:  s.Origin.Seated && !n.Queued,
	}
}

// IssueOf returns the issue that a task works on, or zero.
func IssueOf(s *api.State) int {
	return cmp.Or(s.Taken.Issue, lo.Ternary(s.Origin.Member == "", s.Origin.Issue, 0))
}

// Attempted returns the issue that a task was started for, or ended with, or zero.
func Attempted(s *api.State) int {
	return cmp.Or(lo.Ternary(Holds(s.Taken), s.Taken.Issue, 0), s.Origin.Issue)
}

// ConcernsBoard reports whether a board could be waiting for a task to end.
func ConcernsBoard(s *api.State) bool {
	return s.Parent == "" || s.SpawnedBy != "" || s.Taken.Issue != 0 || s.Role.SpawnPolicy != nil
}

// EndOf returns what a board is told of a task that has ended.
func EndOf(s *api.State, o api.Outcome) api.TaskEnd {
	end := api.TaskEnd{Task: s.ID, Life: life(s), Status: o.Status, Code: o.Code, Text: o.Text, Cost: o.Usage.Charged() - s.HandBacks.Spent, Estimated: o.Usage.Estimated, Unfinished: o.Status != api.StatusDone}
	switch returned := lo.FromPtr(s.Turn.Returned); {
	case o.Code == api.CodeNoChange:
		end.Blocker = "it changed nothing, and did not report success. " + cmp.Or(returned.Reason, s.Text.Preview)
	case o.Status == api.StatusBlocked && o.Code == "":
		end.Blocker = cmp.Or(strings.TrimSpace(returned.Reason), s.Text.Preview, "it gave no reason")
	}
	end.Blocker = api.Clip(end.Blocker, api.ReasonBytes)
	if Holds(s.Taken) {
		end.Issue = s.Taken.Issue
		// The next task would not know of the markers, so it does the merge afresh.
		if (!s.Role.Grant.ReadOnly || len(s.Children) > 0) && len(s.Work.Marked) == 0 {
			end.Work = api.Source{Branch: o.Branch, Commit: o.Commit}
			end.Author = authorOf(s, o)
		}
	}
	return end
}
