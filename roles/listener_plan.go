package roles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/api"
)

// planAction is an action that runs a plan, while it is decoded.
type planAction struct {
	Defaults
	title string
}

var planActionKeys = newTable([]key[planAction]{
	{name: "workflow_path", set: func(*planAction, value) {}}, // it may also be beside the action
	{name: "title", set: func(a *planAction, v value) { a.title = v.template(v.word()) }},
	{name: "role", set: func(a *planAction, v value) { a.Role = v.word() }},
	{name: "budget", set: func(a *planAction, v value) { a.Budget = new(v.money()) }},
	{name: "backend", set: func(a *planAction, v value) { a.Backend = v.word() }},
	{name: "model", set: func(a *planAction, v value) { a.Model = v.word() }},
})

// planPath returns a listener's workflow_path, from its action or from beside it.
func planPath(beside, action value) value {
	if action.present() {
		if f, ok := action.field("workflow_path"); ok && f.value.kind != kindNull {
			if beside.present() {
				beside.fail("is also set in the action; keep one of them")
			}
			return action.child(f.key, f.value)
		}
	}
	return beside
}

// planAction makes f run the plan at path. The action may be absent.
func (l *Library) planAction(f *listenerFile, path, action value, settings Settings) {
	var a planAction
	if action.present() {
		planActionKeys.decode(withoutTaskKeys(action), &a, unknownWarns)
	}
	name := path.word()
	if path.kind != kindText {
		return
	}
	if !filepath.IsLocal(name) {
		path.fail("write the path of a plan inside the project, relative to %s", l.dir)
		return
	}
	task, err := l.Plan(filepath.Join(l.dir, name), a.Defaults, settings)
	if err != nil {
		path.fail("the plan is broken: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
		return
	}
	s := task.Snapshot
	mentions := func(text string) bool { return strings.Contains(text, eventVariable) }
	if i := slices.IndexFunc(s.Plan, func(step Step) bool { return mentions(step.Prompt) }); i >= 0 {
		path.warn("{{event}} is not filled in the prompt of step %s; move it to the prompt_template of the step's role", s.Plan[i].ID)
	} else if f.Source == api.SourceShell && !slices.ContainsFunc(s.Roles, func(r *Role) bool { return mentions(r.PromptTemplate + r.SystemPrompt) }) {
		path.warn("no role of this plan has {{event}}, so no step sees the line that it was started for; add it to a role's prompt_template")
	}
	s.Warnings = append(f.messages(f.warnings), s.Warnings...)
	f.Prompt, f.Title, f.Snapshot = task.Prompt, cmp.Or(a.title, task.Title), s
}

// withoutTaskKeys drops, unread, the keys that only an action with an agent has.
func withoutTaskKeys(action value) value {
	kept := *action.node
	kept.fields = slices.DeleteFunc(slices.Clone(kept.fields), func(f field) bool {
		_, ofTask := taskKeys.find(f.key)
		_, ofPlan := planActionKeys.find(f.key)
		if ofTask && !ofPlan {
			action.child(f.key, f.value).warn("is ignored, because the action runs a plan; remove it")
		}
		return ofTask && !ofPlan
	})
	action.node = &kept
	return action
}
