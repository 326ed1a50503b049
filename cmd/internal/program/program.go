// Package program runs the command line as a process: with its arguments, streams and signals.
package program

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	_ "github.com/baton/baton/cmd/internal/latergc" // for a quick start
	"github.com/baton/baton/starter/cli"
)

// Run runs the command that the process was given, and exits. It sets the streams of o.
func Run(o cli.Options) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	o.Stdin, o.Stdout, o.Stderr = os.Stdin, os.Stdout, os.Stderr
	code := cli.Main(ctx, os.Args[1:], o)
	stop()
	os.Exit(code)
}
