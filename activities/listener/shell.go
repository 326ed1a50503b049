package listener

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/store"
)

const (
	maxPending     = 1000
	maxOutputBytes = 1 << 20
	complaintBytes = 500 // of the end of a failed command's stderr
)

// errWorkerStopping ends a firing so that the next worker takes it up.
var errWorkerStopping = errors.New("the worker is stopping")

// poll runs a shell source, and adds the lines that are new to the pending events.
func (f *firing) poll(ctx context.Context, pending []store.Event) (found []store.Event, _ error) {
	output, err := f.output(ctx)
	if err != nil {
		return nil, err
	}
	known := lo.Keyify(lo.Map(pending, func(e store.Event, _ int) string { return e.ID }))
	for i, line := range strings.Split(strings.TrimPrefix(output, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		e := store.Event{ID: f.eventID(line), At: f.At, Line: i}
		if line == "" || lo.HasKey(known, e.ID) {
			continue
		}
		known[e.ID] = struct{}{}
		if seen, err := f.Store.Seen(ctx, f.Listener, e.ID); err != nil {
			return found, err
		} else if seen {
			continue
		}
		if len(pending)+len(found) >= maxPending {
			return found, fmt.Errorf("the list of pending events is full at %d; further ones are taken only if the command still prints them when there is room", maxPending)
		}
		if e.Text, err = f.Store.PutText(ctx, line); err != nil {
			return found, err
		}
		if err := f.Store.PutPending(ctx, f.Listener, e); err != nil {
			return found, err
		}
		found = append(found, e)
	}
	return found, nil
}

// output returns what the command printed, if it succeeded.
func (f *firing) output(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.file.Timeout,
		fmt.Errorf("the command was stopped after %s; make it faster, or raise source.timeout_seconds", f.file.Timeout))
	defer cancel()
	ctx, stop := step.UntilWorkerStops(ctx, errWorkerStopping)
	defer stop(nil)

	var stdout strings.Builder
	var stderr []byte
	p, err := process.Start(ctx, process.Spec{
		Argv: f.file.Command, Dir: f.Projects.Dir(ctx, f.Listener.Project), Mark: f.Programs.ScratchOf(f.Listener.ScheduleID()),
		Env: agent.Environment(f.Programs.Environ, f.Programs.Backends[api.BackendCommand], f.Programs.PassEnv, nil),
		Stdout: sink(func(p []byte) {
			if stdout.Len()+len(p) > maxOutputBytes {
				stop(errors.New("the command printed more than 1 MiB; have it print only recent events, each as a short line"))
				return
			}
			stdout.Write(p)
		}),
		Stderr: sink(func(p []byte) {
			stderr = append(stderr, p...)
			stderr = stderr[max(0, len(stderr)-complaintBytes):]
		}),
	})
	code := 0
	if err == nil {
		code, err = p.Wait()
	}
	switch complaint := strings.TrimSpace(strings.ToValidUTF8(string(stderr), "")); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", fmt.Errorf("run the command: %w", err)
	case code != 0:
		return "", fmt.Errorf("the command exited with status %d%s", code, lo.Ternary(complaint == "", "", ": "+complaint))
	}
	return stdout.String(), nil
}

// sink is a writer that never fails.
type sink func([]byte)

func (s sink) Write(p []byte) (int, error) {
	s(p)
	return len(p), nil
}
