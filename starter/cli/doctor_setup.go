package cli

import (
	"strings"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/worker/config"
	"github.com/baton/baton/worker/machine"
)

// examineSetups says, for each CLI, what it logs in with and what of the user's setup
// its agents do not get, in the project that flag names.
func examineSetups(home config.Home, settings config.Settings, flag string, environ []string, installed []agent.CLI) (findings []finding) {
	dir, err := config.FindProject(flag)
	if err != nil {
		return nil // It has a finding of its own, as broken settings have.
	}
	if project, err := config.ReadProject(home, dir, nil); err == nil {
		settings = project.Settings
	}
	for _, cli := range installed {
		survey, err := machine.Backends(settings, "").Survey(cli.Name, dir, home.Trusts(dir), settings.Settings, environ, settings.PassEnv)
		switch {
		case err != nil:
			findings = append(findings, found("setup", findingFailed, "%s: %v", cli.Name, err))
			continue
		case survey == nil:
			continue
		case survey.LoggedIn:
			findings = append(findings, found("login", findingOK, "%s uses %s", cli.Name, survey.Login))
		default:
			findings = append(findings, found("login", findingWarning, "%s has no login, so its tasks would fail; %s", cli.Name, survey.Login))
		}
		for _, warning := range survey.Warnings {
			findings = append(findings, found("setup", findingWarning, "%s: %s", cli.Name, warning))
		}
		if len(survey.Unused) > 0 {
			findings = append(findings, found("setup", findingOK, "%s: agents do not use %s", cli.Name, strings.Join(survey.Unused, "; ")))
		}
	}
	return findings
}
