package sandbox

import (
	"path/filepath"

	"github.com/baton/baton/api"
)

// ModeAgents is auto, except that without a sandbox a check or a setup may run a model's code.
const ModeAgents = "agents"

// Settings are what an operator asks of a worker's sandbox.
type Settings struct {
	Mode                       string // auto, agents, required or off
	Readable, Writable, Hidden []string
	Network                    string // isolated or host
}

// Try opens the sandbox of a worker with this environment and scratch directory, whatever the mode.
func (s Settings) Try(environ []string, scratch string) (*Sandbox, error) {
	return Open(Config{
		Environ: environ, Dir: filepath.Join(scratch, ".sandbox"),
		Readable: s.Readable, Writable: s.Writable, Hidden: s.Hidden, Isolated: s.Network != "host",
	})
}

// Open is Try as the mode has it. The sandbox is nil if it is off, or if it is not required and
// does not work, and then warn is told why.
func (s Settings) Open(environ []string, scratch string, warn func(why error)) (*Sandbox, error) {
	if s.Mode == "off" {
		return nil, nil
	}
	box, err := s.Try(environ, scratch)
	switch {
	case err == nil:
	case s.Mode == "auto", s.Mode == ModeAgents:
		warn(err)
	default:
		return nil, api.Errorf(api.CodeNoSandbox, "`sandbox: required` is set and there is no sandbox: %v, and restart the worker (`baton down`)", err)
	}
	return box, nil
}
