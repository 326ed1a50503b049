package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) nudgeCommand() *cobra.Command {
	var interrupt bool
	cmd := &cobra.Command{
		Use:   "nudge ID TEXT",
		Short: "Send a message to the agent of a task that is under way",
		Long: `Send a message to the agent of a task that is under way, and print "delivered" or
"queued". A queued one is delivered later, or else named in the task's warnings.

A TEXT of - is read from stdin.`,
		Example: `  baton nudge k3x9qa "Leave the public API as it is"`,
		Args:    idAnd("text"),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.argOrStdin(cmd.Context(), args[1], api.MaxMessageBytes)
			if err != nil {
				return err
			}
			return ask(a, func(c *starter.Client) (api.Nudged, error) { return c.Nudge(cmd.Context(), args[0], text, interrupt) },
				func(w io.Writer, nudged api.Nudged) { fmt.Fprintln(w, nudged.Status) })
		},
	}
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "stop what the agent is doing, and give it the message in a new turn")
	return cmd
}
