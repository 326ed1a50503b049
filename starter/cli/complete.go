package cli

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/starter"
	"github.com/baton/baton/worker/config"
)

// completionTime is how long a press of Tab may keep the shell waiting.
const completionTime = 2 * time.Second

// safeWord matches what means the same to every shell. A repository chooses its
// roles' names, and some completion scripts expand what they are offered.
var safeWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:/@+-]*$`)
})

// A candidate is a word to offer, and what it stands for.
type candidate struct{ word, meaning string }

type candidates func(ctx context.Context, home config.Home, project, typed string) []candidate

// addCompletion completes a first argument that a command's usage calls ID or ROLE,
// and a --role flag.
func (a *app) addCompletion(cmd *cobra.Command) {
	if cmd.Flags().Lookup("role") != nil {
		_ = cmd.RegisterFlagCompletionFunc("role", a.complete(roleCandidates)) // The flag exists.
	}
	first := strings.Trim(lo.NthOrEmpty(strings.Fields(cmd.Use), 1), "[]")
	if list := map[string]candidates{"ID": taskCandidates, "ROLE": roleCandidates}[first]; list != nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.complete(list)(cmd, args, typed)
		}
	}
}

// complete offers nothing after any trouble, which the command itself will explain.
func (a *app) complete(list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
		defer cancel()
		listed := make(chan []candidate, 1)
		go func() { // A stalled disk does not heed a context.
			defer close(listed)
			home, homeErr := config.FindHome()
			if project, err := config.FindProject(a.dir); err == nil && homeErr == nil {
				listed <- list(ctx, home, project, typed)
			}
		}()
		var found []candidate
		select {
		case found = <-listed:
		case <-ctx.Done():
		}
		return lo.FilterMap(found, func(c candidate, _ int) (cobra.Completion, bool) {
			return cobra.CompletionWithDesc(c.word, api.Clip(oneLine(c.meaning), 80)), strings.HasPrefix(c.word, typed) && safeWord().MatchString(c.word)
		}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func roleCandidates(_ context.Context, home config.Home, project, _ string) []candidate {
	return lo.Map(roles.Load(project, home.Roles()).List(), func(r roles.Report, _ int) candidate { return candidate{r.Name, r.Description} })
}

// taskCandidates offers the roots, and a task's children once its whole ID is typed.
func taskCandidates(ctx context.Context, home config.Home, project, typed string) []candidate {
	tasks, _ := starter.Recent(ctx, home, project)
	return lo.FilterMap(tasks, func(t starter.Outline, _ int) (candidate, bool) {
		return candidate{t.ID, t.Role + ": " + t.Title}, strings.HasPrefix(typed, t.Parent)
	})
}
