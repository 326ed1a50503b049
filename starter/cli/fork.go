package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) forkCommand() *cobra.Command {
	var o runOptions
	var replace bool
	cmd := &cobra.Command{
		Use:   "fork ID PROMPT",
		Short: "Start a new task with another's conversation and files",
		Long: `Start a new root task with the role, the conversation and the files of another,
running or ended, and follow it like run. It has a branch and a budget of its own.

A PROMPT of - is read from stdin.`,
		Example: `  baton fork k3x9qa "Try it with a queue instead" --cancel`,
		Args:    idAnd("prompt"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := o.takeFlags(cmd); err != nil {
				return err
			}
			prompt, err := a.argOrStdin(ctx, args[1], api.MaxPromptBytes)
			if err != nil {
				return err
			}
			o.Fork, o.Prompt = args[0], api.Inline(prompt)
			return a.withClient(func(c *starter.Client) error {
				id, existed, err := c.Fork(ctx, o.Request, o.id)
				if err != nil {
					return err
				}
				if replace {
					if err := a.replace(ctx, c, o.Fork, id); err != nil {
						a.note("Task %s was started, and %s may not have been cancelled. %s", id, o.Fork, reattach(id))
						return err
					}
				}
				return a.attach(ctx, c, o, id, existed)
			})
		},
	}
	flags := cmd.Flags()
	flags.Float64Var(&o.budget, "budget", 0, "the most that the fork and its descendants may spend, in `USD` (default: the original's)")
	flags.StringVar(&o.Model, "model", "", "use this `MODEL` or tier instead of the original's")
	flags.StringVar(&o.id, "id", "", "the fork's ID; the same `KEY` attaches to the same fork")
	flags.BoolVar(&replace, "cancel", false, "cancel the original once the fork has been accepted")
	flags.BoolVar(&o.detach, "detach", false, "print the fork's ID and return")
	return cmd
}

// replace cancels the original, unless its fork never began.
func (a *app) replace(ctx context.Context, c *starter.Client, original, fork string) error {
	if forked, err := c.Forked(ctx, fork, original); err != nil || !forked {
		return err
	}
	task, err := c.Cancel(ctx, original)
	if err == nil {
		a.note("The original, %s, ended %s.", original, standing(task))
	}
	return err
}
