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
	return ask(a, func(c *starter.Client) ([]starter.Listener, error) { return c.Listeners(cmd.Context(), a.dir) }, a.writeListeners)
}

func (a *app) writeListeners(w io.Writer, listeners []starter.Listener) {
	if len(listeners) == 0 {
		a.note("No listeners. Write one in .baton/listeners/, then run `baton apply`.")
		return
	}
	clock := func(t *time.Time) string {
		if t == nil {
			return "-"
		}
		return localTime(*t)
	}
	writeTable(w, "NAME SOURCE SCHEDULE ENABLED NEXT LAST PENDING", listeners, func(l starter.Listener) []string {
		return []string{l.Name, l.Source, l.Schedule, lo.Ternary(l.Enabled, "yes", "no"), clock(l.NextFiring), clock(l.LastFiring), strconv.Itoa(l.Pending)}
	})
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
	return a.printCheck(reports, lo.Map(reports, func(r roles.ListenerReport, _ int) roles.Verdict { return r.Verdict }))
}

func (a *app) enableListener(enabled bool) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return ask(a, func(c *starter.Client) (starter.Listener, error) {
			return c.EnableListener(cmd.Context(), a.dir, args[0], enabled)
		}, func(w io.Writer, l starter.Listener) {
			fmt.Fprintf(w, "The listener %s is %s.\n", oneLine(l.Name), lo.Ternary(l.Enabled, "enabled", "disabled"))
		})
	}
}
