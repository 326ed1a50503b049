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

// countingTime keeps status quick in a home with millions of files.
const countingTime = 500 * time.Millisecond

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show where the engine is running, the disk in use, and what is on hold",
		Long:  "Show where the engine is running, the disk in use, and what is on hold. It starts nothing, and exits 3 if no engine answers.",
		Args:  cobra.NoArgs,
		RunE: atHome(func(ctx context.Context, home config.Home, _ []string) error {
			c, info, err := daemon.Connect(ctx, home, daemon.ConnectOptions{Warn: func(s string) { a.warn("%s", s) }})
			if err != nil {
				return err
			}
			defer c.Close()
			holds := a.readHolds(ctx, c)
			counting, cancel := context.WithTimeout(ctx, countingTime)
			defer cancel()
			used := diskInUse(counting, home)
			status := struct {
				daemon.Info
				holdsView
				Disk disk `json:"disk"`
			}{info, holds, used}
			return a.print(status, func(w io.Writer) {
				describeEngine(w, info)
				writeField(w, "Disk", describeDisk(used))
				holds.describe(w)
			})
		}),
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
	if info.Cluster {
		writeField(w, "Cluster", info.Address)
	} else {
		writeField(w, "Address", info.Address)
		writeField(w, "Web UI", info.UI+" (`baton ui --open` signs your browser in)")
	}
	writeField(w, "Namespace", info.Namespace)
	if info.PID != 0 {
		writeField(w, "Process", fmt.Sprintf("%d, since %s", info.PID, localTime(info.Started)))
	}
}

func writeField(w io.Writer, name, value string) { fmt.Fprintf(w, "%-10s %s\n", name, plain(value)) }
