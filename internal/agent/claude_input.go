package agent

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/samber/lo"
)

const (
	// carryOn is the message when all that there was to say is in the conversation.
	carryOn = "You were interrupted. Carry on, and heed the last messages above."
	// filePoll is how often the conversation's file is searched for a nudge that
	// the CLI has taken. The CLI writes the file a moment later.
	filePoll = 100 * time.Millisecond
)

// An input is the CLI's stdin: the message, and then nudges as they arrive.
//
// The CLI queues a line, and echoes it when it takes it: with the next tool result
// or, if the model ends its turn first, as a further turn. A nudge is heard only
// when the conversation's file has it, since a kill loses whatever is not there.
type input struct {
	*io.PipeReader
	turn Turn
	file func() []byte // reads the conversation

	opened, closed chan struct{}
	close          func()
	fed            sync.WaitGroup

	mu     sync.Mutex
	queued map[string][]Nudge // written and not echoed, by the line's UUID
	taken  []Nudge            // echoed, or there from an earlier run, and not yet heard
	known  map[string]bool    // the IDs of all that this run has dealt with
	shut   bool               // it takes no more nudges
}

// newInput starts the input of a run that goes on from the given conversation.
// The caller must call finish.
func newInput(turn Turn, from Conversation, message string) *input {
	r, w := io.Pipe()
	in := &input{
		PipeReader: r, turn: turn, opened: make(chan struct{}), closed: make(chan struct{}),
		queued: map[string][]Nudge{}, known: map[string]bool{},
		file: func() []byte { return conversationsOf(turn).latest(from).Data },
	}
	in.close = sync.OnceFunc(func() { close(in.closed) })
	first := in.compose(from.Data, message, turn.Nudges)
	if first == nil {
		first = userLine(uuid.NewString(), lo.Ternary(len(turn.Nudges) > 0, carryOn, ""))
	}
	in.fed.Go(func() {
		defer w.Close()
		if _, _ = w.Write(append([]byte(askForSettings), first...)); turn.Inbox == nil {
			_ = w.Close()
		}
		select {
		case <-in.opened: // not before, because a CLI that refuses to begin is run again
			in.feed(w, from.Data)
		case <-in.closed:
		}
	})
	return in
}

func (in *input) feed(w io.Writer, earlier []byte) {
	poll := time.NewTicker(filePoll)
	defer poll.Stop()
	for inbox := in.turn.Inbox; ; {
		in.confirm()
		select {
		case n, ok := <-inbox:
			if !ok {
				inbox = nil
			} else if line := in.compose(earlier, "", []Nudge{n}); line != nil {
				_, _ = w.Write(line) // if the CLI is gone, the nudge stays unheard
			}
		case <-poll.C:
		case <-in.closed:
			return
		}
	}
}

// compose returns a line with the message and the nudges that are new, and counts
// it as queued. It returns nil if there is nothing to say.
func (in *input) compose(earlier []byte, message string, nudges []Nudge) []byte {
	in.mu.Lock()
	defer in.mu.Unlock()
	var fresh []Nudge
	for _, n := range nudges {
		switch {
		case in.known[n.ID]:
		case wasTold(earlier, n):
			in.taken = append(in.taken, n)
		case !in.shut:
			fresh = append(fresh, n)
		}
		in.known[n.ID] = true
	}
	text, id := withNudges(message, fresh), uuid.NewString()
	if text == "" {
		return nil
	}
	if len(fresh) > 0 {
		in.queued[id] = fresh
	}
	return userLine(id, text)
}

// open starts reading the inbox.
func (in *input) open() { close(in.opened) }

// echoed notes that the CLI has taken a line.
func (in *input) echoed(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.taken = append(in.taken, in.queued[id]...)
	delete(in.queued, id)
}

// refuse leaves the nudges that arrive from now on unheard.
func (in *input) refuse() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.shut = true
}

// end closes stdin, so that the CLI exits after its turn, and reports true. If a
// nudge is queued it does neither, because a further turn will follow.
func (in *input) end() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.queued) > 0 {
		return false
	}
	in.shut = true
	in.close()
	return true
}

// confirm reports the taken nudges that have reached the file.
func (in *input) confirm() {
	in.mu.Lock()
	var saved []Nudge
	if len(in.taken) > 0 {
		file := in.file()
		saved, in.taken = lo.FilterReject(in.taken, func(n Nudge, _ int) bool { return wasTold(file, n) })
	}
	in.mu.Unlock()
	in.turn.heard(saved)
}

// finish follows the CLI's exit. If it had begun, the file has the last word on
// what was heard, except that a nudge which the model answered was heard anyhow.
func (in *input) finish(began, answered bool) {
	in.close()
	_ = in.Close()
	in.fed.Wait()
	if !began {
		return
	}
	if answered {
		in.turn.heard(in.taken)
		in.taken = nil
	}
	in.taken = slices.Concat(in.taken, lo.Flatten(lo.Values(in.queued)))
	in.confirm()
}

// userLine returns a message as the CLI reads it from stdin.
func userLine(id, text string) []byte {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	line, _ := json.Marshal(struct {
		Type    string  `json:"type"`
		UUID    string  `json:"uuid"`
		Message message `json:"message"`
		// Without this, "/word" at the start is a command and "@path" reads a file.
		Verbatim bool `json:"client_composed"`
	}{"user", id, message{"user", text}, true})
	return append(line, '\n')
}
