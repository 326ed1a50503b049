package agent

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/roles"
)

// command runs any program: the message is its stdin and its stdout the result.
type command struct{}

func (command) Variables([]string) []string { return nil }

func (command) State([]string) []string { return nil }

// Unenforced refuses nothing, since the role's author chose the program.
func (command) Unenforced(role *roles.Role) []Gap {
	if len(role.Tools)+len(role.DisallowedTools) == 0 {
		return nil
	}
	key := lo.Ternary(len(role.Tools) > 0, "tools", "disallowed_tools")
	return []Gap{{Key: key, Why: "a program has no tools to take away; remove the key"}}
}

func (command) Check(role *roles.Role, dir, path string) error {
	if len(role.Command) == 0 {
		return api.Errorf(api.CodeAgentMissing, "role %q runs on the command backend but has no command; add one to its file", role.Name)
	}
	// A path is judged in the task's workspace, where an earlier task may put it.
	if strings.Contains(role.Command[0], "/") {
		return nil
	}
	if _, err := process.Find(role.Command[0], dir, rolePath(role, path)); err != nil {
		return fmt.Errorf("role %q: %w", role.Name, err)
	}
	return nil
}

func (command) Run(ctx context.Context, turn Turn) Result {
	running, stop := context.WithCancel(ctx)
	defer stop()
	text := &resultWriter{overflow: stop}
	stdout := &relay{observer: turn.Observer, kind: api.EventText}
	stderr := &relay{observer: turn.Observer, kind: api.EventStderr}
	p, err := turn.Launch(running, process.Spec{
		Argv:   turn.Role.Command,
		Dir:    turn.Dir,
		Env:    append([]string{api.EnvSystemPrompt + "=" + turn.SystemPromptFile}, turn.Env...),
		Stdin:  strings.NewReader(withNudges(turn.Message, turn.Nudges)),
		Stdout: io.MultiWriter(text, stdout),
		Stderr: stderr,
	})
	if err != nil {
		return Result{Err: err}
	}
	turn.heard(turn.Nudges)
	code, err := p.Wait()
	stdout.flush()
	stderr.flush()

	switch name := turn.Role.Command[0]; {
	case text.overflowed:
		err = api.Errorf(api.CodeTooLarge, "%s wrote more than %d MiB to stdout, the limit of a result; put the bulk in a file",
			name, api.MaxResultBytes>>20)
	case err == nil && code != 0:
		err = api.Errorf(api.CodeAgentFailed, "%s %s%s", name, exited(code), stderr.ending())
	}
	return Result{Text: text.kept.String(), Err: err}
}

// A resultWriter keeps as much as a result may hold.
type resultWriter struct {
	kept       strings.Builder
	overflow   func()
	overflowed bool
}

func (w *resultWriter) Write(p []byte) (int, error) {
	room := api.MaxResultBytes - w.kept.Len()
	w.kept.Write(p[:min(room, len(p))])
	if len(p) > room {
		w.overflowed = true
		w.overflow()
	}
	return len(p), nil
}
