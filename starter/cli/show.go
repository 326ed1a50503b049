package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/starter"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show a task and its descendants as they stand",
		Args:  oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(func(c *starter.Client) error {
				task, err := c.Show(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return a.print(task, func(w io.Writer) { writeTask(w, task, c.TraceURL(task.ID)) })
			})
		},
	}
}
