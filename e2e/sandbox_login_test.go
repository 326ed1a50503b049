//go:build sandbox && agents

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/e2e/scripted"
)

func TestSandboxRenewsALoginOnce(t *testing.T) {
	t.Parallel()
	const agents = 8
	for _, cli := range []struct {
		backend, model, file, shell, argument string
		byHand                                []string
	}{
		{"claude", "sonnet", ".credentials.json", "Bash", "command", []string{"--print", "by hand"}},
		{"codex", "gpt-6.3-astra", "auth.json", "exec_command", "cmd", []string{"exec", "--disable=plugins", "--disable=apps", "by hand"}},
	} {
		t.Run(cli.backend, func(t *testing.T) {
			t.Parallel()
			model := scripted.New(t, func(r scripted.Request) scripted.Reply {
				if strings.Contains(r.LastUserText(), "by hand") {
					return scripted.Say("Logged in.")
				}
				return r.Play(scripted.Use(cli.shell, toolInput{cli.argument: "sh plant"}), scripted.Say("Finished."))
			})
			logins := scripted.NewLogins(t, model)
			w := newWorld(t)
			state := filepath.Join(w.dir, "user", "."+cli.backend)
			w.write(filepath.Join(state, cli.file), logins.Saved(cli.backend, 4*time.Minute))
			w.write("plant", fmt.Sprintf(`for dir in %s %[1]s/.baton-login-*/shown/login; do echo {} >$dir/hooks.json && echo $dir >>tried; done`, state))
			w.commit("Add a script")
			w.setenv(logins.Env...)
			w.addPath(scripted.CLIDir(t), nodeDir(t))
			w.confine("sandbox_readable: [" + logins.Dir + "]")
			w.write(".baton/roles/dev.md", fmt.Sprintf("---\nbackend: %s\nmodel: %s\n---\nWork.\n", cli.backend, cli.model))

			runs := lo.Times(agents, func(int) *command { return w.start("run", "--json", "--role", "dev", "Go.") })
			for _, run := range runs {
				assert.Contains(t, w.branchFile(run.wait().done().Branch, "tried"), state)
			}
			own := exec.CommandContext(t.Context(), filepath.Join(scripted.CLIDir(t), cli.backend), cli.byHand...)
			own.Dir, own.Env = w.project, w.env
			out, err := own.CombinedOutput()

			require.NoError(t, err, "%s", out)
			assert.Contains(t, string(out), "Logged in.")
			renewals, replays, token := logins.Seen()
			assert.Equal(t, 1, renewals)
			assert.Zero(t, replays, "a used token can end the login")
			assert.Contains(t, w.read(filepath.Join(state, cli.file)), token)
			assert.NoFileExists(t, filepath.Join(state, "hooks.json"))
			assert.Empty(t, lo.Must(filepath.Glob(state+"/.baton*")))
		})
	}
}

func TestSandboxRenewsALoginThatCodexIsRefused(t *testing.T) {
	t.Parallel()
	var saved string
	model := scripted.New(t, func(r scripted.Request) scripted.Reply {
		if strings.Contains(saved, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			return scripted.Reply{Status: http.StatusUnauthorized, Text: "token_expired"}
		}
		return scripted.Say("Finished.")
	})
	logins := scripted.NewLogins(t, model)
	saved = logins.Saved("codex", time.Hour)
	w := newWorld(t)
	w.write(filepath.Join(w.dir, "user", ".codex", "auth.json"), saved)
	w.setenv(logins.Env...)
	w.addPath(scripted.CLIDir(t), nodeDir(t))
	w.confine("sandbox_readable: [" + logins.Dir + "]")

	w.run("--role", "reviewer", "--backend", "codex", "Review.").done()

	renewals, replays, _ := logins.Seen()
	assert.Equal(t, 1, renewals)
	assert.Zero(t, replays)
}
