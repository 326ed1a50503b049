// Baton-worker does Baton's work for the Temporal cluster that TEMPORAL_ADDRESS
// or a profile names. It is baton without the embedded server: with no command
// it runs a worker, and its agents call it as "$BATON_BIN" tool.
package main

import (
	"github.com/baton/baton/cmd/internal/program"
	"github.com/baton/baton/starter/cli"
)

func main() { program.Run(cli.Options{Default: "up"}) }
