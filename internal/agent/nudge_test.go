package agent

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

func nudge(id string) Nudge { return Nudge{ID: id, Text: "[" + id + "] mind the gap"} }

// listen returns the IDs that the turn reports as heard.
func listen(turn *Turn) <-chan string {
	heard := make(chan string, 100)
	turn.Heard = func(id string) { heard <- id }
	return heard
}

func drained(heard <-chan string) (ids []string) {
	for len(heard) > 0 {
		ids = append(ids, <-heard)
	}
	return ids
}

func TestCommandGetsNudgesAfterItsMessage(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{"go": "go\n\na\n\nb", "": "a\n\nb"} {
		turn, _ := newTurn(t, script("cat"))
		inbox := make(chan Nudge, 1)
		inbox <- nudge("late")
		turn.Message, turn.Nudges, turn.Inbox = message, []Nudge{{"a", "a"}, {"b", "b"}}, inbox
		turn.ForkOf.ID = uuid.NewString()
		heard := listen(&turn)
		result := command{}.Run(t.Context(), turn)
		require.NoError(t, result.Err)
		require.Equal(t, want, result.Text)
		require.Equal(t, []string{"a", "b"}, drained(heard))
		require.Len(t, inbox, 1)
	}
}

func TestCommandThatDoesNotStartHearsNothing(t *testing.T) {
	t.Parallel()
	turn, _ := newTurn(t, roles.Role{Command: []string{"./missing"}})
	turn.Nudges = []Nudge{nudge("a")}
	heard := listen(&turn)
	require.Error(t, command{}.Run(t.Context(), turn).Err)
	require.Empty(t, heard)
}

func TestClaudeStoppedBeforeItAnswersANudgeHasNotFinished(t *testing.T) {
	t.Parallel()
	turn, seen := fakeTurn(t, hang, initLine, successLine, "after the result")
	turn.Nudges = []Nudge{nudge("a")}
	heard := listen(&turn)
	ctx, cancel := context.WithCancel(t.Context())
	seen.onEvent = func(api.Event) { cancel() }
	require.ErrorIs(t, runClaude(ctx, turn).Err, context.Canceled)
	require.Empty(t, heard)
}

func TestWasTold(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]bool{
		`{"type":"user","message":{"content":"go\nn-1: stop"}}`:                          true,
		`{"type":"attachment","attachment":{"type":"queued_command","prompt":"[n-1]"}}`:  true,
		`{"type":"user","message":{"content":"[n-10]"}}`:                                 false,
		`{"type":"queue-operation","operation":"enqueue","content":"[n-1]"}`:             false,
		`{"type":"user","message":{"content":[{"type":"tool_result","content":"n-1"}]}}`: false,
		`{"type":"user","message":{"content":"[n-1] cut sho`:                             false,
	} {
		require.Equal(t, want, wasTold([]byte("{}\n"+line), nudge("n-1")), line)
	}
}

func TestSnapshotTakesTheNewerFileAndLeavesIt(t *testing.T) {
	t.Parallel()
	turn, _ := newTurn(t, roles.Role{})
	files, id := conversationsOf(turn), turn.Conversation.ID
	const one, two, other = `{"n":1}` + "\n", `{"n":2}` + "\n", `{"n":3}` + "\n"
	const local = one + `{"type":"cost-state"}` + "\n" + two + `{"half`
	_, err := files.restore(Conversation{ID: id, Data: []byte(local)})
	require.NoError(t, err)
	for saved, want := range map[string]string{"": one + two, one: one + two, other: other} {
		path, err := files.snapshot(Conversation{ID: id, Data: []byte(saved)}, turn.Scratch)
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Clean(path))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
		_, after := files.read(id)
		require.Equal(t, local, string(after))
	}
}
