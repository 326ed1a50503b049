package agent

import (
	"os"
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/roles"
)

// A StateAccess is the part of its program's state that a confined agent gets. A program's
// state also holds hooks and commands that would run when the user next starts it, and
// every other conversation, so a backend names what the agent needs and no more.
type StateAccess struct {
	// Private directories start empty but for the paths below, and are dropped afterwards.
	Private []string
	// Writable paths are made, as directories, if they are missing.
	Writable []string
	Readable []string
	// Hidden paths are those that the user's settings deny, where the program cannot hide them itself.
	Hidden []string
	Binds  []sandbox.Bind
	// Commands is the shell text that the agent is set up to run, whose programs may be in the user's home.
	Commands []string
	// Installs is set if the agent may install things, so that its home is to last from turn to turn.
	Installs bool
}

// A stateful is a backend that knows the parts of its program's state.
type stateful interface{ stateAccess(Turn) StateAccess }

// StateAccessOf returns what a turn's agent gets of its program's state: all of it,
// if the backend knows no better.
func StateAccessOf(b Backend, turn Turn) StateAccess {
	s := stateAccessOf(b, turn)
	s.Commands = append(s.Commands, roles.CommandLine(turn.Role.Command))
	for _, server := range turn.Role.MCPServers {
		argv := slices.Concat([]string{server.Command}, server.Args)
		s.Commands = append(s.Commands, roles.CommandLine(lo.Map(argv, func(word string, _ int) string { return ExpandVariables(word, turn.Env) })))
	}
	tools := selectTools(turn.Role, turn.ReadOnly)
	s.Installs = tools.offers("Bash") && !turn.ReadOnly
	return s
}

func stateAccessOf(b Backend, turn Turn) StateAccess {
	if s, ok := b.(stateful); ok {
		return s.stateAccess(turn)
	}
	return StateAccess{Writable: b.State(turn.Env)}
}

// existing returns those of paths that are there.
func existing(paths ...string) (found []string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	return found
}
