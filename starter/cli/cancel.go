package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/starter"
)

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a task and its descendants, keeping what they made",
		Args:  oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(func(c *starter.Client) error {
				task, err := c.Cancel(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return a.print(task, func(w io.Writer) { writeTask(w, task, "") })
			})
		},
	}
}
