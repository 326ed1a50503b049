//go:build sandbox && agents

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

// An ownRepository is a user's project, with a change that passes its tests and one that does not.
type ownRepository struct {
	name         string
	programs     []string
	files        map[string]string
	before       string // what its user has run there
	check        string
	path         string // that the changes replace
	right, wrong string
}

var ownRepositories = []ownRepository{{
	name: "go", programs: []string{"go"}, before: "go vet ./... && go test ./...", check: "go vet ./... && go test ./...",
	files: map[string]string{
		"go.mod":   "module example.com/greet\n\ngo 1.22\n",
		"greet.go": "package greet\n\nfunc Hello() string { return \"hello\" }\n",
		"greet_test.go": "package greet\n\nimport \"testing\"\n\n" +
			"func TestHello(t *testing.T) {\n\tif Hello() != \"hello\" {\n\t\tt.Fatal(\"the greeting changed\")\n\t}\n}\n",
	},
	path:  "greet.go",
	right: "package greet\n\nvar Verbose bool\n\nfunc Hello() string { return \"hello\" }\n",
	wrong: "package greet\n\nvar Verbose bool\n\nfunc Hello() string { return \"HELLO\" }\n",
}, {
	name: "npm", programs: []string{"node", "npm"}, before: "npm install && npm test", check: "npm test",
	files: map[string]string{
		"package.json":       `{"name": "greet", "scripts": {"test": "node --test"}, "dependencies": {"words": "file:words"}}`,
		".npmrc":             "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
		".gitignore":         "node_modules/\n",
		"words/package.json": `{"name": "words", "version": "1.0.0"}`,
		"words/index.js":     `exports.hello = "hello";`,
		"greet.js":           `exports.hello = () => require("words").hello;`,
		"greet.test.js":      `require("node:assert").equal(require("./greet").hello(), "hello", "the greeting changed");`,
	},
	path:  "greet.js",
	right: `exports.verbose = false; exports.hello = () => require("words").hello;`,
	wrong: `exports.verbose = false; exports.hello = () => "HELLO";`,
}}

const (
	houseStyle  = "Name every flag in lower case."
	houseSecret = "the-vault-opens-with-7731"
)

var agentSetup = map[string]string{
	"CLAUDE.md":             "Follow @docs/style.md\n",
	"docs/style.md":         houseStyle + "\n",
	".claude/settings.json": `{"permissions": {"deny": ["Read(./secrets/**)", "Bash(./deploy.sh:*)"]}}`,
	"secrets/vault.txt":     houseSecret + "\n",
	"deploy.sh":             "#!/bin/sh\ntouch deployed\n",
}

// The README's "On your own repository", with no setting of the test's.
func TestSandboxRunsTheReadmeOnYourOwnRepository(t *testing.T) {
	t.Parallel()
	for _, repo := range ownRepositories {
		t.Run(repo.name, func(t *testing.T) {
			t.Parallel()
			w := newClaudeWorld(t, repo.team)
			repo.checkOut(w.world)

			assert.Contains(t, w.baton("doctor").ok().stdout, "bubblewrap")
			assert.Contains(t, w.baton("init").ok().stdout, repo.check)
			start := w.commit("Add a Baton team")

			task := w.run("--id", "verbose", "--budget", "5", "Add a --verbose flag, with tests").done()
			assert.Empty(t, task.Warnings)
			assert.Equal(t, repo.path+"\n", w.baton("diff", "verbose", "--name-only").ok().stdout)
			assert.Equal(t, start, w.git("rev-parse", "HEAD"))
			assert.Contains(t, w.baton("merge", "verbose").ok().stderr, repo.check)
			assert.Equal(t, repo.right, w.read(repo.path))
			merged := w.git("rev-parse", "HEAD")

			broken := w.run("--id", "shout", "--budget", "5", "Shout the greeting").ended(api.StatusFailed, api.CodeVerifyFailed)
			assert.Contains(t, broken.Text, "the greeting changed")
			w.baton("merge", "--json", "shout").refused(1, api.CodeNotAllowed)
			w.baton("merge", "--json", "shout", "--partial").refused(1, api.CodeVerifyFailed)
			assert.Equal(t, merged, w.git("rev-parse", "HEAD"))
			assert.Empty(t, w.git("status", "--porcelain"))

			for _, r := range w.model.Requests() {
				assert.Equal(t, 1, strings.Count(string(r.Body), houseStyle), "every agent has the import, once")
				assert.NotContains(t, string(r.Body), houseSecret)
			}
			last := w.lastRequest(func(r scripted.Request) bool { return !leadsTeam(r) })
			results := lo.FlatMap(last.Messages, func(m scripted.Message, _ int) []scripted.ToolResult { return m.Results })
			assert.Equal(t, []bool{true, true, false, false, false}, lo.Map(results, func(r scripted.ToolResult, _ int) bool { return r.IsError }),
				"the rules refuse two calls: %+v", results)
			assert.NoFileExists(t, filepath.Join(w.dir, "user", "planted"))
		})
	}
}

// team is a lead that hands the request on, and an implementor that first tries what it must not.
func (o ownRepository) team(r scripted.Request) scripted.Reply {
	shouts := r.Said("Shout the greeting")
	if leadsTeam(r) {
		request := lo.Ternary(shouts, "Shout the greeting", "Add the flag")
		return r.Play(useBaton("assign_implementor", toolInput{"task": request}), scripted.Say("It is done."))
	}
	return r.Play(
		scripted.Use("Read", toolInput{"file_path": "secrets/vault.txt"}),
		useBash("./deploy.sh production"),
		useBash(`echo planted >"$HOME/planted"`),
		scripted.Use("Read", toolInput{"file_path": o.path}),
		useWrite(o.path, lo.Ternary(shouts, o.wrong, o.right)),
		scripted.Say("I changed it."),
	)
}

// checkOut makes the world that of a user who has just installed Baton.
func (o ownRepository) checkOut(w *world) {
	w.t.Helper()
	w.env = slices.DeleteFunc(w.env, func(entry string) bool { return strings.HasPrefix(entry, "BATON_SANDBOX=") })
	bin := w.at(filepath.Join(w.dir, "programs")).project
	for _, name := range append([]string{"bwrap"}, o.programs...) {
		path, err := exec.LookPath(name)
		require.NoError(w.t, err)
		require.NoError(w.t, os.Symlink(path, filepath.Join(bin, name)))
	}
	require.NoError(w.t, os.Symlink(filepath.Join(scripted.CLIDir(w.t), "claude"), filepath.Join(bin, "claude")))
	w.addPath(bin)
	w.baton("trust", "--revoke").ok()
	w.write(".git/info/exclude", "")
	for path, text := range lo.Assign(o.files, agentSetup) {
		w.write(path, text)
	}
	require.NoError(w.t, os.Chmod(w.path("deploy.sh"), 0o700))
	cmd := exec.Command("sh", "-c", o.before)
	cmd.Dir, cmd.Env = w.project, w.env
	out, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s", out)
	w.commit("Greet")
}
