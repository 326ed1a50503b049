package roles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

const (
	defaultInterval = time.Minute
	defaultTimeout  = time.Minute
	// maxTimeout is well within the hour that an activity may take.
	maxTimeout = 30 * time.Minute

	eventVariable = "{{event}}"
)

// Listener is a listener file, ready to apply. It holds a command and a role's
// variables, so it belongs in the store and never in a history.
type Listener struct {
	Name         string `json:"name"`
	Enabled      bool   `json:"enabled"`
	AllowOverlap bool   `json:"allow_overlap,omitempty"`

	Source  string        `json:"source"`
	When    When          `json:"when"`
	Command []string      `json:"command,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Watch   Watch         `json:"watch,omitzero"`

	Prompt string `json:"prompt,omitempty"`
	Title  string `json:"title,omitempty"`
	// Snapshot has the action's keys laid over its root.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// Request returns the prompt and the title of the task for an event.
func (l Listener) Request(project, event string) (prompt, title string) {
	v := Vars{ProjectName: filepath.Base(project), Event: event}
	return cmp.Or(v.fill(l.Prompt), event), api.Title(cmp.Or(v.fill(l.Title), l.Name+": "+event))
}

// elsewhere is the setter of a key that is read once the others are known.
func elsewhere(*Listener, value) {}

var listenerKeys = newTable([]key[Listener]{
	{name: "source", set: elsewhere},
	{name: "action", set: elsewhere},
	{name: "workflow_path", set: elsewhere},
	{name: "interval_seconds", set: func(l *Listener, v value) { l.When.Every = v.seconds(maxCount * time.Second) }},
	{name: "name", set: func(l *Listener, v value) { l.Name = v.word() }},
	{name: "enabled", set: func(l *Listener, v value) { l.Enabled = v.flag() }},
	{name: "allow_overlap", set: func(l *Listener, v value) { l.AllowOverlap = v.flag() }},
	{name: "description"},
	{name: "$schema"},
})

var sourceKeys = newTable([]key[Listener]{
	{name: "type", set: elsewhere},
	{name: "schedule", set: elsewhere},
	{name: "cron", set: elsewhere},
	{name: "expression", set: elsewhere},
	{name: "timezone", set: func(l *Listener, v value) { l.When.Timezone = v.timezone() }},
	{name: "command", set: func(l *Listener, v value) { l.Command = v.shellOrArgv() }},
	{name: "timeout_seconds", set: func(l *Listener, v value) { l.Timeout = v.seconds(maxTimeout) }},
	{name: "label", set: func(l *Listener, v value) { l.Watch.Label = v.label() }},
	{name: "repo", set: func(l *Listener, v value) { l.Watch.Repo = v.repo(v.word()) }},
	{name: "authors", set: func(l *Listener, v value) { l.Watch.Authors = v.authors() }},
})

func (v value) seconds(most time.Duration) time.Duration {
	return time.Duration(v.whole(1, int64(most/time.Second))) * time.Second
}

// listenerFile is a listener and what is wrong with its file.
type listenerFile struct {
	*file
	Listener
}

func (l *Library) readListener(path string, settings Settings) listenerFile {
	f := listenerFile{file: l.newFile(path)}
	f.Name, f.Enabled, f.unsaved = f.role.Name, true, l.unsaved
	root := f.document(`{"source": {"type": "cron", "schedule": "@daily"}, "action": {"prompt_template": "…"}}`)
	if root == nil {
		return f
	}
	v := value{node: root, d: &f.decoder}
	set := listenerKeys.decode(v, &f.Listener, unknownFails)
	if v.kind != kindMap {
		return f
	}
	if !validName(f.Name) {
		cmp.Or(set["name"], v).fail("a listener's name is one line of at most %d bytes", maxNameBytes)
	}
	if source := set["source"]; source.present() {
		f.source(source, set["interval_seconds"])
	} else {
		v.fail("has no source; add one, such as source: {type: cron, schedule: '@daily'}")
	}
	switch action, plan := set["action"], planPath(set["workflow_path"], set["action"]); {
	case f.Source == api.SourceForge && plan.present():
		plan.fail("a forge listener adds issues, and runs no plan; write action: {role: NAME}")
	case f.Source == api.SourceForge && !action.present():
		v.fail("has no action; add action: {role: NAME}, with the role that works on the issues")
	case f.Source == api.SourceForge:
		if overlap := set["allow_overlap"]; overlap.present() {
			overlap.warn("makes no difference to a forge listener; the role's members or dispatch.max say how many tasks run at once")
		}
		l.issueAction(&f, action, settings)
	case plan.present():
		l.planAction(&f, plan, action, settings)
	case action.present():
		l.action(&f, action, settings)
	default:
		v.fail("has no action; add one, such as action: {prompt_template: 'Look into {{event}}'}")
	}
	return f
}

func (f *listenerFile) source(v, interval value) {
	// The type comes first, since the keys of one that Baton lacks are beside the point.
	if kind, ok := v.field("type"); ok {
		at := v.child(kind.key, kind.value)
		if strings.HasSuffix(foldKey(at.text), "dispatcher") {
			at.fail("a dispatcher is not a listener; give the role a dispatch key, and remove this file")
			return
		}
		sources := []string{api.SourceCron, api.SourceShell, api.SourceForge}
		if f.Source = at.oneOf(sources...); !slices.Contains(sources, f.Source) {
			return
		}
	}
	set := sourceKeys.decode(v, &f.Listener, unknownFails)
	lines := lo.Filter([]value{set["schedule"], set["cron"], set["expression"]}, func(v value, _ int) bool { return v.present() })
	foreign, _ := lo.Find(forgeKeys, func(key string) bool { return set[key].present() })
	switch command := set["command"]; {
	case v.kind != kindMap:
	case f.Source == "":
		v.fail("has no type; write type: cron, shell or forge")
	case f.Source != api.SourceForge && foreign != "":
		set[foreign].fail("only a forge source has this key; remove it, or write type: forge")
	case f.Source == api.SourceForge && !set["label"].present():
		v.fail("has no label; name the one that hands an issue to Baton, such as label: baton")
	case f.Source == api.SourceForge && set["timeout_seconds"].present():
		set["timeout_seconds"].fail("a forge source runs no command; remove it")
	case f.Source == api.SourceShell && !command.present():
		v.fail("has no command; add one that prints a line for each event")
	case f.Source != api.SourceShell && command.present():
		command.fail("a %s source runs no command; remove it, or write type: shell", f.Source)
	case f.Source == api.SourceCron && len(lines) == 0 && !interval.present():
		v.fail(`has no schedule; add one, such as schedule: "30 9 * * *", or set interval_seconds`)
	case len(lines) > 1:
		lines[1].fail("means the same as %s; keep one of them", lines[0].path)
	}

	zone := cmp.Or(f.When.Timezone, "UTC")
	f.When.Every, f.Timeout = cmp.Or(f.When.Every, defaultInterval), cmp.Or(f.Timeout, defaultTimeout)
	if len(lines) > 0 {
		if f.When = lines[0].cronLine(); interval.present() {
			interval.warn("is ignored, because %s says when to fire; remove one of the two", lines[0].path)
		}
	}
	if f.When.Timezone = zone; f.When.Every > 0 && set["timezone"].present() {
		set["timezone"].warn("makes no difference to an interval; remove it")
	}
}

func (l *Library) action(f *listenerFile, v value, settings Settings) {
	task, _ := l.overlay(f.file, v, Defaults{})
	if v.kind != kindMap {
		return
	}
	f.Prompt, f.Title = lo.Ternary(blank(task.Prompt), "", task.Prompt), task.Title
	v.template(f.Prompt)
	v.template(f.Title)
	template := f.role.PromptTemplate
	// With neither, the prompt is the event: enough of a request for a command to print.
	if blank(template) && f.Prompt == "" && (f.Source != api.SourceShell || f.role.Name == plainRole) && len(f.errors) == 0 {
		v.fail("has no prompt_template; say what the task should do")
	}

	told := []string{f.role.SystemPrompt, template}
	if blank(template) || strings.Contains(template+f.role.SystemPrompt, "{{prompt}}") {
		told = append(told, cmp.Or(f.Prompt, eventVariable))
	} else if f.Prompt != "" {
		v.warn("its prompt_template has no {{prompt}}, so the agent never sees the prompt; add it")
	}
	if f.Source == api.SourceShell && !slices.ContainsFunc(told, func(s string) bool { return strings.Contains(s, eventVariable) }) {
		v.warn("has no {{event}}, so the agent never sees the line that it was started for; add it")
	}
	if len(f.errors) == 0 {
		var err error
		if f.Snapshot, err = l.snapshot(f.file, settings); err != nil {
			f.add(&problem{v.position, api.AsError(err).Code, "action: " + err.Error()})
		}
	}
}
