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
	switch listsProcesses, err := machine.TrySandbox(home, settings); {
	case err == nil && listsProcesses:
		return found("sandbox", findingOK, "bubblewrap works, but may not mount /proc, so agents can read the command lines of other processes")
	case err == nil:
		return found("sandbox", findingOK, "bubblewrap works")
	case settings.Sandbox == "required":
		return found("sandbox", findingFailed, "it is required, so no task can run: %v", err)
	case settings.Sandbox == "agents":
		return found("sandbox", findingWarning, "there is none, so a model's agent needs its CLI's own, and checks and setups run unconfined: %v", err)
	default:
		return found("sandbox", findingWarning, "there is none, so a model's agent needs its CLI's own, and is refused in a project with verify or workspace.setup: %v", err)
	}
}
