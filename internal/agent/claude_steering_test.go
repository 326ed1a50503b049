//go:build agents

package agent

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/roles"
)

// gated is a tool call that lasts until the file "gate" exists.
var gated = scripted.Reply{Calls: []scripted.Call{bash("until [ -e gate ]; do sleep 0.05; done")}}

// A steered is a turn of the real CLI whose model waits for the test's replies.
type steered struct {
	Turn
	t        *testing.T
	seen     *recorder
	model    *scripted.Server
	requests chan scripted.Request
	replies  chan scripted.Reply
	inbox    chan Nudge
	heard    <-chan string
	process  atomic.Pointer[process.Process]
}

func steer(t *testing.T) *steered {
	t.Helper()
	s := &steered{t: t, requests: make(chan scripted.Request, 100), replies: make(chan scripted.Reply, 100), inbox: make(chan Nudge, 100)}
	s.model = scripted.New(t, func(r scripted.Request) scripted.Reply {
		s.requests <- r
		select {
		case reply := <-s.replies:
			return reply
		case <-t.Context().Done():
			return done
		}
	})
	s.Turn, s.seen = newTurn(t, roles.Role{})
	s.Model, s.Env, s.Inbox, s.heard = "sonnet", s.model.Env(t), s.inbox, listen(&s.Turn)
	s.Launch = func(ctx context.Context, spec process.Spec) (*process.Process, error) {
		p, err := process.Start(ctx, spec)
		s.process.Store(p)
		return p, err
	}
	return s
}

func await[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(2 * time.Minute):
		require.FailNow(t, "nothing came")
	}
	return v
}

func (s *steered) start() (result <-chan Result, kill func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	ended, turn := make(chan Result, 1), s.Turn
	go func() { ended <- runClaude(ctx, turn) }()
	return ended, func() {
		s.process.Load().Freeze() // so that the stop is a SIGKILL
		cancel()
	}
}

// run takes a whole turn, and goes on from its conversation.
func (s *steered) run(replies ...scripted.Reply) (Result, scripted.Request) {
	s.t.Helper()
	ended, _ := s.start()
	first := s.answer(replies[0])
	for _, reply := range replies[1:] {
		s.answer(reply)
	}
	result := await(s.t, ended)
	require.NoError(s.t, result.Err)
	s.Conversation = result.Conversation
	return result, first
}

func (s *steered) answer(reply scripted.Reply) scripted.Request {
	s.t.Helper()
	request := await(s.t, s.requests)
	s.replies <- reply
	return request
}

func (s *steered) file() []byte {
	_, data := conversationsOf(s.Turn).read(s.Conversation.ID)
	return data
}

func (s *steered) awaitFile(text string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return bytes.Contains(s.file(), []byte(text)) }, 2*time.Minute, 20*time.Millisecond)
}

// queue returns when the CLI has the nudge in its queue.
func (s *steered) queue(n Nudge) {
	s.t.Helper()
	s.inbox <- n
	s.awaitFile(n.Text)
}

func (s *steered) openGate() {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.Dir, "gate"), nil, 0o600))
}

func (s *steered) requireExactBooking() {
	s.t.Helper()
	served := s.model.Served()
	require.Equal(s.t, served.Input+served.Output, s.seen.used().Tokens)
	require.EqualValues(s.t, 2*served.Input+10*served.Output, s.seen.used().Cost)
}

func times(r scripted.Request, n Nudge) int { return strings.Count(string(r.Body), n.Text) }

func TestClaudeNudgedInAToolCall(t *testing.T) {
	t.Parallel()
	s, waiting, live := steer(t), nudge("waiting"), nudge("live")
	s.Nudges = []Nudge{waiting}
	ended, _ := s.start()
	require.True(t, s.answer(gated).Said(s.Recap+"\n\n"+waiting.Text))
	require.Equal(t, waiting.ID, await(t, s.heard))
	s.inbox <- waiting
	s.queue(live)
	s.inbox <- live
	require.Empty(t, s.heard)
	s.openGate()
	next := s.answer(scripted.Reply{Calls: []scripted.Call{bash("true")}})
	require.Equal(t, []int{1, 1}, []int{times(next, waiting), times(next, live)})
	require.Equal(t, live.ID, await(t, s.heard))
	require.Equal(t, 1, times(s.answer(done), live))
	require.NoError(t, await(t, ended).Err)
	require.Empty(t, s.heard)
	s.requireExactBooking()
}

func TestClaudeNudgedInItsLastCall(t *testing.T) {
	t.Parallel()
	late, later := nudge("late"), nudge("later")
	begin := func(t *testing.T, maxCalls int64, reply scripted.Reply) (*steered, <-chan Result) {
		s := steer(t)
		s.MaxCalls = maxCalls
		ended, _ := s.start()
		await(t, s.requests)
		s.queue(late)
		s.replies <- reply
		return s, ended
	}
	t.Run("answers it", func(t *testing.T) {
		t.Parallel()
		s, ended := begin(t, 20, scripted.Say("too soon"))
		require.Equal(t, 1, times(s.answer(gated), late))
		s.queue(later)
		time.Sleep(exitWait + time.Second) // the first result must not end the run
		s.openGate()
		require.Equal(t, 1, times(s.answer(done), later))
		result := await(t, ended)
		require.NoError(t, result.Err)
		require.Equal(t, "done", result.Text)
		require.Equal(t, []string{late.ID, later.ID}, drained(s.heard))
		s.requireExactBooking()
		for i, spend := range s.seen.spends {
			require.Equal(t, i == len(s.seen.spends)-1, spend.Final)
		}
	})
	t.Run("keeps to its calls", func(t *testing.T) {
		t.Parallel()
		s, ended := begin(t, 2, done)
		s.answer(gated)
		requireCode(t, api.CodeTurnLimit, await(t, ended).Err)
		require.Len(t, s.model.Requests(), 2)
	})
	t.Run("fails", func(t *testing.T) {
		t.Parallel()
		s, ended := begin(t, 20, scripted.Reply{Status: 429, Header: map[string][]string{"Retry-After": {"3600"}}})
		result := await(t, ended)
		requireCode(t, api.CodeUsageLimit, result.Err)
		require.Equal(t, wasTold(result.Conversation.Data, late), len(s.heard) == 1)
	})
}

func TestClaudeNudgedAcrossAKill(t *testing.T) {
	t.Parallel()
	s, taken, queued := steer(t), nudge("taken"), nudge("queued")
	ended, kill := s.start()
	await(t, s.requests)
	s.queue(taken)
	s.replies <- scripted.Reply{Calls: []scripted.Call{bash("true")}}
	s.answer(gated)
	require.Equal(t, taken.ID, await(t, s.heard))
	s.queue(queued)
	kill()
	require.ErrorIs(t, await(t, ended).Err, context.Canceled)
	require.Empty(t, s.heard)

	// The second time round, both are in the conversation and there is nothing to send.
	s.Message, s.Nudges = "", []Nudge{taken, queued}
	for range 2 {
		_, request := s.run(done)
		require.Equal(t, []int{1, 1}, []int{times(request, taken), times(request, queued)})
		require.ElementsMatch(t, []string{taken.ID, queued.ID}, drained(s.heard))
	}
}

// fork returns a fork of the original, on the same machine.
func fork(original *steered) *steered {
	s := steer(original.t)
	s.Env = append(s.Env, "HOME="+process.Getenv(original.Env, "HOME"))
	s.ForkOf, s.Message = original.Conversation, "try another way"
	return s
}

func TestClaudeForksAnEndedConversation(t *testing.T) {
	t.Parallel()
	original := steer(t)
	original.run(scripted.Reply{Text: "first answer", Usage: scripted.Usage{Input: 9000, Output: 900}})
	for _, elsewhere := range []bool{false, true} {
		s := fork(original)
		if elsewhere {
			s.Env = append(s.Env, "HOME="+t.TempDir())
		}
		id := s.Conversation.ID
		for range 2 {
			// The search is a side call, which only the CLI's totals show.
			result, request := s.run(scripted.Use("WebSearch", map[string]string{"query": "batons"}), scripted.Say("found"), done)
			require.Empty(t, result.Warnings)
			require.Equal(t, id, result.Conversation.ID)
			require.Equal(t, 1, strings.Count(string(request.Body), "first answer"))
			require.Contains(t, request.LastUserText(), s.Message)
			s.requireExactBooking()
			s.Env = append(s.Env, "HOME="+t.TempDir())
		}
	}
	require.Equal(t, original.Conversation.Data, original.file())
}

func TestClaudeForksARunningConversation(t *testing.T) {
	t.Parallel()
	original, private := steer(t), nudge("private")
	ended, _ := original.start()
	original.answer(scripted.Reply{Text: "first answer", Calls: gated.Calls})
	original.awaitFile("until [")
	original.queue(private)

	s := fork(original)
	for range 2 {
		result, request := s.run(scripted.Say("forked answer"))
		require.Empty(t, result.Warnings)
		require.True(t, request.Said(original.Recap) && request.Said("first answer"))
		require.Contains(t, request.LastUserText(), s.Message)
		require.Zero(t, times(request, private))
		var unanswered int // the provider refuses a call without a result
		for _, m := range request.Messages {
			unanswered += len(m.Calls) - len(m.Results)
		}
		require.Zero(t, unanswered)
		s.requireExactBooking()
	}

	original.openGate()
	require.Equal(t, 1, times(original.answer(done), private))
	require.NoError(t, await(t, ended).Err)
	require.NotContains(t, string(original.file()), s.Message)
	original.requireExactBooking()
}

func TestClaudeForkSurvivesAnEarlyKill(t *testing.T) {
	t.Parallel()
	original := steer(t)
	original.run(scripted.Say("first answer"))

	s := fork(original)
	_, err := conversationsOf(s.Turn).restore(Conversation{ID: s.Conversation.ID, Data: []byte(`{"type":"queue-operation"}` + "\n")})
	require.NoError(t, err)
	ended, kill := s.start()
	require.True(t, s.answer(scripted.Reply{Block: true}).Said("first answer"))
	kill()
	require.ErrorIs(t, await(t, ended).Err, context.Canceled)

	result, request := s.run(done)
	require.Empty(t, result.Warnings)
	require.True(t, request.Said("first answer"))
}

func TestClaudeForkOfNothingStartsAfresh(t *testing.T) {
	t.Parallel()
	for name, data := range map[string]string{"gone": "", "damaged": "\x00garbage", "no messages": "{}\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, waiting := steer(t), nudge("waiting")
			s.ForkOf, s.Nudges = Conversation{ID: uuid.NewString(), Data: []byte(data)}, []Nudge{waiting}
			result, request := s.run(done)
			require.True(t, request.Said(s.Recap+"\n\n"+waiting.Text))
			require.Len(t, result.Warnings, 1)
			require.Contains(t, result.Warnings[0], "fork")
			require.Equal(t, []string{waiting.ID}, drained(s.heard))
		})
	}
}
