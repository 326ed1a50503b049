package activities

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/roles"
)

func (a *Activities) setups() agent.Setups {
	return agent.Setups{Dir: filepath.Join(a.programs.Scratch, ".setups")}
}

// cliPlace returns where a person would start the CLI of a role, on this worker.
func (a *Activities) cliPlace(dir string, snapshot *roles.Snapshot, role *roles.Role) agent.Place {
	return agent.Place{
		Dir: dir, Trusted: a.opts.Projects.Trusts(dir), Environ: a.programs.AgentEnviron, RoleEnv: role.Env,
		Documents: snapshot.Instructions, NoDocuments: len(snapshot.Settings.Instructions) == 0,
	}
}

// A storedSnapshot is a tree's snapshot as the store has it.
type storedSnapshot struct {
	*roles.Snapshot
	withSetups
}

type withSetups struct {
	Setups agent.Frozen `json:"setups,omitempty"`
}

// freezeSetups reads what the user has configured for each CLI that a root's tree
// can use. A fork keeps what its original had, unless trust was taken back.
func (a *Activities) freezeSetups(ctx context.Context, snapshot *roles.Snapshot, root api.Role, fork *forked) (kept withSetups, _ error) {
	if fork != nil {
		if err := a.opts.Store.GetJSON(ctx, fork.snapshot, &kept); err != nil {
			return kept, err
		}
	}
	dir := a.opts.Projects.Dir(ctx, snapshot.Project)
	if err := a.trustServers(dir, snapshot); err != nil {
		return kept, err
	}
	kept.Setups = lo.OmitBy(kept.Setups, func(_ string, s *agent.Setup) bool { return s.Trusted && !a.opts.Projects.Trusts(dir) })
	inherited := []string{root.Grant.Backend, lo.CoalesceOrEmpty(root.Grant.Fallback, api.BackendClaude)}
	for _, role := range snapshot.Roles {
		inherited = slices.Concat(inherited, []string{role.Backend}, lo.FromPtr(role.SpawnPolicy).Backends)
	}
	inherited = lo.Uniq(append(inherited, lo.FromPtr(root.SpawnPolicy).Backends...))
	for i, role := range snapshot.Roles {
		backends := lo.Ternary(role.Backend == "" || role.SpawnPolicy != nil || root.SpawnPolicy != nil, inherited, []string{role.Backend})
		if i == 0 {
			backends = append([]string{root.Grant.Backend}, backends...)
		}
		for _, name := range backends {
			// Any other CLI may never run. If it does, its turn reads its files and meets the error.
			if err := a.setups().Freeze(kept.Setups, a.programs.Backends[name], a.cliPlace(dir, snapshot, role)); err != nil && i == 0 && name == root.Grant.Backend {
				return kept, err
			}
		}
	}
	return kept, nil
}

// trustServers refuses a server of an untrusted project, also where the role that names it is the user's own.
func (a *Activities) trustServers(dir string, snapshot *roles.Snapshot) error {
	for _, role := range snapshot.Roles {
		for name, server := range role.MCPServers {
			if server.From != "" && !a.opts.Projects.Trusts(dir) {
				return api.Errorf(api.CodeUntrustedProject,
					"role %s names the MCP server %s of %s, and the project %s is not trusted; read that file, then run `baton trust` there or pass --trust to `baton run`",
					role.Name, name, server.From, dir)
			}
		}
	}
	return nil
}

// configure gives a turn its setup and its environment, and takes the documents that
// the CLI loads itself out of the snapshot.
func (t *attempt) configure(ctx context.Context, turn *agent.Turn, snapshot *roles.Snapshot, backend agent.Backend) (err error) {
	var kept withSetups
	if t.Task.Role.Grant.Backend != api.BackendCommand {
		if err := t.opts.Store.GetJSON(ctx, t.Task.Snapshot, &kept); err != nil {
			return err
		}
	}
	if turn.Setup, err = t.setups().Open(kept.Setups, backend, t.cliPlace(snapshot.Project, snapshot, turn.Role)); err != nil {
		return err
	}
	snapshot.Instructions = turn.Setup.Untold(snapshot.Instructions)
	// With the worker's variables, so that the forge's token is known under any name.
	allowed := program.WithoutSecrets(slices.Concat(turn.Setup.Env(), t.programs.Environ), t.programs.TokenEnv)
	env := lo.SliceToMap(lo.Intersect(turn.Setup.Env(), allowed), func(entry string) (string, string) {
		name, value, _ := strings.Cut(entry, "=")
		return name, value
	})
	turn.Env = agent.Environment(t.programs.AgentEnviron, backend, t.programs.PassEnv, lo.Assign(env, turn.Role.Env))
	return nil
}
