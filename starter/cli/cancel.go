package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a task and its descendants, keeping what they made",
		Args:  oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return ask(a, func(c *starter.Client) (api.Task, error) { return c.Cancel(cmd.Context(), args[0]) },
				func(w io.Writer, task api.Task) { writeTask(w, task, "") })
		},
	}
}
