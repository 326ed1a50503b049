package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
)

var recordHome = flag.Bool("record-home", false, "replace the fixture home of the current format")

// fixtureHome is the archive of a site that [site.begin] left in a format. Every
// format up to the current one has one.
func fixtureHome(format int) string {
	return filepath.Join("testdata", "upgrade", fmt.Sprintf("home-%d.tar.gz", format))
}

// begin leaves work of every kind under way, and stops the engine.
func (s site) begin() {
	s.initRepository()
	s.trust()
	s.role("lead", `mark leads
		if [ "$BATON_RESUMES" = 0 ]; then create later quick "\"depends_on\": [$(create early quick), $(create busy slow)]"; else cat; fi`,
		"team: [quick, slow]", "after_fan_out: resume")
	s.role("quick", `mark quick; echo done >"$BATON_TASK_ID"; echo "result of $BATON_TASK_ID"`)
	s.role("slow", `echo attempt >>notes; mark slow; await finish`)
	s.role("asker", asker)
	s.role("dev", claimNext+`echo attempt >>fix; mark dev; await finish`)
	s.role("desk", "")
	s.role("agent", `mark events "$(cat)"`)
	s.feed("before\n")
	s.listenerFile("feed", "interval_seconds: 86400", fmt.Sprintf("source: {type: shell, command: %q}", "cat '"+s.marks+"/feed'"), echoAction)
	w := s.team("ann:dev", "bob:desk:external", "cy:desk:external")

	s.detach("--id", "tree", "--role", "lead", "Fan out")
	s.detach("--id", "question", "--role", "asker", "Pick one.")
	s.detach("--id", "plan", "--file", s.gatedPlan())
	w.add(api.Draft{Role: "dev"}, api.Draft{Role: "desk"}, api.Draft{Role: "dev", DependsOn: []int{1}})
	require.Equal(s.t, 2, s.claim("bob").Issue.ID)
	s.fireUntil(1)

	s.awaitTask("tree", "its first child to end", func(task api.Task) bool {
		return len(task.Children) == 3 && task.Children[0].Status == api.StatusDone
	})
	s.awaitNeeds("question", 1)
	s.awaitNeeds("plan", 1)
	s.awaitMark("slow")
	s.awaitMark("dev")
	s.baton("down").ok()
}

// fireUntil fires the listener ahead of its time until it has had n events, and
// waits for the task of the last.
func (s site) fireUntil(n int) {
	schedule := s.schedule(s.temporal(), "feed")
	s.eventually("the listener to start a task", func() bool {
		require.NoError(s.t, schedule.Trigger(s.t.Context(), client.ScheduleTriggerOptions{}))
		return len(s.lines("events")) >= n
	})
	s.eventually("the listener's task to end", func() bool {
		last := s.listeners()[0].LastTask
		return last != "" && s.show(last).Status == api.StatusDone
	})
}

// finish checks that what [site.begin] left goes on, and that nothing is redone.
// It holds at any later date.
func (s site) finish() {
	t := s.t
	s.engine()
	w := team{s.world, s.boardClient()}
	s.awaitLines("slow", 2)
	s.awaitLines("dev", 2)
	assert.Equal(t, "ann", w.get(1).Holder, "a task keeps its claim")
	s.mark("finish")

	tree := s.wait("tree").done()
	assert.Contains(t, tree.Text, "result of tree.1-quick")
	assert.Equal(t, []string{"README.md", "notes", "tree.1-quick", "tree.3-quick"}, s.branchFiles(tree.Branch))
	assert.Equal(t, "attempt\nattempt", s.branchFile(tree.Branch, "notes"))

	s.answer("question", "SQLite").ok()
	s.answer("plan", "--approve").ok()
	assert.Equal(t, "told: SQLite", s.wait("question").done().Text)
	s.wait("plan").done()

	assert.Equal(t, "attempt\nattempt", s.branchFile(w.awaitIssue(1, api.IssueCompleted).Branch, "fix"))
	w.awaitIssue(3, api.IssueCompleted)
	// Bob's lease lasts half an hour from the recording. The lock takes a new holder either way.
	s.issue("release", "2", "--as", "bob")
	w.awaitIssue(2, api.IssueOpen)
	s.issue("reopen", "2").ok()
	claimed := s.claim("cy", "2")
	require.NotNil(t, claimed.Issue, "%+v", claimed)
	assert.Equal(t, api.IssueCompleted, s.issue("close", "2", "--as", "cy").issue().Status)

	s.feed("before\nafter\n")
	s.fireUntil(2)
	assert.Equal(t, []string{"before", "after"}, s.lines("events"))
	described, err := s.schedule(w.board.Temporal, "feed").Describe(t.Context())
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now(), described.Info.NextActionTimes[0], 25*time.Hour)

	for mark, runs := range map[string]int{"leads": 2, "quick": 2, "slow": 2, "askers": 1, "steps": 3, "dev": 3} {
		assert.Len(t, s.lines(mark), runs, mark)
	}
}

// A failure here means that users' tasks would stop after an upgrade; see CONTRIBUTING.md.
func TestUpgradeFinishesTheWorkOfEveryFormat(t *testing.T) {
	if *recordHome { // Before the parallel tests, which read the archive.
		s := newSite(t)
		s.begin()
		require.NoError(t, os.WriteFile(fixtureHome(api.Format), s.archive(), 0o644))
	}
	t.Parallel()
	for format := 1; format <= api.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			t.Parallel()
			s := unpackSite(t, fixtureHome(format))
			require.Equal(t, fmt.Sprintln(format), s.read(filepath.Join(s.home, "format")))

			s.finish()

			assert.Equal(t, fmt.Sprintln(api.Format), s.read(filepath.Join(s.home, "format")))
			s.baton("down").ok()
			s.requireCurrentSchema()
		})
	}
}

// requireCurrentSchema compares a stopped engine's database with a new one. The
// server has changed its visibility tables without a version or a script before.
func (w *world) requireCurrentSchema() {
	w.t.Helper()
	fresh := sharedWorld(w.t)
	want, got := w.openDatabase("file:"+fresh.databaseFile()+"?mode=ro&_pragma=busy_timeout=60000"), w.openDatabase(w.databaseFile())
	require.Equal(w.t, want.version(), got.version())
	require.Equal(w.t, want.shape(), got.shape())
}

// A documented script is the sh block that follows a heading in docs/operating.md.
func (w *world) runDocumented(heading string) {
	w.t.Helper()
	page, err := os.ReadFile("../docs/operating.md")
	require.NoError(w.t, err)
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	_, script, _ := strings.Cut(section, "```sh\n")
	script, _, found := strings.Cut(script, "```")
	require.True(w.t, found, "no script under %q", heading)
	shell := *w
	shell.bin, shell.env = "/bin/sh", slices.Concat(w.env, []string{"BIN=" + w.bin})
	shell.baton("-euc", `baton() { "$BIN" "$@"; }`+"\n"+script).ok()
}

func TestBackupAndRestoreAsDocumented(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.begin()
	s.runDocumented("Back up")

	// Whatever happens afterwards is undone: histories, the store and branches.
	s.cancel("tree")
	s.answer("question", "Neither").ok()
	s.wait("question").done()
	s.git("branch", "--delete", "--force", "baton/tree.2-slow")
	s.killEngine()
	// The agent that the engine ran again has left marks, which no backup holds.
	s.write(filepath.Join(s.marks, "slow"), "\n")
	s.write(filepath.Join(s.marks, "dev"), "\n")

	s.runDocumented("Restore")
	s.finish()
}
