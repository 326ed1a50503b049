package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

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
			return a.withClient(func(c *starter.Client) error {
				report, err := c.Apply(cmd.Context(), a.dir)
				if err != nil {
					return err
				}
				for _, warning := range report.Warnings {
					a.warn("%s", warning)
				}
				return a.print(report, func(w io.Writer) {
					for _, c := range report.Changes {
						fmt.Fprintln(w, plain(strings.TrimSuffix(fmt.Sprintf("%s %s %s: %s", c.Action, c.Kind, c.Name, c.Detail), ": ")))
					}
					if len(report.Changes) == 0 {
						fmt.Fprintln(w, "Nothing changed: the engine already follows the project's files.")
					}
				})
			})
		},
	}
}
