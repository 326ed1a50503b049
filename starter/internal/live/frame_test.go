package live

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/baton/baton/api"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func task(id, role, title string, status api.Status, children ...api.Task) api.Task {
	t := api.Task{ID: id, Role: role, Title: title, Status: status, Children: children, Grant: api.TaskGrant{Budget: 4}}
	if status != api.StatusPending {
		t.CreatedAt, t.EndedAt, t.Usage.USD = now.Add(-130*time.Second), now.Add(-90*time.Second), 0.42
	}
	return t
}

func draw(width, height int, roots ...api.Task) string {
	return "\n" + strings.Join(frame(roots, now, canvas{Width: width, Height: height}), "\n")
}

func TestFrameShowsAllThatFits(t *testing.T) {
	t.Parallel()
	coder := task("k3x9qa.2-coder", "coder", "Parse the flag in every command", api.StatusRunning)
	coder.Doing = "Edit starter/cli/root.go\nand more"
	reviewer := task("k3x9qa.3-reviewer", "reviewer", "Review", api.StatusPending)
	reviewer.WaitingOn = coder.ID
	root := task("k3x9qa", "lead", "Add a flag", api.StatusWaiting, task("k3x9qa.1-x", "調査", "設計を読む", api.StatusDone), coder, reviewer)
	assert.Equal(t, `
k3x9qa lead    waiting  2m10s  $0.42/$4  Add a flag
├─ 1 調査      done       40s  $0.42/$4  設計を読む
├─ 2 coder     running  2m10s  $0.42/$4  Parse the f… > Edit starter/cli/root.…
└─ 3 reviewer  pending         $0.00/$4  Review > on 2-coder
1 running, 1 waiting, 1 pending, 1 done (Ctrl-C detaches)`, draw(79, 22, root))
}

func TestFrameShowsTheBudgetThatBinds(t *testing.T) {
	t.Parallel()
	rich := func(children ...api.Task) api.Task {
		child := task("c", "dev", "", api.StatusDone, children...)
		child.Grant.Budget = 1000
		return child
	}
	queued := rich()
	queued.SpawnedBy = "r"
	assert.Equal(t, `
r lead       done  40s  $0.42/$4
├─ 1 dev     done  40s  $0.42/$4
│  └─ 1 dev  done  40s  $0.42/$4
└─ 2 dev     done  40s  $0.42/$1000  (queued)
4 done`, draw(79, 22, task("r", "lead", "", api.StatusDone, rich(rich()), queued)))
}

func TestFrameFoldsWhatHasEndedAndKeepsWhatNeedsAPerson(t *testing.T) {
	t.Parallel()
	root := task("r", "plan", "Port", api.StatusWaiting)
	for i := range 200 {
		status := api.StatusDone
		if i >= 150 {
			status = api.StatusPending
		}
		root.Children = append(root.Children, task(fmt.Sprint("r.", i), "dev", "Part", status))
	}
	asker := task("asker", "dev", "Schema", api.StatusWaiting)
	asker.Needs = []api.Need{{TaskID: "asker", Kind: api.NeedAnswer, Question: "Which one?"}}
	root.Children[199] = task("r.199", "lead", "Data", api.StatusWaiting, task("x", "dev", "", api.StatusDone), asker)
	root.Children[7].Status, root.Children[7].Code = api.StatusFailed, api.CodeAgentFailed
	root.Children[150] = task("r.150", "dev", "Part", api.StatusRunning)
	assert.Equal(t, `
r plan       waiting    2m10s  $0.42/$4  Port
├─ 8 dev     failed       40s  $0.42/$4  Part > agent-failed
├─ 151 dev   running    2m10s  $0.42/$4  Part
├─ 152 dev   pending           $0.00/$4  Part
├─ 200 lead  waiting    2m10s  $0.42/$4  Data
│  ├─ 2 dev  needs you  2m10s  $0.42/$4  Schema > question: Which one?
│  └─ + 1 done
└─ + 47 pending, 149 done
1 needs you, 1 running, 1 failed, 2 waiting, 48 pending, 150 done`, draw(79, 9, root))
	assert.Contains(t, draw(79, 6, root), "Which one?")
}

func TestFrameShowsSeveralRoots(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `
…ly-sweeps-2 dev  running   2m10s  $0.42/$4  Two
c                 not seen
+ 2 done
1 running, 1 not seen, 2 done (Ctrl-C detaches)`, draw(79, 4,
		task("a", "dev", "One", api.StatusDone), task("nightly-sweeps-2", "dev", "Two", api.StatusRunning), api.Task{ID: "c"}, task("d", "dev", "", api.StatusDone)))
}

func TestFrameStaysOnItsCanvasWhateverTheTasksSay(t *testing.T) {
	t.Parallel()
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"word ", "日本語", "👩‍💻", "e\u0301", "\n", "\r", "\t", "\x1b[2J", "\x1b]52;c;aGk=\a", "\x1b", "\u009b2J", "\x9b", "\u202e", "\u2066", "\u2028",
	}), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
	statuses := rapid.SampledFrom([]api.Status{api.StatusPending, api.StatusRunning, api.StatusWaiting, api.StatusDone, api.StatusFailed})
	var tasks func(t *rapid.T, depth int) []api.Task
	tasks = func(t *rapid.T, depth int) (list []api.Task) {
		for range rapid.IntRange(0, 2*depth).Draw(t, "tasks") {
			s := text.Draw(t, "text")
			one := task(s, s, s, statuses.Draw(t, "status"), tasks(t, depth-1)...)
			one.Doing = s
			list = append(list, one)
		}
		return list
	}
	colors := regexp.MustCompile("\x1b\\[[0-9;]*m")
	rapid.Check(t, func(t *rapid.T) {
		c := canvas{rapid.IntRange(0, 120).Draw(t, "width"), rapid.IntRange(0, 30).Draw(t, "height"), rapid.Bool().Draw(t, "color")}
		lines := frame(tasks(t, 3), now, c)
		require.LessOrEqual(t, len(lines), c.Height)
		for _, line := range lines {
			if c.Color {
				line = colors.ReplaceAllString(line, "")
			}
			require.LessOrEqual(t, ansi.StringWidth(line), c.Width, "%q", line)
			require.False(t, strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl) }), "%q", line)
		}
	})
}
