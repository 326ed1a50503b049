package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
)

var errCodexGone = errors.New("codex has exited")

// A codexMessage is a line of the app server's protocol, which is JSON-RPC
// without the version field that libraries insist on.
type codexMessage struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *codexRefusal   `json:"error,omitempty"`
}

type codexRefusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *codexRefusal) Error() string { return api.Clip(r.Message, tailBytes) }

// A codexLink is a running app server. One goroutine uses it.
type codexLink struct {
	process *process.Process
	// lines is closed when the server has exited and all its output is read.
	lines  chan []byte
	stderr *relay

	stdin    *io.PipeWriter
	written  chan struct{} // closed when all that was sent so far is written
	requests int
}

func (l *codexLink) start(ctx context.Context, turn Turn, argv, env []string) (err error) {
	stdin, w := io.Pipe()
	l.stdin, l.lines, l.written = w, make(chan []byte), make(chan struct{})
	close(l.written)
	l.stderr = &relay{observer: turn.Observer, kind: api.EventStderr}
	stdout := &lineWriter{line: func(line []byte) { l.lines <- line }}
	l.process, err = turn.Launch(ctx, process.Spec{Argv: argv, Dir: turn.Dir, Env: env, Stdin: stdin, Stdout: stdout, Stderr: l.stderr})
	if err != nil {
		return err
	}
	go func() {
		_, _ = l.process.Wait()
		_ = stdin.Close()
		stdout.flush()
		l.stderr.flush()
		close(l.lines)
	}()
	return nil
}

// send writes in order and never blocks, since the server may be frozen, or
// waiting for its own output to be read.
func (l *codexLink) send(m codexMessage) {
	earlier, written := l.written, make(chan struct{})
	l.written = written
	go func() {
		defer close(written)
		<-earlier
		_ = json.NewEncoder(l.stdin).Encode(m) // a server that is gone closes lines
	}()
}

// request sends a request, and returns the ID that its answer will have.
func (l *codexLink) request(method string, params any) string {
	l.requests++
	id := marshal(l.requests)
	l.send(codexMessage{ID: id, Method: method, Params: marshal(params)})
	return string(id)
}

// marshal encodes a value of a type that cannot fail to encode.
func marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}
