package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/worker/config"
)

// trustReport is what `baton trust` prints.
type trustReport struct {
	Project string `json:"project"`
	Trusted bool   `json:"trusted"`
}

func (a *app) trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let the project's files start programs and change settings",
		Long: `Let the project's files start programs and change settings.

Read .baton/, .mcp.json and the agent CLIs' settings (.claude/, .codex/, .gemini/)
first: what they start runs as you. Trust is for this one directory, and covers
later changes to its files.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.setTrust(!revoke) },
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "stop trusting the project")
	return cmd
}

func (a *app) setTrust(trusted bool) error {
	home, dir, err := a.homeAndProject()
	if err != nil {
		return err
	}
	record, verdict := config.Trust, "Trusted"
	if !trusted {
		record, verdict = config.Distrust, "No longer trusted:"
	}
	if err := record(home, dir); err != nil {
		return err
	}
	return a.print(trustReport{Project: dir, Trusted: trusted}, func(w io.Writer) {
		fmt.Fprintln(w, verdict, oneLine(dir))
	})
}
