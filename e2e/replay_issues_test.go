package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func (w team) awaitRest(issue int) {
	w.t.Helper()
	w.eventually("the issue to rest", func() bool { return w.get(issue).RetryAt != nil })
}

func TestHistoriesOfTasksWithIssuesReplay(t *testing.T) {
	t.Parallel()
	for ending, script := range map[string]string{"done": "echo work >file", "unchanged": "echo Nothing to do", "blocked": sayBlocked, "failed": "exit 1"} {
		for _, kind := range []string{"member", "dispatched"} {
			name := kind + "-" + ending
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				world := sharedWorld(t)
				script := `mark task "$BATON_TASK_ID"; ` + script
				var w team
				if kind == "member" {
					world.role("dev", claimNext+script)
					w = world.team("ann:dev")
				} else {
					world.role("dev", script, onOpenIssues)
					w = world.team()
				}
				w.add(forDev(1)...)
				task := w.wait(w.awaitMark("task")).task().ID
				w.eventually("the claim to end", func() bool { return w.get(1).Holder == "" })
				w.awaitQuiet()
				w.replay(name, task, api.BoardID(w.project), w.lockID(1))
			})
		}
	}
}

// Each scenario returns the workflows to keep beside its board.
var boardScenarios = map[string]func(world *world) []string{
	"review": func(world *world) []string {
		world.role("dev", claimNext+`echo round >>rounds`)
		world.role("critic", claimNext+`mark task "$BATON_TASK_ID"
			must decide_issue '{"issue_id": 1, "decision": "reject", "notes": "Not yet"}'`, "permissions: [review_issues]", "read_only: true")
		w := world.teamWith("members: [{name: ann, role: dev}, {name: cy, role: critic}]\norchestration: {max_hand_backs: 1}")
		w.add(forDev(1)...)
		w.awaitIssue(1, api.IssueBlocked)
		w.awaitQuiet()
		w.issue("comment", "1", "Leave it").ok()
		w.issue("edit", "1", "--title", "Renamed").ok()
		w.issue("review", "1", "--approve").refused(1, api.CodeNotAllowed)
		return []string{w.lockID(1), w.awaitMark("task")}
	},
	"spoken-for": func(world *world) []string {
		world.role("dev", `case $BATON_TASK_ID in ann-*) await claimed ;; esac; `+claimNext+`mark claimed; echo work >file`)
		w := world.team("ann:dev", "bob:dev", "cy:dev")
		w.add(forDev(2)...)
		for i, member := range []string{"ann", "bob"} {
			require.Contains(w.t, w.awaitIssue(i+1, api.IssueCompleted).Branch, member+"-")
		}
		w.awaitQuiet()
		w.awaitTasks(2)
		return nil
	},
	"checked": func(world *world) []string {
		world.role("dev", `mark task "$BATON_TASK_ID"; if [ $BATON_TURN = 1 ]; then `+claimNext+`touch broken; else `+sayBlocked+`; fi`)
		w := world.teamWith("members: [{name: ann, role: dev}]\n" + world.projectCheck())
		w.add(forDev(1)...)
		w.awaitIssue(1, api.IssueBlocked)
		w.awaitQuiet()
		return []string{w.wait(w.lines("task")[0]).task().ID}
	},
	"hand-back": func(world *world) []string {
		world.role("dev", claimNext+`mark task "$BATON_TASK_ID"; if [ -e draft ]; then echo final >final; exit; fi; echo draft >draft
			must track_tasks '{"release": {"task": 1, "reason": "The key is missing", "retryInSec": 1}}'`)
		w := world.team("ann:dev")
		w.add(forDev(1)...)
		w.awaitIssue(1, api.IssueCompleted)
		w.awaitQuiet()
		return w.lines("task")
	},
	"split": func(world *world) []string {
		world.role("dev", `mark task "$BATON_TASK_ID"; title=$(cat); echo >"$title"
			[ "$title" != epic ] || must split_issue '{"children": [{"title": "part"}]}'`,
			onOpenIssues, "permissions: [work_issues]", `prompt_template: "{{issue_title}}"`)
		w := world.team()
		w.add(api.Draft{Title: "epic"})
		w.awaitIssue(1, api.IssueCompleted)
		w.awaitQuiet()
		return w.lines("task")[:1]
	},
	"last-failure": func(world *world) []string {
		world.role("dev", "exit 1", onOpenIssues)
		card := api.Card{ID: 1, Title: "Hopeless", Status: api.IssueOpen, Failures: 4, Created: time.Now()}
		world.startWorkflow(api.BoardID(world.project), api.BoardWorkflow, api.Board{Project: world.project, Cards: []api.Card{card}, Last: 1})
		w := world.team()
		w.awaitIssue(1, api.IssueBlocked)
		w.awaitQuiet()
		return nil
	},
	"seat": func(world *world) []string {
		world.role("dev", `mark task "$BATON_TASK_ID"; if [ $BATON_TURN = 1 ]; then `+claimNext+`must ask_user '{"question": "Which?"}'; else echo work >file; fi`)
		w := world.teamWith("members: [{name: ann, role: dev}]\nquestion_timeout_secs: 1")
		w.add(forDev(2)...)
		w.awaitIssue(1, api.IssueCompleted)
		w.awaitIssue(2, api.IssueCompleted)
		w.awaitQuiet()
		return w.lines("task")[:1]
	},
	"landing": func(world *world) []string {
		world.role("dev", `mark task "$BATON_TASK_ID"; if [ $BATON_TURN = 1 ]; then `+claimNext+`await moved; fi; echo ours >file`)
		world.settings("members: [{name: ann, role: dev}]\nverify: 'true'\nland: {into: main}")
		world.git("add", "--force", ".baton")
		world.commit("Add the team")
		world.issue("add", "Work", "--role", "dev").ok()
		w := team{world, world.boardClient()}
		task := w.awaitMark("task")
		w.write("file", "theirs\n")
		w.commit("Get there first")
		w.mark("moved")
		w.awaitIssue(1, api.IssueCompleted)
		w.awaitQuiet()
		return []string{task}
	},
	"no-claim": func(world *world) []string {
		world.role("dev", "echo Not today")
		w := world.team("ann:dev")
		w.add(forDev(1)...)
		w.awaitRest(1)
		return nil
	},
	"idle": func(world *world) []string {
		world.role("planner", "mark idle", "dispatch: {trigger: idle}")
		world.role("watcher", "mark always", "dispatch: {trigger: always}")
		w := world.team()
		w.awaitMark("idle")
		w.awaitMark("always")
		w.awaitQuiet()
		return nil
	},
	"closed": func(world *world) []string {
		world.role("dev", claimNext+`mark task "$BATON_TASK_ID"; hang`)
		w := world.team("ann:dev")
		w.add(forDev(1)...)
		task := w.awaitMark("task")
		w.issue("close", "1").ok()
		w.wait(task).ended(api.StatusCancelled, "")
		w.awaitQuiet()
		return []string{w.lockID(1), task}
	},
	"dead-holder": func(world *world) []string {
		world.role("dev", claimNext+`mark task "$BATON_TASK_ID"; hang`)
		w := world.team("ann:dev")
		w.add(forDev(1)...)
		require.NoError(w.t, w.board.Temporal.TerminateWorkflow(w.t.Context(), w.awaitMark("task"), "", "a test"))
		w.awaitRest(1)
		w.awaitQuiet()
		return []string{w.lockID(1)}
	},
	"dead-lock": func(world *world) []string {
		world.role("dev", claimNext+"mark claimed; await terminated; echo work >file")
		w := world.team("ann:dev")
		w.add(forDev(1)...)
		w.awaitMark("claimed")
		require.NoError(w.t, w.board.Temporal.TerminateWorkflow(w.t.Context(), w.lockID(1), "", "a test"))
		w.mark("terminated")
		w.awaitIssue(1, api.IssueCompleted)
		return nil
	},
	// A claim that its claimant tells the board of, on a board that is then stopped and brought back.
	"revived": func(world *world) []string {
		w := world.team("desk:dev:external")
		w.add(forDev(1)...)
		w.claim("desk")
		require.NoError(w.t, w.board.Temporal.TerminateWorkflow(w.t.Context(), api.BoardID(w.project), "", "a test"))
		w.baton("apply").ok()
		w.issue("close", "1").ok()
		require.NoError(w.t, w.board.Temporal.GetWorkflow(w.t.Context(), w.lockID(1), "").Get(w.t.Context(), nil))
		return []string{w.lockID(1), api.RevivalID(w.project)}
	},
	// Two locks whose lease has run out: one of an issue that the board no longer has, and one with no board.
	"lease": func(world *world) []string {
		w := world.team()
		late, orphan := w.lockID(1), w.uniqueID()+"-lock"
		lock := api.Lock{Project: w.project, Holding: api.Holding{Issue: 1, Token: 1, Holder: api.Holder{Member: "desk"}}, Since: time.Now().Add(-api.Lease)}
		require.NoError(w.t, w.startWorkflow(late, api.LockWorkflow, lock).Get(w.t.Context(), nil))
		lock.Project = "/nowhere"
		run := w.startWorkflow(orphan, api.LockWorkflow, lock)
		w.eventually("the lock to try its board", func() bool { return len(w.histories(w.board.Temporal, orphan)[0].Events) > 14 })
		require.NoError(w.t, w.board.Temporal.CancelWorkflow(w.t.Context(), orphan, ""))
		require.Error(w.t, run.Get(w.t.Context(), nil))
		return []string{late, orphan}
	},
	"long": func(world *world) []string {
		w := world.team("desk:dev:external")
		w.add(forDev(1)...)
		w.claim("desk")
		w.outgrow(w.lockID(1), api.RenewSignal)
		w.outgrow(api.BoardID(w.project), api.EndedSignal)
		w.issue("release", "1", "--as", "desk").ok()
		return []string{w.lockID(1)}
	},
}

func TestHistoriesOfBoardsReplay(t *testing.T) {
	t.Parallel()
	for name, scenario := range boardScenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.replay("board-"+name, append([]string{api.BoardID(w.project)}, scenario(w)...)...)
		})
	}
}
