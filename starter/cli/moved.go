package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/starter"
	"github.com/baton/baton/worker/config"
)

func (a *app) movedCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "moved OLD_PATH",
		Short: "Say that this project's folder had another path",
		Long: `Bring the tasks, issues and listeners of a folder that was renamed or moved to this one.

A git checkout is usually recognised without this. Trust does not follow: run baton trust too.`,
		Example: `  baton moved ~/src/old-name`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := config.FindProject(a.dir)
			if err != nil {
				return err
			}
			return a.withClient(func(c *starter.Client) error {
				if err := c.Moved(cmd.Context(), args[0], dir); err != nil {
					return err
				}
				moved := struct {
					Project string `json:"project"`
				}{dir}
				return a.print(moved, func(w io.Writer) { fmt.Fprintln(w, "The project is in", oneLine(dir)) })
			})
		},
	}
}
