package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter/internal/key"
	"github.com/baton/baton/worker/config"
)

func (a *app) uiCommand() *cobra.Command {
	var open bool
	cmd := &cobra.Command{
		Use:   "ui [ID]",
		Short: "Sign a browser in to the engine's Web UI",
		Long: `Print a link to the Temporal Web UI, or to a task's trace there. For 10 minutes the
link is a password. A browser that opens it stays signed in for 30 days, and can then
follow the links that run, show and status print, which hold no secret.`,
		Example: `  baton ui --open`,
		Args:    cobra.MaximumNArgs(1),
		RunE: atHome(func(ctx context.Context, home config.Home, args []string) error {
			info, err := a.reachEngine(ctx, home, true)
			if err != nil {
				return err
			}
			if info.Cluster {
				return api.Errorf(api.CodeNotAllowed, "the cluster at %s has no Web UI of Baton's; ask its administrator for the address of its own", info.Address)
			}
			k, err := key.Load(home.Key())
			if err != nil {
				return err
			}
			page := info.UI
			if len(args) == 1 {
				page = info.TraceURL(args[0])
			}
			link := k.WebUI().Link(page)
			if err := a.printLink(link); err != nil {
				return err
			}
			if open {
				a.openBrowser(home, link)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&open, "open", false, "open the link in the default browser")
	return cmd
}

func (a *app) printLink(link string) error {
	printed := struct {
		URL string `json:"url"`
	}{link}
	return a.print(printed, func(w io.Writer) { fmt.Fprintln(w, link) })
}
