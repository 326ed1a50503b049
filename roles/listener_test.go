package roles

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/api"
)

const anAction = "\naction: {prompt_template: 'See {{event}}'}\n"

func listenerIn(t *testing.T, name, text string) (Listener, error) {
	t.Helper()
	listeners, err := libraryOf(fixture(t, map[string]string{
		".baton/listeners/" + name: text, ".baton/roles/dev.yaml": "permissions: [create_pr]",
	})).Listeners(DefaultSettings())
	return lo.FirstOrEmpty(listeners), err
}

func TestListenerSavedInAnyWayMeansTheSame(t *testing.T) {
	t.Parallel()
	const clean = "source:\n  type: shell\n  command: ls é\ninterval_seconds: 5\nallow_overlap: true\naction:\n  prompt_template: Voilà {{event}}\n"
	for name, text := range map[string]string{
		"a.yaml": clean,
		"b.YML":  "\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"),
		"c.yaml": lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"d.yaml": strings.NewReplacer("source", "Source", "shell", "Shell", "interval_seconds", "intervalSeconds", "w_o", "w-o").Replace(clean),
		"e.json": "\ufeff" + `{"source": {"type": "shell", "command": ["sh", "-c", "ls é"]}, "interval_seconds": 5.0, "enabled": null,` +
			"\r\n\t" + `"allow_overlap": true, "action": {"prompt_template": "Voilà {{event}}"}}`,
	} {
		l, err := listenerIn(t, name, text)
		require.NoError(t, err, name)
		assert.Equal(t, "Voilà {{event}}", l.Snapshot.Roles[0].PromptTemplate, name)
		assert.Empty(t, l.Snapshot.Warnings, name)
		l.Snapshot = nil
		assert.Equal(t, Listener{
			Name: name[:1], Enabled: true, AllowOverlap: true, Source: api.SourceShell,
			When: When{Every: 5 * time.Second, Timezone: "UTC"}, Command: []string{"sh", "-c", "ls é"}, Timeout: time.Minute,
		}, l, name)
	}
}

func TestCronLines(t *testing.T) {
	t.Parallel()
	days, months, week, zero := lo.RangeFrom(1, 31), lo.RangeFrom(1, 12), lo.Range(7), []int{0}
	for source, want := range map[string][]Calendar{
		`schedule: " */20  9-10 * * MON-wed "`: {{[]int{0, 20, 40}, []int{9, 10}, days, months, []int{1, 2, 3}}},
		`cron: "@Daily"`:                       {{zero, zero, days, months, week}},
		`expression: "0 0 * * 7"`:              {{zero, zero, days, months, zero}},
		`schedule: "0 0 * * 1,5-7"`:            {{zero, zero, days, months, []int{0, 1, 5, 6}}},
		`schedule: "0 0 29 feb *"`:             {{zero, zero, []int{29}, []int{2}, week}},
		`schedule: "0 0 13 * fri"`:             {{zero, zero, []int{13}, months, week}, {zero, zero, days, months, []int{5}}},
	} {
		l, err := listenerIn(t, "l.yaml", "source: {type: cron, "+source+"}"+anAction)
		require.NoError(t, err, source)
		assert.Equal(t, want, l.When.Calendars, source)
		assert.Zero(t, l.When.Every, source)
	}
	l, err := listenerIn(t, "l.yaml", `source: {type: cron, schedule: "@every 1m30s"}`+anAction)
	require.NoError(t, err)
	assert.Equal(t, 90*time.Second, l.When.Every)
}

func TestBadCronLines(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"", "often", "* * * *", "0 * * * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "0 0 * * 8", ", * * * *", "0 0 30 2 *",
		"@reboot", "@every", "@every 0s", "@every -5s", "@every 1500ms", "TZ=UTC", "CRON_TZ=UTC 0 0 * * *", "０ 0 * * *",
	} {
		_, err := listenerIn(t, "l.yaml", "source:\n  type: cron\n  schedule: '"+line+"'"+anAction)
		require.ErrorContains(t, err, "l.yaml:3:13: source.schedule: ", line)
		assert.Equal(t, api.CodeBadFile, api.AsError(err).Code, line)
	}
}

func TestBadListeners(t *testing.T) {
	t.Parallel()
	const shell = "source: {type: shell, command: ls}"
	for text, says := range map[string]string{
		"":                                     "the file is empty",
		"- a":                                  "write a map of keys",
		anAction:                               "has no source",
		shell:                                  "has no action",
		"source: cron" + anAction:              "source: write a map",
		"source: {command: ls}" + anAction:     "source: has no type",
		"source: {type: web, a: b}" + anAction: "source.type: write one of cron, shell",
		"source: {type: label-dispatcher}":     "give the role a dispatch key",
		"source: {type: shell}" + anAction:     "has no command",
		"source: {type: cron}" + anAction:      "has no schedule",
		"source: {type: shell, command: ' '}" + anAction:                       "source.command",
		"source: {type: cron, command: ls}" + anAction:                         "runs no command",
		"source: {type: cron, cron: '@daily', schedule: '@daily'}" + anAction:  "keep one of them",
		"source: {type: cron, cron: '@daily', timezone: Mars/Base}" + anAction: "is not a time zone",
		"source:\n  type: cron\n  schedule: * * * * *" + anAction:              "quote",
		shell + anAction + "interval_seconds: 0":                               ":3:19: interval_seconds: write a whole number from 1",
		shell + anAction + "enabld: false":                                     "did you mean enabled?",
		shell + anAction + "name: ''":                                          "name is one line",
		shell + "\nworkflow_path: plan.yaml":                                   "workflow_path: the plan is broken",
		shell + "\naction: {workflow_path: plan.yaml}":                         "workflow_path: the plan is broken",
		shell + "\naction: {}":                                                 "has no prompt_template",
		shell + "\naction: go":                                                 "action: write a map",
		shell + "\naction: {role: nobody}":                                     `there is no role "nobody"`,
		shell + "\naction: {prompt: go, spawn_policy: {max_task: 1}}":          "action.spawn_policy.max_task: unknown key",
	} {
		_, err := listenerIn(t, "l.yaml", text)
		assert.ErrorContains(t, err, says, text)
	}
}

func TestListenerWarnsOfWhatTheAgentNeverSees(t *testing.T) {
	t.Parallel()
	for action, says := range map[string]string{
		"{prompt_template: Go}": "has no {{event}}",
		"{prompt: Go}":          "has no {{event}}",
		"{prompt: Go, prompt_template: 'See {{event}}'}": "has no {{prompt}}",
		"{prompt: 'See {{event}}'}":                      "",
		"{prompt_template: 'See {{prompt}}'}":            "",
		"{role: researcher}":                             "",
	} {
		l, err := listenerIn(t, "l.yaml", "source: {type: shell, command: ls}\naction: "+action)
		require.NoError(t, err, action)
		warnings := strings.Join(l.Snapshot.Warnings, "\n")
		assert.Contains(t, warnings, says, action)
		assert.Equal(t, says == "", warnings == "", "%s: %s", action, warnings)
	}
}

func TestListenerNamesAreUniqueAndOtherFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	const text = "source: {type: shell, command: ls}" + anAction
	reports := libraryOf(fixture(t, map[string]string{
		".baton/listeners/a.yaml": text, ".baton/listeners/b.yaml": text + "name: A",
		".baton/listeners/README.md": "Ours", ".baton/listeners/._a.yaml": "\x00", ".baton/listeners/a.yaml~": "",
	})).CheckListeners(DefaultSettings())
	require.Len(t, reports, 2)
	assert.True(t, reports[0].OK)
	assert.Contains(t, strings.Join(reports[1].Errors, ""), "a.yaml is also called A")
}

func TestBrokenFileThatMayDispatchIsAnError(t *testing.T) {
	t.Parallel()
	files := map[string]string{".baton/roles/a.yaml": "dispatch: {trigger: idle}", ".baton/roles/b.yaml": "budget: ["}
	names, err := libraryOf(fixture(t, files)).Dispatched()
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, names)

	files[".baton/roles/b.yaml"] = "dispatch: {trigger: idle}\nbudget: ["
	_, err = libraryOf(fixture(t, files)).Dispatched()
	require.ErrorContains(t, err, "b.yaml:")
}

func TestDispatchNeedsTrust(t *testing.T) {
	t.Parallel()
	assert.Len(t, libraryOf(fixture(t, map[string]string{".claude/agents/a.md": "---\ndispatch: {trigger: always}\n---\nGo."})).Programs(), 1)
}
