package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) applyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "apply",
		Short: "Make the engine follow the project's members, dispatchers and listeners",
		Long: `Make the engine follow the project's members, dispatchers, daily budget and
listeners, and say what changed. What the files no longer have is removed.
If a file is broken, nothing changes.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return ask(a, func(c *starter.Client) (api.Applied, error) {
				report, err := c.Apply(cmd.Context(), a.dir)
				a.warnAll(report.Warnings)
				return report, err
			}, writeApplied)
		},
	}
}

func writeApplied(w io.Writer, report api.Applied) {
	for _, c := range report.Changes {
		fmt.Fprintln(w, plain(strings.TrimSuffix(fmt.Sprintf("%s %s %s: %s", c.Action, c.Kind, c.Name, c.Detail), ": ")))
	}
	if len(report.Changes) == 0 {
		fmt.Fprintln(w, "Nothing changed: the engine already follows the project's files.")
	}
}
