//go:build agents

package agent

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/e2e/scripted"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/roles"
)

// A desk is a person's home and checkout, in which a CLI can be started by hand or by Baton.
type desk struct {
	subject
	t                 *testing.T
	home, checkout    string
	trusted           bool
	role              roles.Role
	env               []string
	setups            Setups
	frozen            []byte
	worktree, scratch string
	documents         []roles.Document
}

// newDesk commits the files. Those whose name starts with ~/ go into the home, and those
// with "local" in it stay untracked.
func (s subject) newDesk(t *testing.T, files map[string]string) *desk {
	t.Helper()
	home := lo.Must(filepath.EvalSymlinks(t.TempDir()))
	d := &desk{subject: s, t: t, home: home, checkout: filepath.Join(home, "work", "shop"), setups: Setups{t.TempDir()}}
	d.write(lo.MapKeys(s.homeFiles, func(_, name string) string { return "~/" + name }))
	d.write(lo.Assign(map[string]string{".gitignore": "*local*\n"}, files))
	d.worktree = filepath.Join(home, "trees", "task")
	for _, args := range [][]string{{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", "Begin"}, {"worktree", "add", "-q", d.worktree}} {
		git := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
		git.Dir, git.Env = d.checkout, []string{"HOME=" + home}
		out, err := git.CombinedOutput()
		require.NoError(t, err, string(out))
	}
	return d
}

func (d *desk) write(files map[string]string) {
	d.t.Helper()
	for name, text := range files {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = filepath.Join(d.home, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(d.checkout, name)
		}
		require.NoError(d.t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(d.t, os.WriteFile(name, []byte(strings.ReplaceAll(text, "CHECKOUT", d.checkout)), 0o700))
	}
}

func (d *desk) backend() Backend { return Backends(nil, d.custom)[d.name] }

func (d *desk) place() Start {
	return Start{Dir: d.checkout, Trusted: d.trusted, Environ: []string{"HOME=" + d.home, "PATH=" + os.Getenv("PATH")}, Documents: d.documents}
}

// freeze does what the start of a root does, with the default instructions setting.
func (d *desk) freeze() {
	d.t.Helper()
	d.documents = lo.Must(roles.Load(d.checkout, "").Snapshot("implementor", roles.DefaultSettings())).Instructions
	frozen := Frozen{}
	require.NoError(d.t, d.setups.Freeze(frozen, d.backend(), d.place()))
	d.frozen = marshal(frozen)
}

// spoil adds to every file, in the home, the checkout and the worktree, as if after the start.
func (d *desk) spoil(files map[string]string) {
	d.t.Helper()
	d.write(files)
	d.write(lo.MapKeys(files, func(_, name string) string {
		return lo.Ternary(strings.HasPrefix(name, "~/"), name, filepath.Join(d.worktree, name))
	}))
}

// byBaton takes a turn in the worktree.
func (d *desk) byBaton(replies ...scripted.Reply) *trial {
	d.t.Helper()
	if d.frozen == nil {
		d.freeze()
	}
	r := d.try(d.t, d.role, replies...)
	r.ReadOnly, r.Scratch = d.role.ReadOnly, cmp.Or(d.scratch, r.Scratch)
	require.NoError(d.t, os.MkdirAll(r.Scratch, 0o700))
	var frozen Frozen
	require.NoError(d.t, json.Unmarshal(d.frozen, &frozen))
	var err error
	r.Setup, err = d.setups.Open(frozen, d.backend(), d.place())
	require.NoError(d.t, err)
	r.Dir, r.Env = d.worktree, slices.Concat(r.Env, []string{"HOME=" + d.home}, d.env, r.Setup.Env())
	r.write(r.SystemPromptFile, string(marshal(r.Setup.Untold(d.documents))))
	r.run()
	return r
}

// byHand runs the plain CLI in the checkout, as the control.
func (d *desk) byHand(replies ...scripted.Reply) *scripted.Server {
	d.t.Helper()
	var calls atomic.Int64
	model := scripted.New(d.t, func(scripted.Request) scripted.Reply { return replies[min(int(calls.Add(1)), len(replies))-1] })
	var out strings.Builder
	p, err := process.Start(d.t.Context(), process.Spec{
		Argv: d.plain(model.URL), Dir: d.checkout, Stderr: &out,
		Env: slices.Concat(model.Env(d.t), []string{"HOME=" + d.home, "GEMINI_CLI_TRUST_WORKSPACE=true"}, d.env),
	})
	require.NoError(d.t, err)
	code, err := p.Wait()
	require.NoError(d.t, err)
	require.Zero(d.t, code, out.String())
	return model
}

var marker = regexp.MustCompile(`MARK[A-Z]+`)

// marks returns the markers in the model's last request, sorted, and as often as they are there.
func marks(model *scripted.Server) []string {
	return slices.Sorted(slices.Values(marker.FindAllString(string(last(model).Body), -1)))
}

func markList(names string) []string {
	return slices.Sorted(slices.Values(lo.Map(strings.Fields(names), func(name string, _ int) string { return "MARK" + name })))
}

// hookOn returns settings with a command for each of the events.
func hookOn(pairs ...string) string {
	events := hooks{}
	for pair := range slices.Chunk(pairs, 2) {
		events[pair[0]] = append(events[pair[0]], object{"hooks": marshal([]map[string]string{{"type": "command", "command": pair[1]}})})
	}
	return `"hooks": ` + string(marshal(events))
}

// guard is a hook that refuses a call which has the word.
func guard(word, mark string) string {
	return "#!/bin/sh\nif grep -q " + word + "; then echo MARK" + mark + " >&2; exit 2; fi\n"
}

func skill(mark, more string) string {
	return "---\nname: " + strings.ToLower(mark) + "\ndescription: MARK" + mark + "\n" + more + "---\nMARKBODY\n"
}
