package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) mergeCommand() *cobra.Command {
	var o starter.MergeOptions
	cmd := &cobra.Command{
		Use:   "merge ID",
		Short: "Merge a task's branch into yours",
		Long: `Merge the branch of a task that is done into the branch that you have checked out.
An ID of '#7' stands for the work on issue 7.

The project's verify runs on the merged tree first, away from your checkout. A merge
that fails it, conflicts, or would overwrite a file or an edit that you have not
committed, changes nothing and says why. Your other edits stay as they are.`,
		Example: `  baton merge k3x9qa
  baton merge '#7'
  baton merge k3x9qa --into release --squash -m "Add a --json flag"`,
		Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("into") && o.Into == "" {
				return api.Errorf(api.CodeBadArgument, "--into is empty; name a branch, or leave it out")
			}
			o.Dir, o.Note = cmp.Or(a.dir, "."), func(message string) { a.note("%s", message) }
			return a.withClient(func(c *starter.Client) error {
				merged, err := c.Merge(cmd.Context(), args[0], o)
				if err != nil {
					return err
				}
				a.warnAll(merged.Warnings)
				return a.printVisibly(merged, func(w io.Writer) { writeMerged(w, merged) })
			})
		},
	}
	cmd.Flags().StringVar(&o.Into, "into", "", "the `BRANCH` to merge into, checked out or not (default: the current one)")
	cmd.Flags().BoolVar(&o.Squash, "squash", false, "make one commit of all the task's work")
	cmd.Flags().StringVarP(&o.Message, "message", "m", "", "the `TEXT` of the commit, if one is made (default: from the task's title)")
	cmd.Flags().BoolVar(&o.Partial, "partial", false, "merge a task that has ended but is not done, or an issue that is not completed")
	cmd.Flags().BoolVar(&o.NoVerify, "no-verify", false, "merge without running the project's check")
	return cmd
}

func writeMerged(w io.Writer, l api.Merged) {
	if l.Result == api.MergeAlreadyDone {
		fmt.Fprintf(w, "Nothing to merge: %s already has all that is on %s.\n", l.Into, l.Branch)
		return
	}
	writeStat(w, l.Files)
	how := map[api.MergeKind]string{api.MergeFastForward: " by a fast-forward", api.MergeSquash: " as one commit"}[l.Result]
	fmt.Fprintf(w, "Merged %s into %s%s, now at %.12s.\n", l.Branch, l.Into, how, l.Commit)
	if l.Checkout != "" {
		fmt.Fprintf(w, "The files in %s are up to date.\n", l.Checkout)
	}
}
