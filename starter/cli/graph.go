package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
)

// planGraph is a plan as --dry-run shows it.
type planGraph struct {
	Title      string      `json:"title"`
	Budget     float64     `json:"budget"` // USD
	Concurrent int         `json:"max_concurrent_subagents"`
	Verify     []string    `json:"verify,omitempty"`
	Layers     int         `json:"layers"`
	Steps      []graphStep `json:"steps"` // by layer
}

// graphStep is a step with what it takes from its role filled in.
type graphStep struct {
	Layer int `json:"layer"` // from 1
	roles.Step
}

// plannedTask is an entry of a task file as --dry-run shows it.
type plannedTask struct {
	Title    string  `json:"title"`
	Role     string  `json:"role"`
	Budget   float64 `json:"budget"` // USD
	Priority int     `json:"priority"`
}

// dryRun checks a plan or a task file and shows what it would start. It only
// reads files, so it needs neither trust nor an engine.
func (a *app) dryRun(o runOptions) error {
	defaults := roles.Defaults{Role: o.Role, Backend: o.Backend, Model: o.Model}
	if o.Budget != nil {
		budget, err := api.ParseBudget(*o.Budget)
		if err != nil {
			return err
		}
		defaults.Budget = &budget
	}
	return a.withProject(func(p *config.Project, _ []string) error {
		tasks, err := p.Roles.Tasks(o.file, defaults, p.Settings.Settings)
		if err != nil {
			return a.refuseFile(err)
		}
		warnings := lo.FlatMap(tasks, func(t roles.Task, _ int) []string { return t.Snapshot.Warnings })
		a.warnAll(lo.Uniq(warnings))
		if len(tasks[0].Snapshot.Plan) == 0 {
			return a.printPlanned(tasks)
		}
		g, err := graphOf(tasks[0])
		if err != nil {
			return err
		}
		return a.print(g, g.draw)
	})(nil, nil)
}

func (a *app) printPlanned(tasks []roles.Task) error {
	planned := lo.Map(tasks, func(t roles.Task, _ int) plannedTask {
		root := t.Snapshot.Root()
		return plannedTask{api.Title(cmp.Or(t.Title, t.Prompt)), root.Name, root.Grant.Budget.USD(), root.Grant.Priority}
	})
	return a.print(planned, func(w io.Writer) {
		writeTable(w, "ROLE BUDGET PRIORITY TITLE", planned, func(t plannedTask) []string {
			return []string{t.Role, api.FromUSD(t.Budget).String(), fmt.Sprint(t.Priority), t.Title}
		})
	})
}

func graphOf(plan roles.Task) (planGraph, error) {
	s, root := plan.Snapshot, plan.Snapshot.Root()
	layers, err := s.Layers()
	g := planGraph{
		Title: api.Title(cmp.Or(plan.Title, plan.Prompt)), Budget: root.Grant.Budget.USD(),
		Concurrent: root.Limits.Concurrent, Verify: s.Roles[0].Verify, Layers: len(layers),
	}
	for n, layer := range layers {
		for _, i := range layer {
			step := s.Plan[i]
			role, _ := s.Role(step.Role) // a snapshot holds its steps' roles
			step.Priority = cmp.Or(step.Priority, new(s.Contract(role).Grant.Priority))
			step.OutputSchema = lo.CoalesceSliceOrEmpty(step.OutputSchema, role.OutputSchema)
			step.Verify = lo.CoalesceSliceOrEmpty(step.Verify, role.Verify)
			g.Steps = append(g.Steps, graphStep{n + 1, step})
		}
	}
	return g, err
}

func (g planGraph) draw(w io.Writer) {
	fmt.Fprintf(w, "%s\nBudget %s; up to %d at once.\n\n", oneLine(g.Title), api.FromUSD(g.Budget), g.Concurrent)
	var text strings.Builder
	table := newColumns(&text)
	table.row("", "LAYER", "STEP", "ROLE", "AFTER", "NOTES")
	for i, s := range g.Steps {
		layer := lo.Ternary(i == 0 || g.Steps[i-1].Layer != s.Layer, fmt.Sprint(s.Layer), "")
		table.row("", layer, s.ID, s.Role, s.after(), s.notes())
	}
	_ = table.Flush() // A Builder takes every write.
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
	if len(g.Verify) > 0 {
		fmt.Fprintf(w, "\nThen, on the merged work: %s\n", oneLine(roles.CommandLine(g.Verify)))
	}
}

// after names only the first few dependencies, since one step that waits for
// hundreds would widen every row.
func (s graphStep) after() string {
	const named = 6
	if more := len(s.DependsOn) - named; more > 1 {
		return fmt.Sprintf("%s and %d more", strings.Join(s.DependsOn[:named], ", "), more)
	}
	return strings.Join(s.DependsOn, ", ")
}

func (s graphStep) notes() string {
	return strings.Join(lo.Compact([]string{
		lo.Ternary(s.Approval, "waits for approval", ""),
		lo.Ternary(len(s.OutputSchema) > 0, "typed result", ""),
		lo.Ternary(s.MaxAttempts > 1, fmt.Sprintf("up to %d attempts", s.MaxAttempts), ""),
		lo.Ternary(len(s.Verify) > 0, "verify: "+api.Clip(oneLine(roles.CommandLine(s.Verify)), 60), ""),
	}), "; ")
}
