package agent

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// acpBackend drives any agent that speaks the Agent Client Protocol on its stdin and stdout.
type acpBackend struct {
	name   string
	custom Custom
	tariff tariff
}

func newACP(name string, c Custom, t tariff) Backend { return acpBackend{name, c, t} }

func (acpBackend) Check(*roles.Role, string, string) error { return nil }

func (acpBackend) Unenforced(*roles.Role) []Gap { return nil }

func (b acpBackend) Variables([]string) []string { return b.custom.Variables }

func (b acpBackend) State([]string) []string { return b.custom.State }

func (b acpBackend) Run(_ context.Context, turn Turn) Result {
	return Result{Conversation: turn.Conversation, Err: api.Errorf(api.CodeAgentFailed, "backend %q cannot run yet", b.name)}
}
