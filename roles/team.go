package roles

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/api"
)

// maxDescriptionBytes keeps one member from crowding out the rest of a prompt.
const maxDescriptionBytes = 4000

var leans = map[Mode]string{
	ModeRouter: "Lean: router. Passing the request to the one member that fits, with its `assign_*` tool, is usually right. " +
		"This is advice: use `create_task` when the work has independent parts.",
	ModePlanner: "Lean: planner. Splitting work of several parts into parallel tasks, with `create_task`, is usually right. " +
		"This is advice: use an `assign_*` tool when each step depends on what the last one found.",
}

var afterFanOut = map[api.FanIn]string{
	api.FanInCompile: "When they have all ended, Baton joins their results under their titles, and that is your result. " +
		"You get no turn to check or summarize it, so create every task that the request needs, " +
		"including one that depends on the others if their results must be combined. " +
		"End the turn with a brief `return_result`, which is only an acknowledgment.",
	api.FanInResume: "When they have all ended you are resumed with their results, and can create more tasks or finish. " +
		"A `return_result` in a turn that created tasks is only an acknowledgment.",
}

// teamBlock describes the members of r's team. Of a server it shows the name
// and the tools, and nothing that could hold a key.
func (s *Snapshot) teamBlock(r *Role) string {
	var b strings.Builder
	b.WriteString("## Your team\n")
	for _, m := range s.team(r) {
		slug := api.Slug(m.Name)
		fmt.Fprintf(&b, "\n### %s\n\n- Slug: `%s`\n- Tool: `assign_%[2]s`\n", m.Name, slug)
		item := func(label, text string) {
			// On one line, text cannot pass for a heading or another member.
			if text = strings.Join(strings.Fields(text), " "); text != "" {
				fmt.Fprintf(&b, "- %s: %s\n", label, text)
			}
		}
		item("Description", api.Clip(m.Description, maxDescriptionBytes))
		item("Skills", strings.Join(m.Skills, ", "))
		for _, name := range slices.Sorted(maps.Keys(m.MCPServers)) {
			if tools := m.MCPServers[name].Tools; len(tools) > 0 {
				name += ", with the tools " + strings.Join(tools, ", ")
			}
			item("MCP server", name)
		}
		item("Leads a team of", strings.Join(m.Team, ", "))
		if m.ReadOnly {
			item("Read-only", "it cannot change files")
		}
	}
	return b.String() + "\n" + leans[s.mode(r)]
}

func (s *Snapshot) mode(r *Role) Mode {
	switch {
	case r.OrchestratorMode != "":
		return r.OrchestratorMode
	case slices.ContainsFunc(s.team(r), func(m *Role) bool { return len(m.Team) > 0 }):
		return ModeRouter
	}
	return ModePlanner
}

func (s *Snapshot) howToDelegate(r *Role) string {
	c := s.Contract(r)
	return strings.Join([]string{
		"## How to delegate",
		"There are two styles. The first that you use is the only one that this task may use, so choose before you call either.",
		"**One step at a time.** Call a member's `assign_*` tool once, then end your turn. " +
			"You are resumed with the result, and can assign the next step or finish. A second assignment in a turn is refused.",
		"**In parallel.** Call `create_task` once for each piece, with a member's slug as `assigned_to`. " +
			"To run a task after others, put their `task_id`s in its `depends_on`: it gets their results and their changes, " +
			"and is blocked if one of them does not end done. Then end your turn, because nothing starts until you do. " +
			afterFanOut[c.AfterFanOut],
		"A member sees only the text that you give it, not this conversation or the original request. " +
			"Make each task self-contained: the goal, the files, the constraints, and what to report.",
		"In a git repository a member starts from your files as they are when your turn ends, " +
			"and the changes of one that ends done are merged into yours. " +
			"Give parallel tasks separate files; if their changes conflict, you are resumed to resolve them.",
		"Never sleep or poll for a result: end your turn. `list_tasks` shows your tasks and their states, " +
			"and `read_result` reads the rest of a result that was cut short.",
		fmt.Sprintf("Your limits: %d tasks in all, %d running at once while the rest queue, and %d resumes. Your budget also pays for your team.",
			c.Limits.Tasks, c.Limits.Concurrent, c.Limits.Resumes),
	}, "\n\n")
}
