// Package costly tests package roles at its limits. Each case has a process of its own, and
// together they take half a minute of processor time, so -short leaves them out.
package costly

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/capped"
	"github.com/baton/baton/roles"
)

func TestMain(m *testing.M) {
	if flag.Parse(); !testing.Short() {
		m.Run()
	}
}

// use does with a project what the commands and a worker would, and returns the first refusal.
func use(t *testing.T, files map[string]string) error {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	l, settings := roles.Load(dir, filepath.Join(dir, "home")), roles.DefaultSettings()
	l.List()
	var snapshots []*roles.Snapshot
	long := strings.Repeat("x", api.MaxPromptBytes)
	listeners, err := l.Listeners(settings)
	for _, listener := range listeners {
		listener.Request(dir, long)
		snapshots = append(snapshots, listener.Snapshot)
	}
	for name := range files {
		switch {
		case strings.HasPrefix(name, "run."):
			var tasks []roles.Task
			tasks, err = l.Tasks(filepath.Join(dir, name), roles.Defaults{}, settings)
			snapshots = append(snapshots, lo.Map(tasks, func(t roles.Task, _ int) *roles.Snapshot { return t.Snapshot })...)
		case strings.HasPrefix(name, "home/r.") && len(files) == 1, name == "home/top.yaml":
			var s *roles.Snapshot
			s, err = l.Snapshot(strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), settings)
			snapshots = append(snapshots, s)
		}
	}
	if err != nil {
		return err
	}
	s, v := snapshots[0], roles.Vars{Prompt: long, Event: long, IssueBody: long}
	s.Roles[0].Prompt(v)
	s.SystemPrompt(s.Roles[0], v)
	_, err = json.Marshal(s)
	return err
}

func TestCostlyFilesLoadOrAreRefused(t *testing.T) {
	t.Parallel()
	type files = map[string]string
	x := strings.Repeat
	role := func(ext, text string) files { return files{"home/r." + ext: text} }
	front := func(text string) files { return role("md", "---\n"+text+"\n---\n") }
	many := func(n int, name, text string, others files) files {
		for i := range n {
			others[fmt.Sprintf(name, i)] = strings.ReplaceAll(text, "^", fmt.Sprint(i+1))
		}
		return others
	}
	listener := func(text string) files { return files{".baton/listeners/l.yaml": text} }
	const tick = "source: {type: cron, schedule: '@daily'}\n"
	wideSchema := `{"anyOf": [` + series(4900, "{}", ",") + `], "title": "#"}`
	tasks := "tasks:\n" + x("- {prompt: p, role: r}\n", 1000)
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"tabs in quotes":                {role("yaml", "description: \"a"+x("\t", 1_000_000)+"b\""), "too many tabs"},
		"long keys in brackets":         {role("yaml", "a: "+nested(60, "{"+x("k", 250)+": ", "["+x("a,", 19_000)+"]", "}")), "nested too deeply"},
		"long keys, indented":           {role("yaml", strings.Join(lo.Times(900, func(i int) string { return x(" ", i) + x("k", 250) + ":" }), "\n")+" ["+x("a,", 18_000)+"]"), "nested too deeply"},
		"aliases that nest":             {role("yaml", "l:\n- &a0 []\n"+series(1400, "- &a^ [*a#]", "\n")+"\noutput_schema: {enum: *a1400}"), "nested more than 64"},
		"a long key over a list":        {role("json", `{"mcp_servers": {"`+x("k", 500_000)+`": {"command": "a", "args": [`+x("1,", 200_000)+`1]}}}`), ""},
		"a long key over a map":         {role("json", `{"mcp_servers": {"`+x("k", 500_000)+`": {`+x(`"a":1,`, 80_000)+`"b":1}}}`), "either a command or a url"},
		"examples with no end":          {front("description: " + x("<commentary><example></example>", 30_000)), ""},
		"limits in the body":            {role("md", "---\n"+series(4900, "k#: a", "\n")+"\n---\n"+x("tools: a\n", 100_000)), ""},
		"many skills":                   {role("yaml", "skills: "+series(120_000, "s#", ",")), "at most 1000 names"},
		"a template that repeats":       {role("yaml", "prompt_template: '"+x("{{prompt}}", 10_000)+"'"), "at most 16 times"},
		"a body that repeats":           {role("md", x("{{issue_body}}", 10_000)), "at most 16 times"},
		"teams of strangers":            {many(500, "home/r%d.yaml", "team: "+series(25, "unknown#", ","), files{"home/top.yaml": "can_spawn: true"}), ""},
		"tasks that share instructions": {files{"run.yaml": tasks, "home/r.yaml": "model: a", "AGENTS.md": x("a\n", 500_000)}, ""},
		"tasks that copy variables":     {files{"run.yaml": "tasks:\n" + x("- {prompt: p, role: r, env: {a: b}}\n", 1000), "home/r.json": `{"env": {` + series(30_000, `"k#":1`, ",") + "}}"}, "keep at most 1000"},
		"tasks that share helpers":      {many(500, "home/r%d.yaml", "model: a", files{"run.yaml": tasks, "home/r.yaml": "can_spawn: true"}), ""},
		"tasks that copy helpers":       {many(500, "home/r%d.yaml", "model: a", files{"run.yaml": "tasks:\n" + series(1000, "- {prompt: p, role: r, priority: #}", "\n"), "home/r.yaml": "can_spawn: true"}), "more than 256 MiB"},
		"tasks of strangers":            {many(500, "home/r%d.yaml", "model: a", files{"run.yaml": "tasks:\n" + x("- {prompt: p, team: '"+series(25, "u#", ",")+"'}\n", 1000)}), "there is no role"},
		"tasks with large schemas":      {files{"run.json": `{"tasks": [` + series(60, `{"prompt": "p", "output_schema": `+wideSchema+`}`, ",") + "]}"}, "parts in all"},
		"steps that share a schema":     {files{"run.yaml": "name: &s " + wideSchema + "\nsteps:\n" + series(150, "- {id: #, prompt: p, output_schema: *s}", "\n")}, ""},
		"a ladder of dependencies":      {files{"run.json": `{"steps": [` + series(499, `{"id": "a#", "prompt": "p", "depends_on": "a^,b^"},{"id": "b#", "prompt": "p", "depends_on": "a^,b^"}`, ",") + `,{"id": "a499", "prompt": "p"},{"id": "b499", "prompt": "p"}]}`}, ""},
		"a long cron line":              {listener("source: {type: cron, schedule: '" + x("0-59,", 200_000) + "1 * * * *'}\naction: {prompt: a}"), ""},
		"an action that repeats":        {listener(tick + "action: {prompt: '" + x("{{event}}", 10_000) + "'}"), "at most 16 times"},
		"a title that repeats":          {listener(tick + "action: {prompt: a, title: '" + x("{{event}}", 10_000) + "'}"), "at most 16 times"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			capped.Run(t, func() {
				if err := use(t, c.files); c.want == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, c.want)
				}
			})
		})
	}
}
