package roles

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
	"github.com/baton/baton/policy"
)

const (
	planRole        = "plan"        // the name of a plan's root, unless a role has it
	defaultStepRole = "implementor" // of a step that names none
	planExample     = `{"steps": [{"id": "build", "prompt": "…"}]}`
)

// planFile is what a plan says of its root.
type planFile struct {
	Role
	Title string
}

// A plan's unknown keys are errors, since a misspelt approval or depends_on
// would start a step too soon.
var planKeys = decode.Keys{
	{Name: "steps", Type: listOf("steps", stepKeys.Schema("")), Doc: "The steps. Each is a task."},
	{Name: "title", Type: decode.Word, Doc: "The title of the plan's task."},
	{Name: "budget", Type: decode.Money, Doc: "USD, for all steps together."},
	{Name: "max_concurrent_subagents", Type: count, Doc: "Steps that run at once."},
	verifyKey,
	{Name: "tasks", Type: decode.Like(decode.Later, func(v decode.Value) any {
		v.Fail("a file has either tasks or steps; move one of them to another file")
		return nil
	})},
	{Name: "name"},
	{Name: "description"},
	{Name: "$schema"},
}

// PlanSchema returns the JSON Schema of a plan file.
func PlanSchema() *jsonschema.Schema {
	s := planKeys.Schema("A Baton plan.")
	s.Required = []string{"steps"}
	return s
}

// Plan reads a plan file as one task, whose snapshot has the steps. The role of
// defaults is for the steps that name none, its budget replaces the file's, and
// its backend and model are inherited by the steps whose roles leave them open.
// If anything is wrong, the error has every problem that was found.
func (l *Library) Plan(path string, defaults Defaults, settings Settings) (Task, error) {
	f := l.newFile(path)
	root := f.document(planExample)
	if root == nil {
		return Task{}, f.refusal(f.Errors)
	}
	return l.plan(f, root, defaults, settings)
}

func (l *Library) plan(f *file, root *decode.Node, defaults Defaults, settings Settings) (Task, error) {
	v, name := f.Root(root), f.role.Name
	d := planFile{Role: Role{Name: l.freeName(planRole), File: f.role.File, MaxTasks: new(api.MaxChildren)}}
	list := planKeys.Decode(v, &d, decode.UnknownFails)["steps"]
	entries := itemsOf(v, list, "plan", "steps", planExample)
	if len(entries) == 0 {
		return Task{}, f.refusal(f.Errors)
	}

	steps, sets := make([]Step, len(entries)), make([]decode.Set, len(entries))
	var used []*file
	for i, at := range entries {
		steps[i], sets[i] = step(at)
		if role := l.namedRole(cmp.Or(sets[i]["role"], at), cmp.Or(steps[i].Role, defaults.Role, defaultStepRole)); role != nil {
			steps[i].Role, used = role.role.Name, append(used, role)
		}
	}
	checkGraph(list, steps, sets)
	if len(f.Errors) > 0 {
		return Task{}, f.refusal(f.Errors)
	}

	d.Backend, d.Model = strings.ToLower(defaults.Backend), defaults.Model
	d.Budget = cmp.Or(defaults.Budget, d.Budget, new(api.DefaultOrchestratorBudget))
	f.role = &d.Role
	snapshot, err := l.snapshot(f, settings, lo.Uniq(used)...)
	if err != nil {
		return Task{}, err
	}
	snapshot.Plan = steps
	prompt := "Run the plan" + lo.Ternary(strings.EqualFold(name, "plan"), "", " "+name)
	return Task{Prompt: prompt, Title: d.Title, Snapshot: snapshot, file: f.role.File, agent: list}, nil
}

// freeName returns name, numbered if a role has it.
func (l *Library) freeName(name string) string {
	free := name
	for n := 2; l.byName[free] != nil; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// namedRole returns the file of the role that at names, or nil after an error.
func (l *Library) namedRole(at decode.Value, name string) *file {
	switch f := l.byName[foldName(name)]; {
	case at.D.Full():
	case f == nil:
		at.FailAs(api.CodeUnknownRole, "%s", l.unknownRole(name).Message)
	case len(f.Errors) > 0:
		at.Fail("the file of %s is broken: %s", name, strings.Join(f.messages(f.Errors), "; "))
	default:
		return f
	}
	return nil
}

// checkGraph reports what [policy.Layers] would refuse, each at its line.
func checkGraph(list decode.Value, steps []Step, sets []decode.Set) {
	ids, deps := graph(steps)
	if links := lo.SumBy(deps, func(d []string) int { return len(d) }); links > api.MaxDependencies {
		list.FailAs(api.CodeTooLarge, "a plan has at most %d dependencies in all, not %d; leave out those that others imply", api.MaxDependencies, links)
		return
	}
	first := decode.Set{}
	for i, id := range ids {
		if other, repeated := first[id]; repeated {
			sets[i]["id"].Fail("the step on line %d is also called %q; rename one", other.Line, api.Title(id))
		} else if id != "" {
			first[id] = sets[i]["id"]
		}
	}
	for i := range steps {
		at := sets[i]["depends_on"]
		for _, dep := range deps[i] {
			if _, known := first[dep]; !known && !at.D.Full() {
				at.FailAs(api.CodeUnknownTask, "no step has the id %q; %s", api.Clip(dep, api.TitleBytes), decode.Hint(dep, "steps", lo.Without(ids, ids[i], "")))
			}
		}
	}
	if cycle := policy.Cycle(ids, deps); cycle != nil {
		_, err := policy.Layers(ids, deps)
		at := sets[cycle[0]]["depends_on"]
		at.FailAs(err.Code, "%s", err.Message)
	}
}
