package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

// issueFields are the flags that `issue add` and `issue edit` share.
type issueFields struct {
	cmd                                           *cobra.Command
	title, body, role, assignee, priority, parent string
	labels, dependsOn                             []string
}

func issueFlags(cmd *cobra.Command) *issueFields {
	f, flags := &issueFields{cmd: cmd}, cmd.Flags()
	flags.StringVar(&f.body, "body", "", "the `TEXT` that whoever takes it needs; - reads stdin")
	flags.StringVar(&f.role, "role", "", "the `ROLE` whose queue it goes to")
	flags.StringVar(&f.assignee, "assignee", "", "the one `MEMBER` who may take it")
	flags.StringVar(&f.priority, "priority", "", "higher goes first: a number `P`, or low, normal, high or urgent")
	flags.StringVar(&f.parent, "parent", "", "the issue `N` that it is a part of")
	flags.StringSliceVar(&f.dependsOn, "depends-on", nil, "an issue `N` that must be completed first; repeat it, or use commas")
	flags.StringSliceVar(&f.labels, "label", nil, "a `LABEL`; repeat it, or use commas")
	return f
}

func given[T any](f *issueFields, flag string, value T) *T {
	return lo.Ternary(f.cmd.Flags().Changed(flag), &value, nil)
}

// issueEdit returns the fields whose flags were given.
func (a *app) issueEdit(ctx context.Context, f *issueFields) (e api.Edit, err error) {
	parent := 0
	if f.parent != "" && f.parent != "0" {
		if parent, err = issueNumber(f.parent); err != nil {
			return e, err
		}
	}
	dependsOn := make([]int, len(f.dependsOn))
	for i, arg := range f.dependsOn {
		if dependsOn[i], err = issueNumber(arg); err != nil {
			return e, err
		}
	}
	priority, isWord := api.PriorityWords()[strings.ToLower(cmp.Or(f.priority, "normal"))]
	if !isWord {
		if priority, err = strconv.Atoi(f.priority); err != nil {
			return e, api.Errorf(api.CodeBadArgument, "--priority is a whole number, or low, normal, high or urgent, not %q", api.Title(f.priority))
		}
	}
	body, err := a.argOrStdin(ctx, f.body, api.MaxPromptBytes)
	return api.Edit{
		Title: given(f, "title", f.title), Body: given(f, "body", api.Inline(body)),
		Role: given(f, "role", f.role), Assignee: given(f, "assignee", f.assignee),
		Priority: given(f, "priority", priority), Parent: given(f, "parent", parent),
		Labels: given(f, "label", f.labels), DependsOn: given(f, "depends-on", dependsOn),
	}, err
}

func (a *app) issueAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add TITLE",
		Short: "Add an issue; with --role it wakes an idle member of that role",
		Example: `  baton issue add "Retry failed uploads" --role dev --priority high
  baton issue add "Document the retries" --role dev --depends-on 1 --body - < notes.md`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return api.Errorf(api.CodeBadArgument, "issue add takes one title, not %d arguments; put it in quotes", len(args))
			}
			return nil
		},
	}
	fields := issueFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := a.issueEdit(cmd.Context(), fields)
		if err != nil {
			return err
		}
		return ask(a, func(c *starter.Client) (api.Issue, error) {
			issue, err := c.Issues(a.dir).Add(cmd.Context(), api.Draft{
				Title: args[0], Body: lo.FromPtr(e.Body), Role: fields.role, Assignee: fields.assignee,
				Priority: e.Priority, Labels: fields.labels, Parent: lo.FromPtr(e.Parent), DependsOn: lo.FromPtr(e.DependsOn),
			})
			if err == nil {
				a.warnIfCut(args[0])
			}
			return issue, err
		}, writeIssueLine)
	}
	return cmd
}

func (a *app) issueEditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "edit N", Short: "Replace the fields of an issue that flags name; an empty value clears one", Args: oneIssue}
	fields := issueFlags(cmd)
	cmd.Flags().StringVar(&fields.title, "title", "", "the `TITLE`, in one line")
	cmd.RunE = a.onIssue(writeIssueLine, func(ctx context.Context, b starter.Issues, id int) (api.Issue, error) {
		e, err := a.issueEdit(ctx, fields)
		if err != nil {
			return api.Issue{}, err
		} else if e == (api.Edit{}) {
			return api.Issue{}, api.Errorf(api.CodeBadArgument, "nothing to change; name a field, as in --priority high")
		}
		issue, err := b.Edit(ctx, id, e)
		if err == nil {
			a.warnIfCut(fields.title)
		}
		return issue, err
	})
	return cmd
}

func (a *app) warnIfCut(title string) {
	if len(strings.Join(strings.Fields(title), " ")) > api.TitleBytes || strings.Contains(strings.TrimSpace(title), "\n") {
		a.warn("a title is one line of at most %d bytes, so this one was cut; the rest belongs in --body", api.TitleBytes)
	}
}
