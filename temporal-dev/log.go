package temporaldev

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
)

var errPortTaken = errors.New("other processes kept taking the ports that were free; try again")

// serverLog passes the server's warnings and errors to slog.
type serverLog struct {
	out *slog.Logger
	// serving is false while the services start and stop, when they complain of
	// each other's absence. A real failure then is returned as an error.
	serving atomic.Bool
}

func (*serverLog) Debug(string, ...tag.Tag) {}
func (*serverLog) Info(string, ...tag.Tag)  {}

func (l *serverLog) Warn(msg string, tags ...tag.Tag) {
	// A listener is meant to skip the ticks of a downtime, and there is a line for each.
	if l.serving.Load() && msg != "Schedule missed catchup window" {
		l.write(slog.LevelWarn, msg, tags)
	}
}

func (l *serverLog) Error(msg string, tags ...tag.Tag) {
	if l.serving.Load() {
		l.write(slog.LevelError, msg, tags)
	}
}

func (l *serverLog) DPanic(msg string, tags ...tag.Tag) { l.write(slog.LevelError, msg, tags) }

func (l *serverLog) Panic(msg string, tags ...tag.Tag) {
	l.write(slog.LevelError, msg, tags)
	panic(msg)
}

// Fatal must not return. It is also the only way in which the server reports a
// taken port, from inside NewServer, so that one case unwinds to catchPortTaken.
func (l *serverLog) Fatal(msg string, tags ...tag.Tag) {
	if msg == "Failed to start gRPC listener" {
		panic(errPortTaken)
	}
	l.write(slog.LevelError, msg, tags)
	os.Exit(1)
}

// catchPortTaken, when deferred, turns Fatal's panic into an error.
func catchPortTaken(err *error) {
	r := recover()
	if cause, ok := r.(error); ok && errors.Is(cause, errPortTaken) {
		*err = cause
	} else if r != nil {
		panic(r)
	}
}

func (l *serverLog) write(level slog.Level, msg string, tags []tag.Tag) {
	attrs := make([]slog.Attr, len(tags))
	for i, t := range tags {
		attrs[i] = slog.Any(t.Key(), t.Value())
	}
	l.out.LogAttrs(context.Background(), level, "temporal: "+msg, attrs...)
}
