package roles

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// plainRole is the name under which a task with no role runs.
const plainRole = "agent"

// Task is an entry of a task file, ready to start.
type Task struct {
	Prompt, Title string
	// Snapshot has the entry's keys laid over its root.
	Snapshot *Snapshot

	file  string
	agent value // the field that decides what runs it
}

// Blame puts the task's place in its file before a complaint about its agent.
func (t Task) Blame(err error) error {
	e := api.AsError(err)
	e.Message = badFile(t.agent.position, "%s: %s", t.agent.path, e.Message).in(t.file)
	return e
}

// Defaults stand in for the keys that a task leaves out, and replace its role's.
type Defaults struct {
	Role, Backend, Model string
	Budget               *api.Money
}

// entry is a task while it is decoded.
type entry struct {
	Role
	prompt, title string
}

// taskKeys is the schema of a task: its own keys, and then a role's.
var taskKeys = newTable(lo.UniqBy(slices.Concat([]key[entry]{
	{name: "prompt", set: func(e *entry, v value) { e.prompt = v.prose() }},
	{name: "role", set: func(*entry, value) {}}, // read before the others, which are laid over it
	{name: "title", set: func(e *entry, v value) { e.title = v.word() }},
	{name: "repo", set: func(e *entry, v value) { e.Repo = v.repo(v.word()) }},
	{name: "tools", set: func(e *entry, v value) { e.Permissions = v.permissions(taskPermissions) }},
	{name: "permissions", set: func(e *entry, v value) { e.Permissions = v.permissions(taskPermissions) }},
	{name: "env", set: func(e *entry, v value) { e.Env = lo.Assign(e.Env, v.variables()) }},
}, lo.Map(roleKeys.keys, func(k key[Role], _ int) key[entry] {
	lifted := key[entry]{name: k.name, limit: k.limit}
	if k.set != nil {
		lifted.set = func(e *entry, v value) { k.set(&e.Role, v) }
	}
	return lifted
})), func(k key[entry]) string { return k.name }))

var taskFileKeys = newTable([]key[[]value]{
	{name: "tasks", set: func(entries *[]value, v value) {
		if v.is(kindList, "a list of tasks") {
			*entries = v.elements()
		}
	}},
	{name: "steps", set: func(*[]value, value) {}}, // never reached; offered for a misspelling of it
	{name: "$schema"},
})

// Tasks reads a task file. If anything in it is wrong it returns no task, and
// an error with every problem that it found. A file with steps is one task, as
// from [Library.Plan].
func (l *Library) Tasks(path string, defaults Defaults, settings Settings) ([]Task, error) {
	if defaults.Role != "" {
		if _, err := l.Snapshot(defaults.Role, settings); err != nil {
			return nil, err
		}
	}
	l = l.tallied()
	f := l.newFile(path)
	root := f.document(`{"tasks": [{"prompt": "…"}]}`)
	if root == nil {
		return nil, f.refusal(f.errors)
	}
	if _, ok := root.field("steps"); ok {
		plan, err := l.plan(f, root, defaults, settings)
		return lo.Ternary(err == nil, []Task{plan}, nil), err
	}
	var tasks []Task
	for _, v := range f.entries(root) {
		// Each task has a decoder of its own, and so only its own warnings.
		own := l.newFile(path)
		v.d = &own.decoder
		task := l.task(own, v, defaults)
		if len(own.errors) == 0 {
			var err error
			if task.Snapshot, err = l.taskSnapshot(own, v, settings); err != nil {
				return nil, err
			}
		}
		for _, p := range own.errors {
			f.add(p)
		}
		if len(f.errors) == maxProblems {
			break
		}
		tasks = append(tasks, task)
	}
	if len(f.errors) > 0 {
		return nil, f.refusal(f.errors)
	}
	return tasks, nil
}

// document parses a JSON or YAML file, or returns nil. The example is for one that is empty.
func (f *file) document(example string) *node {
	path := f.role.File
	text, p := f.unsaved.read(path)
	var root *node
	switch {
	case p != nil:
	case blank(text):
		p = badFile(position{line: 1}, "the file is empty; write %s", example)
	case extension(path) == ".json":
		root, p = parseJSON(text)
	default:
		root, p = parseYAML(text)
	}
	if p != nil {
		f.add(p)
		return nil
	}
	return root
}

// entries returns the items of a task file's list.
func (f *file) entries(root *node) (entries []value) {
	file := value{node: root, d: &f.decoder}
	list := taskFileKeys.decode(file, &entries, unknownFails)["tasks"]
	switch {
	case len(entries) > api.MaxChildren:
		f.add(tooLarge(list.position, "tasks: a file has at most %d tasks, not %d; split it", api.MaxChildren, len(entries)))
		return nil
	case len(entries) == 0 && len(f.errors) == 0:
		file.fail(`has no tasks; write {"tasks": [{"prompt": "…"}]}`)
	}
	return entries
}

// task decodes one entry, and makes f the file of the role that results.
func (l *Library) task(f *file, v value, defaults Defaults) Task {
	task, set := l.overlay(f, v, defaults)
	if v.kind != kindMap {
		return task
	}
	if prompt := set["prompt"]; !prompt.present() {
		v.fail("has no prompt; say what the task should do")
	} else if prompt.kind == kindText && blank(task.Prompt) {
		prompt.fail("is empty; say what the task should do")
	}
	if template := set["prompt_template"]; template.present() && f.role.dropsPrompt() {
		template.warn(dropsPromptWarning)
	}
	return task
}

// overlay is the part of task that a listener's action shares, which needs no prompt.
func (l *Library) overlay(f *file, v value, defaults Defaults) (Task, map[string]value) {
	e := entry{Role: l.baseOf(f, v, defaults.Role)}
	e.File = f.role.File
	e.Backend, e.Model = cmp.Or(strings.ToLower(defaults.Backend), e.Backend), cmp.Or(defaults.Model, e.Model)
	e.Budget = cmp.Or(defaults.Budget, e.Budget)

	set := taskKeys.decode(v, &e, unknownWarns)
	if v.kind != kindMap {
		return Task{}, set
	}
	if set["command"].present() && !set["backend"].present() {
		e.Backend = api.BackendCommand
	}
	if set["tools"].present() && set["permissions"].present() {
		set["tools"].fail("in a task it means the same as permissions; keep one of them")
	}
	if name := set["name"]; name.present() && !validName(e.Name) {
		name.fail("write one line of at most %d bytes", maxNameBytes)
	}
	checkKeys(set, &e.Role)

	first := func(names ...string) value {
		name, _ := lo.Find(names, func(name string) bool { return set[name].present() })
		return cmp.Or(set[name], v)
	}
	f.role, f.team = &e.Role, first("team", "role").position
	_, team := l.members(f)
	for _, p := range team {
		f.add(p)
	}
	return Task{Prompt: e.prompt, Title: e.title, file: e.File, agent: first("command", "backend", "role")}, set
}

// baseOf returns the role that an entry's keys are laid over, as it is for a root.
func (l *Library) baseOf(f *file, v value, name string) Role {
	at := v
	if role, ok := v.field("role"); ok && role.value.kind != kindNull {
		if at = v.child(role.key, role.value); at.kind == kindText && blank(at.text) {
			at.fail("is empty; name a role, or remove the key")
		}
		name = at.word()
	}
	base := l.byName[foldName(name)]
	switch {
	case name == "":
	case base == nil:
		f.add(&problem{at.position, api.CodeUnknownRole, at.path + ": " + l.unknownRole(name).Message})
	case len(base.errors) > 0:
		at.fail("the file of %s is broken: %s", name, strings.Join(base.messages(base.errors), "; "))
	default:
		f.inherited = base.messages(base.warnings)
		return base.role.asRoot()
	}
	return Role{Name: plainRole}
}
