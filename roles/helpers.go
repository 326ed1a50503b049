package roles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// The list of helpers is paid for in every model call, so the descriptions share
// one allowance, and a library too large even for its names is cut short.
const (
	maxHelperDescriptionBytes  = 240
	helperDescriptionAllowance = 16 << 10
	maxHelperListBytes         = 32 << 10
)

// Helpers returns the roles that a can_spawn role may start, by name. The root
// of a plan is not one, since it has no agent.
func (s *Snapshot) Helpers() []*Role {
	roles := slices.Clone(s.Roles[1:])
	if len(s.Plan) == 0 {
		roles = append(roles, s.Roles[0]) // last, as in [Snapshot.Role]
	}
	roles = lo.UniqBy(roles, func(r *Role) string { return foldName(r.Name) })
	slices.SortFunc(roles, func(a, b *Role) int { return strings.Compare(foldName(a.Name), foldName(b.Name)) })
	return roles
}

// Helper finds one of [Snapshot.Helpers] by its name or slug.
func (s *Snapshot) Helper(nameOrSlug string) (*Role, bool) { return findRole(s.Helpers(), nameOrSlug) }

func (s *Snapshot) helperList() string {
	helpers := s.Helpers()
	each := min(maxHelperDescriptionBytes, helperDescriptionAllowance/max(1, len(helpers)))
	var b strings.Builder
	for i, h := range helpers {
		if b.Len() > maxHelperListBytes {
			fmt.Fprintf(&b, "- and %d more, which you can start if you are told their names\n", len(helpers)-i)
			break
		}
		b.WriteString("- " + h.Name)
		notes := lo.Compact([]string{
			lo.Ternary(h.ReadOnly, "read-only", ""), lo.Ternary(len(h.OutputSchema) > 0, "returns JSON", ""),
			lo.Ternary(h.Cancelable, "cancelable", ""), lo.Ternary(h.Forkable, "forkable", ""),
		})
		if len(notes) > 0 {
			fmt.Fprintf(&b, " (%s)", strings.Join(notes, ", "))
		}
		// On one line, text cannot pass for a heading or another role.
		if text := strings.Join(strings.Fields(h.Description), " "); text != "" {
			b.WriteString(": " + api.Clip(text, each))
		}
		b.WriteString("\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func (s *Snapshot) helpersBlock(r *Role) string {
	limits := s.Contract(r).Limits
	return strings.Join([]string{
		"## Helpers",
		"You may start any of these roles as a helper. Use one for a part that can run beside your own work, or that would crowd your context. Do small things yourself.",
		s.helperList(),
		"**Starting.** Call `subagent_start` with the role's `name` and a `prompt`. A helper sees only that prompt, so give it the goal, the files, the constraints, and what to report. " +
			"By default the call ends your turn, and you are resumed with the result. With `async: true` it returns a `task_id`, and you go on working.",
		"**Collecting.** Call `subagent_wait` with `task_id`, `task_ids`, `wait_all` or `wait_any`. If those helpers have ended, it returns their results. " +
			"Otherwise it replies with `end_turn`. Then end your turn at once: you are resumed with them. Never sleep or poll. " +
			"Collect every helper before you finish, or it is cancelled. `list_tasks` shows their states, and `read_result` reads the rest of a result that was cut short.",
		"**Files.** In a git repository a helper starts from your files as they are, and the work of one that ends done is merged into yours. " +
			"Keep away from the files that a running helper is changing, and give parallel helpers separate ones.",
		"**Steering.** If a helper is going the wrong way, try `subagent_nudge` first: it adds a message to its conversation. " +
			"`subagent_cancel` stops one and returns what it has made, and is for wrong work, not slow work. " +
			"`subagent_fork` starts a copy of one, with its conversation and files, on a new prompt. These two work only on roles marked cancelable or forkable.",
		"**Planning.** Keep the steps of a longer task in your todo list, which outlasts your context and which people can see: " +
			"`todo_create`, `todo_list`, `todo_update`, `todo_complete` and `todo_delete`. A todo may have `depends_on`, and cannot be completed before those are. " +
			"`todo_id` in `subagent_start` links a helper to one, which you still complete yourself. " +
			"When you know the steps in advance, give `plan_run` the `steps` or `todo_ids`: Baton runs each once its dependencies are done and hands it their results, with no turn of yours in between. The call ends your turn, and you are resumed when every step has ended.",
		fmt.Sprintf("Your limits: %d helpers in all, and %d resumes. While %d are uncollected, `subagent_start` is refused with `concurrency-cap`. "+
			"Your budget also pays for your helpers, and none has a permission that you lack.", limits.Tasks, limits.Resumes, limits.Concurrent),
	}, "\n\n")
}
