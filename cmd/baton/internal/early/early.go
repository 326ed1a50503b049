// Package early runs a command that needs no server before the server's packages are
// initialised, which takes a quarter of the start-up. Importing it is enough.
//
// Go initialises a package as soon as its imports allow, in the order of import paths, and this
// one's comes before the server's. All that the command line imports is ready by then, as in
// baton-worker, so another order would cost only time.
package early

import (
	"os"
	"slices"

	"github.com/baton/baton/cmd/internal/program"
	"github.com/baton/baton/starter/cli"
)

func init() {
	// Only `up` embeds the server. Any other command with that word in it just starts later.
	if !slices.Contains(os.Args, "up") {
		program.Run(cli.Options{})
	}
}
