package cli

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/baton/baton/roles"
	"github.com/baton/baton/starter"
	"github.com/baton/baton/worker/config"
)

func (a *app) listenerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "listener", Short: "List, check, enable and disable the listeners that start tasks by themselves"}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Short: "List the listeners that the engine follows, and how each last fired",
		Args: cobra.NoArgs, RunE: a.listListeners,
	}, &cobra.Command{
		Use: "check [PATH...]", Short: "Check listener files, or directories of them (default: the project's)",
		RunE: a.withProject(a.checkListeners),
	}, &cobra.Command{
		Use: "enable NAME", Short: "Let a listener fire",
		Args: cobra.ExactArgs(1), RunE: a.enableListener(true),
	}, &cobra.Command{
		Use: "disable NAME", Short: "Stop a listener from firing; its running tasks go on",
		Args: cobra.ExactArgs(1), RunE: a.enableListener(false),
	})
	return cmd
}

func (a *app) listListeners(cmd *cobra.Command, _ []string) error {
	return a.withClient(func(c *starter.Client) error {
		listeners, err := c.Listeners(cmd.Context(), a.dir)
		if err != nil {
			return err
		}
		return a.print(listeners, func(w io.Writer) {
			if len(listeners) == 0 {
				a.note("No listeners. Write one in .baton/listeners/, then run `baton apply`.")
				return
			}
			writeListeners(w, listeners)
		})
	})
}

func writeListeners(w io.Writer, listeners []starter.Listener) {
	clock := func(t *time.Time) string {
		if t == nil {
			return "-"
		}
		return localTime(*t)
	}
	table := newColumns(w)
	table.row("", "NAME", "SOURCE", "SCHEDULE", "ENABLED", "NEXT", "LAST", "PENDING")
	for _, l := range listeners {
		table.row("", l.Name, l.Source, l.Schedule, lo.Ternary(l.Enabled, "yes", "no"), clock(l.NextFiring), clock(l.LastFiring), strconv.Itoa(l.Pending))
	}
	_ = table.Flush()
	for _, l := range listeners {
		if l.LastError != "" {
			fmt.Fprintln(w, oneLine(l.Name+" failed: "+l.LastError))
		}
		if l.WaitingOn != "" {
			fmt.Fprintln(w, oneLine(l.Name+" is held back: "+l.WaitingOn))
		}
		for _, what := range l.PassedOver {
			fmt.Fprintln(w, oneLine(l.Name+" passed over "+what))
		}
	}
}

func (a *app) checkListeners(p *config.Project, paths []string) error {
	reports := p.Roles.CheckListeners(p.Settings.Settings, paths...)
	return a.printCheck(reports, lo.Map(reports, func(r roles.ListenerReport, _ int) verdict {
		return verdict{r.File, r.Name, r.Errors, r.Warnings}
	}))
}

func (a *app) enableListener(enabled bool) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withClient(func(c *starter.Client) error {
			l, err := c.EnableListener(cmd.Context(), a.dir, args[0], enabled)
			if err != nil {
				return err
			}
			return a.print(l, func(w io.Writer) {
				fmt.Fprintf(w, "The listener %s is %s.\n", oneLine(l.Name), lo.Ternary(l.Enabled, "enabled", "disabled"))
			})
		})
	}
}
