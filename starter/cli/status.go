package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/starter/internal/daemon"
	"github.com/baton/baton/worker/config"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show where the engine is running",
		Long:  "Show where the engine is running. It starts nothing, and exits 3 if no engine answers.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := config.FindHome()
			if err != nil {
				return err
			}
			info, err := a.reachEngine(cmd.Context(), home, false)
			if err != nil {
				return err
			}
			return a.print(info, func(w io.Writer) { describeEngine(w, info) })
		},
	}
}

// reachEngine describes the engine, having made sure that it answers.
func (a *app) reachEngine(ctx context.Context, home config.Home, start bool) (daemon.Info, error) {
	c, info, err := daemon.Connect(ctx, home, daemon.ConnectOptions{Start: start, Warn: func(s string) { a.warn("%s", s) }})
	if err != nil {
		return daemon.Info{}, err
	}
	c.Close()
	return info, nil
}

func describeEngine(w io.Writer, info daemon.Info) {
	row := func(name, value string) { fmt.Fprintf(w, "%-10s %s\n", name, plain(value)) }
	if info.Cluster {
		row("Cluster", info.Address)
	} else {
		row("Address", info.Address)
		row("Web UI", info.UI)
	}
	row("Namespace", info.Namespace)
	if info.PID != 0 {
		row("Process", fmt.Sprintf("%d, since %s", info.PID, info.Started.Local().Format(time.DateTime)))
	}
}
