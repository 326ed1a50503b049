//go:build sandbox

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/wipe"
)

// debianBwrap is older than the one on the PATH, and has no flags for overlays.
const debianBwrap = "/usr/bin/bwrap"

// systemPath returns a PATH with bwrap, the named programs and the system's, and nothing else of whoever runs the tests.
func systemPath(t *testing.T, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range append(programs, "bwrap") {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(realPath(path), filepath.Join(dir, name)))
	}
	return dir + ":/usr/bin:/bin"
}

// A person has a home, a checkout in it, and a task.
type person struct {
	t    *testing.T
	home string
	env  []string
	task Paths
	box  *Sandbox
}

func newPerson(t *testing.T, programs ...string) *person {
	t.Helper()
	home := filepath.Join(t.TempDir(), "a home")
	t.Cleanup(func() { require.NoError(t, wipe.All(home)) })
	p := &person{t: t, home: home, env: []string{"HOME=" + home, "PATH=" + systemPath(t, programs...)}}
	p.task = p.newTask("one")
	return p
}

func (p *person) newTask(key string) Paths {
	worktrees := p.path(".local/share/baton/worktrees")
	task := Paths{Workspace: worktrees + "/" + key, Homes: worktrees + "/." + key + ".homes", Checkout: p.path("src/project"), Tenant: Agent}
	require.NoError(p.t, os.MkdirAll(task.Workspace, 0o700))
	require.NoError(p.t, os.MkdirAll(task.Checkout, 0o700))
	return task
}

func (p *person) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.home, name)
}

// write makes files in the home. A text that starts with "#!" is executable, and one that starts with "-> " a link.
func (p *person) write(files map[string]string) {
	p.t.Helper()
	for name, text := range files {
		path, text := p.path(name), strings.ReplaceAll(text, "<home>", p.home)
		require.NoError(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
		switch target, link := strings.CutPrefix(text, "-> "); {
		case link:
			require.NoError(p.t, os.Symlink(target, path))
		case strings.HasPrefix(text, "#!"):
			require.NoError(p.t, os.WriteFile(path, []byte(text), 0o700))
		default:
			require.NoError(p.t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
}

func (p *person) addPath(dirs ...string) {
	for _, dir := range dirs {
		p.env[1] = "PATH=" + p.path(dir) + ":" + strings.TrimPrefix(p.env[1], "PATH=")
	}
}

func (p *person) open(c Config) {
	p.t.Helper()
	c.Environ, c.Hidden = p.env, append(c.Hidden, p.path(".local/share/baton"))
	p.box = open(p.t, c)
}

// confined runs a script as a program of the task, and returns its output.
func (p *person) confined(task Paths, script string) string {
	p.t.Helper()
	if p.box == nil {
		p.open(Config{})
	}
	program, out := start(p.t.Context(), p.t, p.box, task, "set -e\n"+script)
	code, err := program.Wait()
	require.NoError(p.t, err)
	require.Zero(p.t, code, out.String())
	return out.String()
}

// shell runs a script as the person does in a terminal.
func (p *person) shell(dir, script string) string {
	p.t.Helper()
	require.NoError(p.t, os.MkdirAll(p.path(dir), 0o700))
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.path(dir), p.env
	out, err := cmd.CombinedOutput()
	require.NoError(p.t, err, "%s", out)
	return string(out)
}

func as(tenant Tenant, task Paths) Paths {
	task.Tenant = tenant
	return task
}

// onEachMachine runs a test with each way of mounting layers.
func onEachMachine(t *testing.T, test func(*testing.T, *person, overlays)) {
	for name, how := range map[string]overlays{"old bwrap": byMounter, "only bwrap may mount": byFlags, "no overlays": noOverlays} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPerson(t)
			script := map[overlays]string{
				byMounter:  "exec " + debianBwrap + ` "$@"`,
				byFlags:    `case "$*" in *--cap-add*) exit 1;; esac; exec ` + realPath(strings.Split(systemPath(t), ":")[0]+"/bwrap") + ` "$@"`,
				noOverlays: `case "$*" in *--cap-add*) exit 1;; esac; exec ` + debianBwrap + ` "$@"`,
			}[how]
			dir := t.TempDir()
			p.write(map[string]string{dir + "/bwrap": "#!/bin/sh\n" + script})
			p.addPath(dir)
			test(t, p, how)
			require.Equal(t, how, p.box.overlays())
		})
	}
}
