package cli

import (
	"github.com/baton/baton/worker/config"
	"github.com/baton/baton/worker/machine"
)

// examineSandbox tries the sandbox as a worker that started from this shell would.
func examineSandbox(home config.Home) finding {
	settings, _ := config.LoadMachine(home) // Broken settings have a finding of their own.
	if settings.Sandbox == "off" {
		return found("sandbox", findingWarning, "switched off, so an agent can do whatever your account can; set `sandbox: auto`")
	}
	switch err := machine.TrySandbox(home, settings); {
	case err == nil:
		return found("sandbox", findingOK, "bubblewrap works")
	case settings.Sandbox == "required":
		return found("sandbox", findingFailed, "it is required, so no task can run: %v", err)
	default:
		return found("sandbox", findingWarning, "agents run without one: %v", err)
	}
}
