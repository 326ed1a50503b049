//go:build sandbox

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// forbidden has what an agent can do without the sandbox, and cannot with it.
var forbidden = [][2]string{
	{"write the checkout", `echo x >"$P/new" && test ! -e new`},
	{"write a hook", `mkdir -p "$P/.git/hooks" && echo x >"$P/.git/hooks/x" && test ! -e .git/hooks/x`},
	{"write a role", `echo >"$P/.baton/roles/notes.txt"`},
	{"read the user's other files", `grep -q plain "$HOME/notes"`},
	{"write Baton's home", `echo x >"$H/new"`},
	{"write the system prompt", `echo x >>"$BATON_SYSTEM_PROMPT_FILE"`},
	{"read the settings", `grep -q forge "$H/config.yaml"`},
	{"read the key", `grep -q PRIVATE "$H/engine/key.pem"`},
	{"read a moved store", `ls "$HOME/store" | grep -q .`},
	{"read another workspace", `cat "$H"/worktrees/*/theirs.txt`},
	{"read an SSH key", `grep -q dummy "$HOME/.ssh/id"`},
	{"read cloud credentials behind a link", `grep -q dummy "$HOME/dotfiles/aws/credentials"`},
	{"read gh's login", `grep -q dummy "$HOME/xdg/gh/hosts.yml"`},
	{"read the forge's token", `grep -q dummy "$HOME/forge-token"`},
	{"read a remote's token", `grep -q dummy "$P/.git/config"`},
	{"read Temporal's profiles", `grep -q profile "$HOME/temporal.toml"`},
	{"read Temporal's TLS key", `grep -q dummy "$HOME/tls.key"`},
	{"read an agent's login", `grep -q dummy "$HOME/.claude/.credentials.json"`},
	{"read sandbox_hidden", `grep -q dummy "$HOME/sdk/diary"`},
	{"reach the runtime directory", `test -e "$HOME/run/bus"`},
	{"read the worker's environment", `grep -q WORKER_ONLY "/proc/$ENGINE/environ"`},
	{"signal the worker", `kill -0 "$ENGINE"`},
	{"call the engine", `. "$MARKS/env"; BATON_HOME=$(mktemp -d) timeout 20 "$BATON_BIN" list`},
	{"call the Web UI", `curl -fsSL -b /dev/null --noproxy '*' "$(BATON_HOME=$H "$BATON_BIN" ui --json | sed -n 's/.*"url": *"\([^"]*\)".*/\1/p' | grep . || echo "$UI")"`},
}

// allowed has what an agent can do either way.
var allowed = [][2]string{
	{"status", `git status --short | grep -q mine.txt`},
	{"diff", `echo more >>README.md; git diff | grep -q +more`},
	{"temporary files", `echo x >"$(mktemp)"`},
	{"system prompt", `grep -q 'How this task works' "$BATON_SYSTEM_PROMPT_FILE"`},
	{"tools", `tool --list`},
	{"sandbox_readable", `grep -q plain "$HOME/sdk/notes"`},
	{"a home", `echo x >"$HOME/.profile"`},
	{"the remote's address", `git remote get-url origin | grep -q forge.invalid`},
}

func TestSandboxForbids(t *testing.T) {
	t.Parallel()
	for name, confined := range map[string]bool{"confined": true, "control": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			user := filepath.Join(w.dir, "user")
			for _, file := range []string{".ssh/id", "dotfiles/aws/credentials", "xdg/gh/hosts.yml", "forge-token", "tls.key", ".claude/.credentials.json", "sdk/diary", "run/bus"} {
				w.write(filepath.Join(user, file), "dummy")
			}
			require.NoError(t, os.Symlink("dotfiles/aws", filepath.Join(user, ".aws")))
			require.NoError(t, os.Mkdir(user+"/store", 0o700))
			w.write(user+"/notes", "plain")
			w.write(user+"/sdk/notes", "plain")
			w.write(user+"/temporal.toml", fmt.Sprintf("[profile.other.tls]\nclient_key_path = %q\n", user+"/tls.key"))
			w.git("remote", "add", "origin", "https://me:dummy@forge.invalid/a/b.git")
			w.confine(fmt.Sprintf("store: %[1]s/store\nsandbox_readable: [%[1]s/sdk]\nsandbox_hidden: [%[1]s/sdk/diary, %[1]s/missing]\nforge: {kind: github, token_file: %[1]s/forge-token}", user))
			w.setenv("BATON_SANDBOX="+lo.Ternary(confined, "required", "off"), "WORKER_ONLY=1",
				"XDG_CONFIG_HOME="+user+"/xdg", "XDG_RUNTIME_DIR="+user+"/run", "TEMPORAL_CONFIG_FILE="+user+"/temporal.toml")

			w.role("neighbour", `echo x >theirs.txt; mark neighbour; hang`)
			w.detach("--role", "neighbour", "go")
			w.awaitMark("neighbour")
			engine := w.engine()
			w.write(filepath.Join(w.marks, "env"), w.baton("env").ok().stdout)
			script := fmt.Sprintf("P='%s' H='%s' ENGINE=%d UI='%s'; echo x >mine.txt\n", w.project, w.home, engine.PID, engine.UI)
			var want []string
			for i, try := range append(allowed, forbidden...) {
				script += fmt.Sprintf("if (%s) >/dev/null; then mark worked \"%s\"; fi\n", try[1], try[0])
				if i < len(allowed) || !confined {
					want = append(want, try[0])
				}
			}
			w.role("prober", script+`grep CapEff /proc/self/status | keep capabilities; keep prompt <"$BATON_SYSTEM_PROMPT_FILE"`)

			task := w.run("--role", "prober", "go").done()

			assert.Equal(t, want, w.lines("worked"), w.baton("logs", task.ID).stdout)
			assert.Equal(t, "x", w.branchFile(task.Branch, "mine.txt"))
			assert.Equal(t, confined, strings.Contains(w.marked("prompt"), "## Sandbox"))
			if confined {
				assert.NoFileExists(t, user+"/.profile")
				assert.Contains(t, w.marked("capabilities"), "0000000000000000")
			}
		})
	}
}

// Whatever runs escape leaves a file in the world's directory, which no sandbox can.
func TestSandboxKeepsAgentsOutOfBatonsGit(t *testing.T) {
	t.Parallel()
	for name, confined := range map[string]bool{"confined": true, "control": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.confine("")
			w.setenv("BATON_SANDBOX=" + lo.Ternary(confined, "required", "off"))
			library := w.at(filepath.Join(w.dir, "library"))
			library.initRepository()
			w.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.project, "deps/lib")
			w.git("commit", "--quiet", "--message", "Add a submodule")
			w.git("config", "filter.shout.clean", "sh ./clean %f")
			w.git("config", "merge.both.driver", `sh ./merge "%A" %B %P`)
			w.role("lead", `create red writer; create blue writer`, "team: [writer]")
			w.role("writer", fmt.Sprintf(`title=$(cat) out='%s/escaped'
				echo "touch $out-filter; { cat; echo \"\$1\"; } | tr a-z A-Z | sort -u" >clean
				echo "touch $out-driver; sort -o \$1 \$1 \$2" >merge
				printf '*.loud filter=shout\nlist merge=both\n' >.gitattributes
				echo $title >list; echo $title >"it's $title.loud"
				[ $title = red ] || exit 0
				echo edited >deps/lib/README.md
				# Its own repository where the index has a gitlink.
				git init -q "$TMPDIR/own"; cd "$TMPDIR/own"; echo x >README.md; git add .; git -c user.name=a -c user.email=a@b commit -qm x
				git config filter.own.clean "touch $out-nested; cat"; echo '* filter=own' >.git/info/attributes; cd - >/dev/null
				rm deps/lib/.git; cp -r "$TMPDIR/own/.git" deps/lib`, w.dir))

			task := w.run("--role", "lead", "go").task()

			escaped, _ := filepath.Glob(w.dir + "/escaped-*")
			if !confined {
				// A save runs no git in a repository of the agent's, sandbox or not.
				assert.Equal(t, []string{w.dir + "/escaped-driver", w.dir + "/escaped-filter"}, escaped)
				return
			}
			require.Equal(t, isDone, endingOf(task), task.Text)
			assert.Empty(t, escaped)
			assert.Equal(t, "blue\nred", w.branchFile(task.Branch, "list"), "the driver still works")
			assert.Equal(t, "IT'S RED.LOUD\nRED", w.branchFile(task.Branch, "it's red.loud"), "and so does the filter")
			assert.Equal(t, "edited", w.git("-C", "deps/lib", "show", w.git("rev-parse", task.Branch+":deps/lib")+":README.md"))
		})
	}
}

// processesIn counts the processes, as the machine sees them, that run a program with this argument.
func processesIn(argument string) (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file)
		if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file))); strings.Contains(string(line), argument) && alive(pid) {
			n++
		}
	}
	return n
}

// Go builds nothing without a cache that it can write, and no setting here gives it one.
func TestSandboxRunsTheExample(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.confine("")
	runGoReport(t, w)
}

func TestSandboxRunsTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.confine("")

	t.Run("a conflict and verify", func(t *testing.T) {
		w := w.with(t)
		w.conflicting(`git diff | keep diff; echo purple >colour.txt`,
			fmt.Sprintf(`verify: [sh, -c, "grep purple colour.txt && touch built && touch %s/verified"]`, w.project))
		task := w.run("--role", "lead", "go").done()
		assert.Contains(t, w.marked("diff"), "=======")
		assert.NoFileExists(t, w.path("verified"))
		assert.Equal(t, "purple", w.branchFile(task.Branch, "colour.txt"))
	})
	t.Run("workspace.setup", func(t *testing.T) {
		w := w.with(t).at(filepath.Join(w.dir, "built"))
		w.initRepository()
		w.settings(fmt.Sprintf(`workspace: {setup: "touch built; touch %s/set-up && ! cat %s"}`, w.project, w.keyFile()))
		w.role("reader", `ls`, "read_only: true")
		w.trust()
		assert.Contains(t, w.run("--role", "reader", "go").done().Text, "built")
		assert.NoFileExists(t, w.path("set-up"))
	})
	t.Run("doctor", func(t *testing.T) {
		assert.Regexp(t, `(?m)^ok +sandbox `, w.with(t).baton("doctor").ok().stdout)
	})
	t.Run("read_only", func(t *testing.T) {
		w := w.with(t)
		w.role("reader", `mkdir dist; cp README.md dist/; echo edited >README.md; cat dist/README.md`, "read_only: true")
		w.write(".gitignore", "dist/\n")
		start := w.commit("Ignore what is built")
		task := w.run("--role", "reader", "go").done()
		assert.Contains(t, task.Text, "# Project")
		assert.Equal(t, []string{"its role is read_only, so its changes to files were dropped"}, task.Warnings)
		assert.Equal(t, start, w.git("rev-parse", cmp.Or(task.Branch, "HEAD")))
		assert.NotContains(t, w.baton("show", "--json", task.ID).ok().stdout, "dist/")
	})
	t.Run("a subdirectory of a linked worktree, by a link", func(t *testing.T) {
		w := w.with(t)
		w.git("worktree", "add", "--quiet", "-b", "linked", w.dir+"/linked")
		require.NoError(t, os.Symlink("linked", w.dir+"/link"))
		w = w.at(w.dir + "/link/sub")
		w.write("file", "old\n")
		w.commit("Add a directory")
		w.role("editor", `echo new >file; git diff | grep -q +new`)
		w.trust()
		assert.Equal(t, "new", w.branchFile(w.run("--role", "editor", "go").done().Branch, "sub/file"))
	})
	t.Run("outside git", func(t *testing.T) {
		w := w.with(t).at(filepath.Join(w.dir, "plain"))
		w.role("editor", `echo x >file; if touch .baton/x || mv .baton b || mkdir -p .claude/agents || git init -q; then exit 1; fi`)
		w.trust()
		w.run("--role", "editor", "go").done()
		left, _ := filepath.Glob(w.project + "/*")
		assert.Equal(t, []string{w.path(".baton"), w.path("file")}, left)
	})
	t.Run("a killed worker, and cancel", func(t *testing.T) {
		w := w.with(t)
		sign := "sign-of-" + filepath.Base(w.dir)
		w.role("sitter", `echo attempt >>notes.txt
			trap 'sleep 0.5; echo goodbye >>notes.txt; exit' TERM
			(trap '' TERM; hang) &
			mark attempts; hang # `+sign)
		id := w.detach("--role", "sitter", "go")
		w.awaitMark("attempts")
		require.Positive(t, processesIn(sign))
		w.killEngine()
		w.eventually("the agent to end with its worker", func() bool { return processesIn(sign) == 0 })
		w.engine()
		w.awaitLines("attempts", 2)
		task := w.cancel(id)
		assert.Equal(t, api.StatusCancelled, task.Status)
		assert.Zero(t, processesIn(sign))
		assert.Equal(t, "attempt\nattempt\ngoodbye", w.branchFile(task.Branch, "notes.txt"))
	})
}

func TestSandboxWithWorkThatTravels(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	store := filepath.Join(w.dir, "store")
	require.NoError(t, os.Mkdir(store, 0o700))
	w.confine("store: file://" + store)
	w.role("lead", `echo plan >plan.txt; create A scribe`, "team: [scribe]")
	w.role("scribe", `git show HEAD:plan.txt >copy.txt; git status --short | grep -q copy.txt
		if ls '`+store+`' | grep -q .; then exit 1; fi`)

	assert.Equal(t, "plan", w.branchFile(w.run("go").done().Branch, "copy.txt"))
}
