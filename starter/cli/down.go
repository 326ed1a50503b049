package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/starter/internal/daemon"
	"github.com/baton/baton/worker/config"
)

func (a *app) downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop the engine",
		Long: `Stop the engine and wait until it is gone. Agents are stopped and their work is
saved; running tasks go on when the engine next starts.`,
		Args: cobra.NoArgs,
		RunE: atHome(func(ctx context.Context, home config.Home, _ []string) error {
			pid, err := daemon.Down(ctx, home)
			if err != nil {
				return err
			}
			result := struct {
				Stopped bool `json:"stopped"`
				PID     int  `json:"pid,omitempty"`
			}{pid != 0, pid}
			return a.print(result, func(w io.Writer) {
				if result.Stopped {
					fmt.Fprintf(w, "Stopped the engine (pid %d). Running tasks go on when it next starts.\n", pid)
				} else {
					fmt.Fprintln(w, "No engine is running.")
				}
			})
		}),
	}
}
