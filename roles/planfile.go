package roles

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

const (
	planRole        = "plan"        // the name of a plan's root, unless a role has it
	defaultStepRole = "implementor" // of a step that names none
	maxAttempts     = 10
	planExample     = `{"steps": [{"id": "build", "prompt": "…"}]}`
)

// draft is a plan while it is decoded.
type draft struct {
	root  Role
	title string
	steps []value
}

// A plan's unknown keys are errors, since a misspelt approval or depends_on
// would start a step too soon.
var planKeys = newTable([]key[draft]{
	{name: "steps", set: func(d *draft, v value) {
		if v.is(kindList, "a list of steps") {
			d.steps = v.elements()
		}
	}},
	{name: "title", set: func(d *draft, v value) { d.title = v.word() }},
	{name: "budget", set: func(d *draft, v value) { d.root.Budget = new(v.money()) }},
	{name: "max_concurrent_subagents", set: func(d *draft, v value) {
		d.root.MaxConcurrentSubagents = new(v.count(1, api.MaxChildren))
	}},
	{name: "verify", set: func(d *draft, v value) { d.root.Verify = v.shellOrArgv() }},
	{name: "tasks", set: func(_ *draft, v value) { v.fail("a file has either tasks or steps; move one of them to another file") }},
	{name: "name"},
	{name: "description"},
	{name: "$schema"},
})

var stepKeys = newTable([]key[Step]{
	{name: "id", set: func(s *Step, v value) { s.ID = v.stepID() }},
	{name: "role", set: func(s *Step, v value) { s.Role = v.word() }},
	{name: "prompt", set: func(s *Step, v value) { s.Prompt = v.prose() }},
	{name: "depends_on", set: func(s *Step, v value) { s.DependsOn = v.stepIDs() }},
	{name: "priority", set: func(s *Step, v value) { s.Priority = new(v.priority()) }},
	{name: "output_schema", set: func(s *Step, v value) { s.OutputSchema = v.schema() }},
	{name: "verify", set: func(s *Step, v value) { s.Verify = v.shellOrArgv() }},
	{name: "retry", set: func(s *Step, v value) { retryKeys.decode(v, s, unknownFails) }},
	{name: "approval", set: func(s *Step, v value) { s.Approval = v.flag() }},
	{name: "description"},
})

var retryKeys = newTable([]key[Step]{
	{name: "max_attempts", set: func(s *Step, v value) { s.MaxAttempts = v.count(1, maxAttempts) }},
})

// stepID reads an ID, which becomes the title of the step's task as it is.
func (v value) stepID() string {
	id := v.literal()
	if (v.kind == kindText || v.kind == kindNumber) && (id == "" || id != api.Title(id)) {
		v.fail("write one line of 1 to %d bytes, with only single spaces between its words, not %s", api.TitleBytes, v.node)
	}
	return id
}

func (v value) stepIDs() []string {
	switch v.kind {
	case kindList:
		return lo.Uniq(lo.Map(v.elements(), func(e value, _ int) string { return e.literal() }))
	case kindNumber:
		return []string{v.text}
	default:
		return lo.Uniq(v.list())
	}
}

// Plan reads a plan file as one task, whose snapshot has the steps. The role of
// defaults is for the steps that name none, its budget replaces the file's, and
// its backend and model are inherited by the steps whose roles leave them open.
// If anything is wrong, the error has every problem that was found.
func (l *Library) Plan(path string, defaults Defaults, settings Settings) (Task, error) {
	f := l.newFile(path)
	root := f.document(planExample)
	if root == nil {
		return Task{}, f.refusal(f.errors)
	}
	return l.plan(f, root, defaults, settings)
}

func (l *Library) plan(f *file, root *node, defaults Defaults, settings Settings) (Task, error) {
	v, name := value{node: root, d: &f.decoder}, f.role.Name
	d := draft{root: Role{Name: l.freeName(planRole), File: f.role.File, MaxTasks: new(api.MaxChildren)}}
	list := planKeys.decode(v, &d, unknownFails)["steps"]
	switch {
	case len(d.steps) > api.MaxChildren:
		f.add(tooLarge(list.position, "steps: a plan has at most %d steps, not %d; split it", api.MaxChildren, len(d.steps)))
		return Task{}, f.refusal(f.errors)
	case len(d.steps) == 0 && len(f.errors) == 0:
		v.fail("has no steps; write %s", planExample)
	}

	steps, sets := make([]Step, len(d.steps)), make([]map[string]value, len(d.steps))
	var used []*file
	for i, at := range d.steps {
		steps[i], sets[i] = at.step()
		if role := l.stepRole(at, sets[i]["role"], cmp.Or(steps[i].Role, defaults.Role, defaultStepRole)); role != nil {
			steps[i].Role, used = role.role.Name, append(used, role)
		}
	}
	checkGraph(list, steps, sets)
	if len(f.errors) > 0 {
		return Task{}, f.refusal(f.errors)
	}

	d.root.Backend, d.root.Model = strings.ToLower(defaults.Backend), defaults.Model
	d.root.Budget = cmp.Or(defaults.Budget, d.root.Budget, new(api.DefaultOrchestratorBudget))
	f.role = &d.root
	snapshot, err := l.snapshot(f, settings, lo.Uniq(used)...)
	if err != nil {
		return Task{}, err
	}
	snapshot.Plan = steps
	prompt := "Run the plan" + lo.Ternary(strings.EqualFold(name, "plan"), "", " "+name)
	return Task{Prompt: prompt, Title: d.title, Snapshot: snapshot, file: f.role.File, agent: list}, nil
}

// freeName returns name, numbered if a role has it.
func (l *Library) freeName(name string) string {
	free := name
	for n := 2; l.byName[free] != nil; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// step decodes one step, and returns its values by key too.
func (v value) step() (Step, map[string]value) {
	s := Step{MaxAttempts: 1}
	set := stepKeys.decode(v, &s, unknownFails)
	if v.kind != kindMap {
		return s, set
	}
	if !set["id"].present() {
		v.fail("has no id; give every step one, for others to depend on")
	}
	if prompt := set["prompt"]; !prompt.present() {
		v.fail("has no prompt; say what the step should do")
	} else if prompt.kind == kindText && blank(s.Prompt) {
		prompt.fail("is empty; say what the step should do")
	}
	if role := set["role"]; role.present() && role.kind == kindText && s.Role == "" {
		role.fail("is empty; name a role, or remove the key")
	}
	return s, set
}

// stepRole returns the file of a step's role, or nil after an error.
func (l *Library) stepRole(step, role value, name string) *file {
	at, f := cmp.Or(role, step), l.byName[foldName(name)]
	switch {
	case len(at.d.errors) == maxProblems: // spares the search for a hint
	case f == nil:
		at.d.add(&problem{at.position, api.CodeUnknownRole, at.path + ": " + l.unknownRole(name).Message})
	case len(f.errors) > 0:
		at.fail("the file of %s is broken: %s", name, strings.Join(f.messages(f.errors), "; "))
	default:
		return f
	}
	return nil
}

// checkGraph reports what [policy.Layers] would refuse, each at its line.
func checkGraph(list value, steps []Step, sets []map[string]value) {
	ids, deps := graph(steps)
	if links := lo.SumBy(deps, func(d []string) int { return len(d) }); links > api.MaxDependencies {
		list.d.add(tooLarge(list.position, "steps: a plan has at most %d dependencies in all, not %d; leave out those that others imply", api.MaxDependencies, links))
		return
	}
	first := map[string]value{}
	for i, id := range ids {
		if other, repeated := first[id]; repeated {
			sets[i]["id"].fail("the step on line %d is also called %q; rename one", other.line, api.Title(id))
		} else if id != "" {
			first[id] = sets[i]["id"]
		}
	}
	for i := range steps {
		at := sets[i]["depends_on"]
		for _, dep := range deps[i] {
			if _, known := first[dep]; !known && len(at.d.errors) < maxProblems {
				at.d.add(&problem{at.position, api.CodeUnknownTask, fmt.Sprintf("%s: no step has the id %q; %s",
					at.path, api.Clip(dep, api.TitleBytes), hint(dep, "steps", lo.Without(ids, ids[i], "")))})
			}
		}
	}
	if cycle := policy.Cycle(ids, deps); cycle != nil {
		_, err := policy.Layers(ids, deps)
		at := sets[cycle[0]]["depends_on"]
		at.d.add(&problem{at.position, err.Code, at.path + ": " + err.Message})
	}
}
