package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print what a task's agent was told, said and did",
		Args:  oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClient(func(c *starter.Client) error {
				return a.printEvents(func(visit func(api.Event) error) error {
					return c.Logs(cmd.Context(), args[0], follow, visit)
				})
			})
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the task has ended")
	return cmd
}

// printEvents prints each event as soon as read yields it. Under --json they
// make up one list, which is closed however the reading ends.
func (a *app) printEvents(read func(visit func(api.Event) error) error) error {
	count := 0
	err := read(func(e api.Event) error {
		count++
		if !a.json {
			_, err := io.WriteString(a.Stdout, eventLines(e))
			return err
		}
		before := ","
		if count == 1 {
			before = "["
		}
		if _, err := io.WriteString(a.Stdout, before); err != nil {
			return err
		}
		return writeJSON(a.Stdout, e, "")
	})
	if errors.Is(err, context.Canceled) {
		err = nil // Ctrl-C is how a person stops following.
	}
	switch {
	case !a.json, err != nil && count == 0:
		return err
	case count == 0:
		return a.print([]api.Event{}, nil)
	}
	if _, closeErr := io.WriteString(a.Stdout, "]\n"); err == nil {
		return closeErr
	}
	// The list has begun, and an error on stdout would be a second document.
	a.json = false
	return err
}

// eventLines indents an event's later lines, so that no text can pass for an
// event of its own.
func eventLines(e api.Event) string {
	head := fmt.Sprintf("%s %-11s ", e.Time.Local().Format(time.TimeOnly), oneLine(string(e.Kind)))
	text := strings.TrimRight(plain(e.Text), "\n")
	if e.Tool != "" {
		text = oneLine(e.Tool) + " " + text
	}
	return head + strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", len(head))) + "\n"
}
