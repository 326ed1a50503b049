package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

func (a *app) issueClaimCommand() *cobra.Command {
	var member string
	cmd := &cobra.Command{
		Use:   "claim [N] --as MEMBER",
		Short: "Take an issue, or the next in a member's queue",
		Long: `Take an issue, or the next in a member's queue, for 30 minutes.

Renew it to keep it longer, and close or release it when you are done. Getting
no issue is not an error: the reason is wip, empty or taken, and the exit code 0.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			id := 0
			if len(args) > 0 {
				if id, err = issueNumber(args[0]); err != nil {
					return err
				}
			}
			return ask(a, func(c *starter.Client) (api.Claimed, error) {
				return c.Issues(a.dir).Claim(cmd.Context(), member, id)
			}, func(w io.Writer, claimed api.Claimed) {
				if claimed.Issue == nil {
					a.note("No issue (%s): %s", claimed.Reason, claimed.Message)
					return
				}
				writeIssue(w, *claimed.Issue)
			})
		},
	}
	cmd.Flags().StringVar(&member, "as", "", "the `MEMBER` who claims")
	return cmd
}

// asHolder makes cmd a command of an issue's holder.
func (a *app) asHolder(cmd *cobra.Command, f func(context.Context, starter.Issues, starter.Holding) (api.Issue, error)) *cobra.Command {
	var h starter.Holding
	cmd.Args = oneIssue
	cmd.RunE = a.onIssue(writeIssueLine, func(ctx context.Context, b starter.Issues, id int) (api.Issue, error) {
		if h.Issue = id; cmd.Flags().Changed("token") && h.Token < 1 {
			return api.Issue{}, api.Errorf(api.CodeBadArgument, "--token is the token that the claim printed, which is never %d", h.Token)
		}
		return f(ctx, b, h)
	})
	cmd.Flags().StringVar(&h.Member, "as", "", "the `MEMBER` who holds it")
	cmd.Flags().IntVar(&h.Token, "token", 0, "refuse unless this `TOKEN` is still the claim's")
	return cmd
}

func (a *app) issueReleaseCommand() *cobra.Command {
	var reason string
	var retryIn time.Duration
	cmd := &cobra.Command{Use: "release N --as MEMBER", Short: "Hand an issue back to its queue"}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` that its next holder should read")
	cmd.Flags().DurationVar(&retryIn, "retry-in", time.Minute, "do not offer it again for this `DURATION`")
	return a.asHolder(cmd, func(ctx context.Context, b starter.Issues, h starter.Holding) (api.Issue, error) {
		if retryIn < 0 {
			return api.Issue{}, api.Errorf(api.CodeBadArgument, "--retry-in is a duration such as 0s, 90s or 2h, not %s", retryIn)
		}
		return b.Release(ctx, h, reason, retryIn)
	})
}

func (a *app) issueRenewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "renew N --as MEMBER", Short: "Keep a claim for another 30 minutes"}
	return a.asHolder(cmd, func(ctx context.Context, b starter.Issues, h starter.Holding) (api.Issue, error) {
		return b.Renew(ctx, h)
	})
}
