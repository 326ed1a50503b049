package cli

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
)

// A terminal runs commands that must start no engine. It stands in a trusted project, with a
// home of its own and only git on the PATH. These belong to the process, so its test is not parallel.
type terminal struct {
	t     *testing.T
	home  config.Home
	stdin string
}

func newTerminal(t *testing.T) *terminal {
	t.Helper()
	home, project, bin := t.TempDir(), t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(lo.Must(exec.LookPath("git")), filepath.Join(bin, "git")))
	for name, value := range map[string]string{"BATON_HOME": home, "BATON_SANDBOX": "off", "HOME": t.TempDir(), "PATH": bin} {
		t.Setenv(name, value)
	}
	t.Chdir(project)
	term := &terminal{t: t, home: config.Home{ConfigDir: home, DataDir: home}}
	term.write(".baton/roles/agent.yaml", "backend: command\ncommand: [git, version]\n")
	term.exits(0, "trust")
	return term
}

func (term *terminal) write(path, content string) {
	term.t.Helper()
	require.NoError(term.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(term.t, os.WriteFile(path, []byte(content), 0o600))
}

// exits requires an exit code of a command, and returns its stdout.
func (term *terminal) exits(code int, args ...string) string {
	term.t.Helper()
	var stdout, stderr bytes.Buffer
	got := Main(term.t.Context(), args, Options{Stdin: strings.NewReader(term.stdin), Stdout: &stdout, Stderr: &stderr})
	require.Equal(term.t, code, got, "baton %.200q\n%s%s", args, &stdout, &stderr)
	require.NoDirExists(term.t, term.home.Engine(), "baton %.200q", args)
	return stdout.String()
}

// refuses requires that a command is refused as bad usage, and returns the message.
func (term *terminal) refuses(code api.Code, args ...string) string {
	term.t.Helper()
	var refusal api.Error
	require.NoError(term.t, json.Unmarshal([]byte(term.exits(exitUsage, append([]string{"--json"}, args...)...)), &refusal))
	require.Equal(term.t, code, refusal.Code, "baton %.200q: %s", args, refusal.Message)
	require.NotEmpty(term.t, refusal.Message)
	return refusal.Message
}

func TestRunRefusesBadInput(t *testing.T) {
	for name, c := range map[string]struct {
		file, content string
		args          []string
		stdin         string
		code          api.Code
		says          string
	}{
		"unknown role":      {args: []string{"--role", "reviewerr", "go"}, code: api.CodeUnknownRole, says: "reviewer"},
		"empty prompt":      {args: []string{""}, code: api.CodeBadArgument, says: "prompt"},
		"blank stdin":       {args: []string{"-"}, stdin: " \r\n", code: api.CodeBadArgument, says: "prompt"},
		"oversized prompt":  {args: []string{"-"}, stdin: strings.Repeat("x", api.MaxPromptBytes+1), code: api.CodeTooLarge, says: "1 MiB"},
		"unquoted prompt":   {args: []string{"fix", "it"}, code: api.CodeBadArgument, says: "quotes"},
		"unknown flag":      {args: []string{"--rol", "lead", "go"}, code: api.CodeBadArgument, says: "--rol"},
		"negative budget":   {args: []string{"--budget", "-1", "go"}, code: api.CodeBadArgument, says: "budget"},
		"empty ID":          {args: []string{"--id", "", "go"}, code: api.CodeBadArgument, says: "ID"},
		"missing project":   {args: []string{"-C", "nowhere", "go"}, code: api.CodeProjectNotFound, says: "nowhere"},
		"broken role":       {file: "roles/lead.yaml", content: "backend: command\ncommand: [true]\nbudget: lots\n", code: api.CodeBadFile, says: "lead.yaml:3"},
		"unknown member":    {file: "roles/lead.yaml", content: "team: [ghost]\n", code: api.CodeBadFile, says: "ghost"},
		"unknown setting":   {file: "config.yaml", content: "orchestration:\n  max_dept: 1\n", code: api.CodeBadFile, says: "config.yaml:2"},
		"machine's setting": {file: "config.yaml", content: "pass_env: [SECRET]\n", code: api.CodeBadFile, says: "pass_env"},
	} {
		t.Run(name, func(t *testing.T) {
			term := newTerminal(t)
			if term.stdin = c.stdin; c.file != "" {
				term.write(".baton/"+c.file, c.content)
				c.args = []string{"go"}
			}
			assert.Contains(t, term.refuses(c.code, append([]string{"run"}, c.args...)...), c.says)
		})
	}
}

func TestRunRefusesAPlanWithAMistake(t *testing.T) {
	term := newTerminal(t)
	for _, c := range []struct {
		step  string
		code  api.Code
		names string
	}{
		{"id: b, depends_on: [b]", api.CodeDependencyCycle, "b → b"},
		{"id: fine", api.CodeBadFile, "fine"},
		{"id: b, depends_on: [ghost]", api.CodeUnknownTask, "ghost"},
		{"id: b, role: nobody", api.CodeUnknownRole, "nobody"},
		{"id: b, output_schema: {type: 5}", api.CodeBadFile, "output_schema"},
		{"id: b, output_schema: {$ref: other.json}", api.CodeBadFile, "other.json"},
	} {
		term.write("plan.yaml", "steps:\n- {prompt: go, id: fine}\n- {prompt: go, "+c.step+"}\n")
		assert.Contains(t, term.refuses(c.code, "run", "--role", "agent", "--file", "plan.yaml"), c.names)
	}
}

func TestRunRefusesATaskFileWithAMistake(t *testing.T) {
	term := newTerminal(t)
	const good = "tasks:\n- {prompt: go, role: agent}\n"
	term.write("tasks.yaml", good+"- {prompt: x, spawn_policy: {max_tasks: 0}}\n")
	assert.Regexp(t, `^tasks.yaml:3:\d+: tasks\[1\].spawn_policy.max_tasks:`, term.refuses(api.CodeBadFile, "run", "--file", "tasks.yaml"))
	term.write("tasks.yaml", good+"- {prompt: x, role: nobody}\n")
	assert.Regexp(t, `^tasks.yaml:3:\d+: tasks\[1\].role:`, term.refuses(api.CodeUnknownRole, "run", "--file", "tasks.yaml"))

	term.write("tasks.yaml", good)
	term.refuses(api.CodeBadFile, "run", "--file", "missing.json")
	term.refuses(api.CodeBadArgument, "run", "--file", "tasks.yaml", "prompt")
	term.refuses(api.CodeBadArgument, "run", "--file", "tasks.yaml", "--budget", "-1")
	term.refuses(api.CodeTooLarge, "run", "--file", "tasks.yaml", "--id", strings.Repeat("k", api.MaxIDBytes))
}

func TestIssueRefusesBadArguments(t *testing.T) {
	term := newTerminal(t)
	for line, says := range map[string]string{
		"claim":                             "--as",
		"claim 0 --as ann":                  `"0"`,
		"add T --priority soon":             "soon",
		"edit 1":                            "nothing to change",
		"list --status done":                "done",
		"review 1 --reject":                 "reject",
		"release 1 --as ann --retry-in -1s": "--retry-in",
	} {
		assert.Contains(t, term.refuses(api.CodeBadArgument, strings.Fields("issue "+line)...), says, line)
	}
}

func TestListenerCheckAndApplyFindABrokenFile(t *testing.T) {
	term := newTerminal(t)
	term.write(".baton/listeners/good.yaml", "source: {type: cron, schedule: '17 4 29 2 *'}\naction: {role: agent, prompt_template: '{{event}}'}\n")
	assert.Contains(t, term.exits(0, "listener", "check"), "1 checked, 0 broken")

	term.write(".baton/listeners/bad.json", "{\n\"source\": {\"type\": \"cron\", \"cron\": \"never\"},\n\"action\": {\"prompt\": \"Go\"}}")
	var reports []roles.ListenerReport
	require.NoError(t, json.Unmarshal([]byte(term.exits(exitUsage, "listener", "check", "--json")), &reports))
	require.Len(t, reports, 2)
	assert.Contains(t, reports[0].Errors[0], "bad.json:2:")
	assert.True(t, reports[1].OK)
	term.exits(0, "listener", "check", ".baton/listeners/good.yaml")
	assert.Contains(t, term.exits(exitUsage, "listener", "check", "absent.yaml"), "absent.yaml: cannot be read")
	term.refuses(api.CodeBadFile, "apply")
}

func TestDoctorTriesTheStore(t *testing.T) {
	term := newTerminal(t)
	assert.Regexp(t, `(?m)^ok +store +\S+/blobs$`, term.exits(0, "doctor"))

	dir := filepath.Join(t.TempDir(), "share")
	term.write(term.home.ConfigFile(), "store: file://"+dir)
	assert.Regexp(t, `(?m)^failed +store .*share: there is no such directory; mount it`, term.exits(exitFailed, "doctor"))

	require.NoError(t, os.Mkdir(dir, 0o700))
	assert.Regexp(t, `(?m)^ok +store +file://\S+/share$`, term.exits(0, "doctor"))
	assert.NoFileExists(t, filepath.Join(dir, "format"), "only a worker records the format")

	// Root may write anywhere, but not below a file.
	require.NoError(t, os.Remove(filepath.Join(dir, "probes")), "the probe leaves no object")
	term.write(filepath.Join(dir, "probes"), "")
	assert.Regexp(t, `(?m)^failed +store +cannot write to`, term.exits(exitFailed, "doctor"))

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	term.write(term.home.ConfigFile(), "store: s3://baton?endpoint=http://"+closed.Addr().String())
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "1",
	} {
		t.Setenv(name, value)
	}
	assert.Regexp(t, "(?m)^failed +store .*check the setting `store`", term.exits(exitFailed, "doctor"))
}
