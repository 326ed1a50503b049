// Baton runs teams of AI agents on real repositories, on Temporal. This program
// has everything: the commands, a worker and an embedded server.
package main

import (
	"context"

	"github.com/baton/baton/api"
	_ "github.com/baton/baton/cmd/baton/internal/early" // It runs every command but up.
	"github.com/baton/baton/cmd/internal/program"
	"github.com/baton/baton/starter/cli"
	temporaldev "github.com/baton/baton/temporal-dev"
)

func main() { program.Run(cli.Options{Embed: embed}) }

func embed(ctx context.Context, o cli.EmbedOptions) (cli.Server, error) {
	return temporaldev.Start(ctx, temporaldev.Options{
		Dir:              o.Dir,
		TLS:              o.TLS,
		Guard:            o.Guard,
		SearchAttributes: api.SearchAttributes(),
		PriorityLevels:   api.PriorityLevels,
		Logger:           o.Logger,
	})
}
