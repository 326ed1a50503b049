package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A terminal is a pseudo-terminal of 80 by 24 with a baton in it.
type terminal struct {
	*os.File
	w       *world
	cmd     *exec.Cmd
	log     string
	copying sync.WaitGroup
}

func (w *world) inTerminal(env string, args ...string) *terminal {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), w.bin, args...)
	cmd.Dir, cmd.Env = w.project, append(append([]string{"TERM=xterm"}, w.env...), strings.Fields(env)...)
	log, err := os.CreateTemp(w.dir, "terminal")
	require.NoError(w.t, err)
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	require.NoError(w.t, err)
	term := &terminal{File: tty, w: w, cmd: cmd, log: log.Name()}
	term.copying.Go(func() { _, _ = io.Copy(log, tty) }) // Linux ends it with an error.
	w.t.Cleanup(func() { _, _, _ = cmd.Wait(), tty.Close(), log.Close() })
	return term
}

var paints = regexp.MustCompile(`(?s)\x1b\[\?25l\x1b\[\?7l\r\x1b\[K\r+\n(.*?)\x1b\[\?25h`)

// awaitFrame waits until the latest frame matches a pattern, and returns its lines.
func (t *terminal) awaitFrame(pattern string) []string {
	t.w.t.Helper()
	var frame string
	t.w.eventually("a frame with "+pattern, func() bool {
		if all := paints.FindAllStringSubmatch(t.w.read(t.log), -1); all != nil {
			frame = strings.ReplaceAll(ansi.Strip(all[len(all)-1][1]), "\r", "")
		}
		return regexp.MustCompile(pattern).MatchString(frame)
	})
	return strings.Split(frame, "\n")
}

// exits requires an exit code, and returns all that the terminal was sent.
func (t *terminal) exits(code int) string {
	t.w.t.Helper()
	defer time.AfterFunc(patience, func() { _ = t.cmd.Process.Kill() }).Stop()
	t.copying.Wait()
	_ = t.cmd.Wait() // ProcessState has the outcome
	require.Equal(t.w.t, code, t.cmd.ProcessState.ExitCode(), t.w.read(t.log))
	return t.w.read(t.log)
}

var colored = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func TestLiveTreeOnATerminal(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `[ "$BATON_TURN" != 1 ] || must assign_dev '{"task": "設計を読む"}'; cat`, "team: [dev]")
	w.role("dev", `if [ "$BATON_TURN" = 1 ]; then
	await ask
	must ask_user '{"question": "Which\u001b]0;owned\u0007\u009b\u202e one?"}'
else
	printf 'editing\033[2J\302\233\342\200\256 main.go\n'; await finish
fi`)
	term := w.inTerminal("", "run", "--id", "live-tree", "Build it")
	term.awaitFrame(`live-tree lead +waiting +\S+s +\$0.00/\$20 +Build it\n└─ 1 dev +running .*設計を読む`)
	w.mark("ask")
	term.awaitFrame(`1 dev +needs you .* Which`)

	require.NoError(t, pty.Setsize(term.File, &pty.Winsize{Cols: 40, Rows: 8}))
	for _, line := range term.awaitFrame(`^[^$]*$`) {
		assert.Less(t, ansi.StringWidth(line), 40)
	}
	_, err := term.WriteString("\x03")
	require.NoError(t, err)
	first := term.exits(1)
	assert.Regexp(t, colored, first)
	assert.Equal(t, 1, strings.Count(first, "baton answer live-tree.1-dev TEXT"))
	assert.Contains(t, first[strings.LastIndex(first, ansi.ShowCursor):], "goes on. Attach with `baton wait live-tree`")
	assert.Equal(t, strings.Count(first, ansi.HideCursor), strings.Count(first, ansi.ShowCursor))

	w.answer("live-tree", "That one.").ok()
	term = w.inTerminal("NO_COLOR=1", "wait", "live-tree")
	term.awaitFrame(`1 dev +running .* > editing main.go`)
	dumb, asJSON := w.inTerminal("TERM=dumb", "wait", "live-tree"), w.inTerminal("", "wait", "--json", "live-tree")
	w.mark("finish")
	second := term.exits(0)
	assert.NotRegexp(t, colored, second)
	assert.Regexp(t, `(?s)2 done\r\n\r\n.*editing main.go.*Status: done`, second)
	lines := dumb.exits(0) + asJSON.exits(0)
	assert.Equal(t, 2, strings.Count(lines, "live-tree.1-dev done"))
	assert.NotContains(t, lines, "\x1b")
	for _, harm := range []string{"\x1b]", "\x1b[2J", "\a", "\u009b", "\u202e"} {
		assert.NotContains(t, first+second+lines, harm)
	}
}

func TestLiveTreeShowsAQuestionOfTheLastOfManyRoots(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("slow", "await finish")
	w.role("asker", asker)
	file := filepath.Join(w.dir, "tasks.yaml")
	w.write(file, "tasks:\n"+strings.Repeat("  - {role: slow, prompt: Wait.}\n", 16)+"  - {role: asker, prompt: Ask.}\n")
	term := w.inTerminal("", "run", "--file", file, "--id", "live-many")
	assert.Less(t, len(term.awaitFrame(`live-many-17 asker +needs you`)), 24)
	w.answer("live-many-17", "Either.").ok()
	w.mark("finish")
	assert.Contains(t, ansi.Strip(term.exits(0)), "17 done\r\n")
}
