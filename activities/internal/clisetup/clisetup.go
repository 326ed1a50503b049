// Package clisetup is how a root's preparation and its turns agree on what the user has
// configured for an agent CLI.
package clisetup

import (
	"path/filepath"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/roles"
)

// Setups returns where a worker keeps its copies of the setups.
func Setups(programs *program.Runner) agent.Setups {
	return agent.Setups{Dir: filepath.Join(programs.Scratch, ".setups")}
}

// Where returns where a person would start the CLI of a role, on this worker.
func Where(programs *program.Runner, dir string, snapshot *roles.Snapshot, role *roles.Role) agent.Start {
	return agent.Start{
		Dir: dir, Trusted: programs.Projects.Trusts(dir), Environ: programs.WithPath(snapshot.Path).AgentEnviron, RoleEnv: role.Env,
		Documents: snapshot.Instructions, NoDocuments: len(snapshot.Settings.Instructions) == 0,
	}
}

// Stored is the part of a stored snapshot that has the setups.
type Stored struct {
	Setups agent.Frozen `json:"setups,omitempty"`
}
