package turn

import (
	"context"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/clisetup"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/roles"
)

// configure gives a turn its setup and its environment, and takes the documents that
// the CLI loads itself out of the snapshot.
func (t *attempt) configure(ctx context.Context, turn *agent.Turn, snapshot *roles.Snapshot, backend agent.Backend) (err error) {
	var kept clisetup.Stored
	if t.Task.Role.Grant.Backend != api.BackendCommand {
		if err := t.Store.GetJSON(ctx, t.Task.Snapshot, &kept); err != nil {
			return err
		}
	}
	if turn.Setup, err = clisetup.Setups(t.Programs).Open(kept.Setups, backend, clisetup.Where(t.Programs, snapshot.Project, snapshot, turn.Role)); err != nil {
		return err
	}
	snapshot.Instructions = turn.Setup.Untold(snapshot.Instructions)
	// With the worker's variables, so that the forge's token is known under any name.
	allowed := program.WithoutSecrets(slices.Concat(turn.Setup.Env(), t.Programs.Environ), t.Programs.TokenEnv)
	env := lo.SliceToMap(lo.Intersect(turn.Setup.Env(), allowed), func(entry string) (string, string) {
		name, value, _ := strings.Cut(entry, "=")
		return name, value
	})
	turn.Env = agent.Environment(t.Programs.WithPath(snapshot.Path).AgentEnviron, backend, t.Programs.PassEnv, lo.Assign(env, turn.Role.Env))
	// A CLI that confines its own commands must not be found among files that its agent writes.
	if t.Programs.Confined() || t.Programs.Sandbox.Mode == "off" || t.Task.Role.Grant.Backend == api.BackendCommand {
		turn.Env = program.Activated(turn.Env, t.workdir.tree)
	}
	return nil
}
