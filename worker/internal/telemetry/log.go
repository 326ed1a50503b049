package telemetry

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"go.temporal.io/sdk/temporal"
)

func newLogger(out io.Writer, format string, s *secrets) *slog.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr { return s.clean(rename(a)) }}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// rename gives the fields of Temporal's SDK and server the names that Baton's own
// lines use, so that one filter finds all that concerns a task.
func rename(a slog.Attr) slog.Attr {
	switch a.Key {
	case "WorkflowID", "wf-id":
		// Every workflow but a task has an ID like that of Control.
		if a.Key = "task"; strings.HasPrefix(a.Value.String(), "baton:") {
			a.Key = "workflow"
		}
	case "Error":
		a.Key = "error"
	case "TraceID":
		a.Key = "trace_id"
	}
	return a
}

// clean turns a value into text, and takes the secrets out of that.
func (s *secrets) clean(a slog.Attr) slog.Attr {
	switch kind := a.Value.Kind(); {
	case kind != slog.KindString && kind != slog.KindAny, a.Key == slog.LevelKey:
		return a
	case a.Key == "task", a.Key == "root", a.Key == "role":
		// A role's env may well hold its name, or a part of an ID.
		if a.Value.String() == "" {
			return slog.Attr{}
		}
		return a
	}
	// A final error may quote a file or a program, and its task has all of it.
	if err, ok := a.Value.Any().(error); ok {
		if final, ok := errors.AsType[*temporal.ApplicationError](err); ok && final.NonRetryable() && final.Type() != "" {
			return slog.String(a.Key, final.Type())
		}
	}
	return slog.String(a.Key, s.hide(fmt.Sprint(a.Value.Any())))
}
