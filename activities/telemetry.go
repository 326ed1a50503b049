package activities

import (
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// Telemetry is told what an activity's input and result do not show.
type Telemetry interface {
	// Spent is given each amount once, as the agent uses it.
	Spent(task api.Spec, model string, used api.Usage)
	// Refused is given each tool call that was refused.
	Refused(task, tool string, code api.Code)
	// Conceal is given values that must not be logged.
	Conceal(values ...string)
}

// secretsOf lists the values of a role that may be secret.
func secretsOf(role *roles.Role) []string {
	values := lo.Values(role.Env)
	for _, server := range role.MCPServers {
		values = append(values, lo.Values(server.Env, server.Headers)...)
	}
	return values
}
