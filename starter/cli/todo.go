package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/starter"
)

type todoOptions struct {
	add, set     []string
	done, delete []int
	dependsOn    []int
}

func (a *app) todoCommand() *cobra.Command {
	var o todoOptions
	cmd := &cobra.Command{
		Use:   "todo ID",
		Short: "Show or change a task's todos",
		Long: `Show a task's todos, after making one change to them if a flag asks for it. It is the
list that the task's agent keeps; nudge the agent if it should look at once.`,
		Example: `  baton todo k3x9qa --add "Update the changelog" --depends-on 2
  baton todo k3x9qa --set 3=blocked`,
		Args: oneID,
		RunE: func(cmd *cobra.Command, args []string) error {
			change, err := o.change()
			if err != nil {
				return err
			}
			return ask(a, func(c *starter.Client) ([]api.Todo, error) {
				if change == nil {
					return c.Todos(cmd.Context(), args[0])
				}
				return c.ChangeTodos(cmd.Context(), args[0], *change)
			}, func(w io.Writer, todos []api.Todo) {
				if len(todos) == 0 {
					a.note("Task %s has no todos.", args[0])
				} else {
					writeTodos(w, todos)
				}
			})
		},
	}
	// They are lists so that a repeated flag is refused, and not passed over.
	flags := cmd.Flags()
	flags.StringArrayVar(&o.add, "add", nil, "add a todo with this `TEXT`")
	flags.IntSliceVar(&o.dependsOn, "depends-on", nil, "the todo `N` that the added one comes after; may be repeated")
	flags.IntSliceVar(&o.done, "done", nil, "mark todo `N` as done")
	flags.IntSliceVar(&o.delete, "delete", nil, "delete todo `N`")
	flags.StringArrayVar(&o.set, "set", nil, "set a status, as `N=STATUS`: pending, in_progress, done or blocked")
	return cmd
}

// change returns what the flags ask for, or nil if they ask for nothing.
func (o todoOptions) change() (*api.TodoChange, error) {
	switch {
	case len(o.add)+len(o.set)+len(o.done)+len(o.delete) > 1:
		return nil, api.Errorf(api.CodeBadArgument, "todo makes one change at a time; give one of --add, --done, --delete and --set, once")
	case len(o.add) > 0:
		return &api.TodoChange{Add: []api.Todo{{Content: o.add[0], DependsOn: o.dependsOn}}}, nil
	case len(o.dependsOn) > 0:
		return nil, api.Errorf(api.CodeBadArgument, "--depends-on belongs to a new todo; give it with --add")
	case len(o.done) > 0:
		return &api.TodoChange{ID: o.done[0], Status: api.TodoDone}, nil
	case len(o.delete) > 0:
		return &api.TodoChange{ID: o.delete[0], Delete: true}, nil
	case len(o.set) == 0:
		return nil, nil
	}
	number, status, _ := strings.Cut(o.set[0], "=")
	id, err := strconv.Atoi(number)
	if err != nil || status == "" {
		return nil, api.Errorf(api.CodeBadArgument, "--set takes a todo's number and a status, such as 2=in_progress, not %q", api.Title(o.set[0]))
	}
	return &api.TodoChange{ID: id, Status: api.TodoStatus(strings.ToLower(status))}, nil
}

func writeTodos(w io.Writer, todos []api.Todo) {
	writeTable(w, "N STATUS AFTER HELPER TODO", todos, func(t api.Todo) []string {
		helper := strings.TrimSpace(t.TaskID + " " + string(t.TaskStatus))
		if t.Suggested != "" {
			helper += fmt.Sprintf(" (suggests %s)", t.Suggested)
		}
		after := lo.Map(t.DependsOn, func(id, _ int) string { return strconv.Itoa(id) })
		return []string{strconv.Itoa(t.ID), string(t.Status), strings.Join(after, ","), helper, t.Content}
	})
}
