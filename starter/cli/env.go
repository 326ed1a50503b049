package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/starter/internal/daemon"
	"github.com/baton/baton/worker/config"
)

func (a *app) envCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "env",
		Short:   "Print export lines that point the temporal CLI at the engine",
		Long:    "Print export lines that point the temporal CLI at the engine, which is started if need be.",
		Example: `  eval "$(baton env)" && temporal workflow list`,
		Args:    cobra.NoArgs,
		RunE: atHome(func(ctx context.Context, home config.Home, _ []string) error {
			info, err := a.reachEngine(ctx, home, true)
			if err != nil {
				return err
			}
			env := daemon.Environment(home, info)
			return a.print(env, func(w io.Writer) { writeExports(w, env) })
		}),
	}
}

// writeExports writes env for a POSIX shell to evaluate.
func writeExports(w io.Writer, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		// An assignment needs no "--" before a value that starts with a dash.
		fmt.Fprintf(w, "export %s=%s\n", name, strings.TrimPrefix(shellWord(env[name]), "-- "))
	}
}
