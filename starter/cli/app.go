// Package cli is the baton command line. Each command lives in a file of its
// own and returns errors; [Main] alone prints them and picks the exit code.
package cli

import (
	"fmt"
	"io"

	"github.com/baton/baton/worker/config"
)

// Options are what a command takes from its process.
type Options struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Embed starts the embedded Temporal server.
	Embed Embed
	// Default is the command to run when the arguments name none.
	Default string
}

// app is what every command shares: the global flags and the streams.
type app struct {
	Options
	dir  string // -C
	json bool   // --json
}

// homeAndProject finds the user's home and the project's directory.
func (a *app) homeAndProject() (home config.Home, project string, err error) {
	if home, err = config.FindHome(); err == nil {
		project, err = config.FindProject(a.dir)
	}
	return home, project, err
}

// print writes a command's result to stdout: v as one JSON document under
// --json, and otherwise whatever human writes.
func (a *app) print(v any, human func(w io.Writer)) error {
	if !a.json {
		human(a.Stdout)
		return nil
	}
	return writeJSON(a.Stdout, v, "  ")
}

// note writes a line to stderr.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.Stderr, plain(fmt.Sprintf(format, args...)))
}

// warn writes a line to stderr, marked as a warning.
func (a *app) warn(format string, args ...any) {
	a.note("warning: %s", fmt.Sprintf(format, args...))
}

// warnAll is warn for each of some messages.
func (a *app) warnAll(messages []string) {
	for _, message := range messages {
		a.warn("%s", message)
	}
}
