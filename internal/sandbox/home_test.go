//go:build sandbox

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func says(word string) string { return "#!/bin/sh\necho " + word + "\n" }

func TestSandboxHomeShowsToolchainsAndNoSecrets(t *testing.T) {
	t.Parallel()
	onEachMachine(t, func(t *testing.T, p *person, _ overlays) {
		elsewhere := t.TempDir()
		p.write(map[string]string{
			".nvm/versions/node/v20.1.0/bin/one":                  "-> ../lib/node_modules/one/cli",
			".nvm/versions/node/v20.1.0/lib/node_modules/one/cli": says("one"),
			".nvm/versions/node/v20.1.0/etc/npmrc":                "//registry.invalid/:_authToken=SECRET\n",
			".pyenv/shims/two":                                    "#!/bin/sh\nexec \"<home>/.pyenv/libexec/pyenv\"",
			".pyenv/libexec/pyenv":                                "#!/bin/sh\ncat ~/.pyenv/version",
			".pyenv/version":                                      "two\n",
			".pyenv/.git/config":                                  "[remote \"origin\"]\nurl = https://me:SECRET@forge.invalid/pyenv\n",
			".cargo/bin/rustup":                                   "#!/bin/sh\nexec ~/.rustup/toolchains/stable/bin/$(basename \"$0\")",
			".cargo/bin/three":                                    "-> rustup",
			".cargo/credentials.toml":                             "SECRET",
			".rustup/toolchains/stable/bin/three":                 says("three"),
			".local/bin/four":                                     "-> <home>/.local/share/pipx/venvs/four/bin/four",
			".local/share/pipx/venvs/four/pyvenv.cfg":             "",
			".local/share/pipx/venvs/four/bin/four":               "#!/bin/sh\nexec ~/.local/share/pipx/venvs/four/bin/\"python\"",
			".local/share/pipx/venvs/four/bin/python":             "-> <home>/pythons/cpython-3.12/bin/python",
			"pythons/cpython-3.12/bin/python":                     "#!/bin/sh\ncat ~/pythons/cpython-3.12/words",
			"pythons/cpython-3.12/words":                          "four\n",
			".local/bin/five":                                     "#!/bin/sh\ncat ~/.local/lib/five; [ ! -e ~/secrets.sh ] || . ~/secrets.sh",
			".local/lib/five":                                     "five\n",
			".sdkman/candidates/java/current":                     "-> 17.0.1",
			".sdkman/candidates/java/17.0.1/bin/six":              says("six"),
			"work/bin/seven":                                      says("seven"),
			"work/lib/helper":                                     "",
			"work/other/.env":                                     "SECRET",
			"work/bin/.env":                                       "SECRET",
			".cloud/bin/eight":                                    says("eight"),
			".cloud/state":                                        "SECRET",
			".asdf/shims/nine":                                    says("nine"),
			".asdf/credentials/a":                                 "SECRET",
			"hooks/ten.sh":                                        ". ~/hooks/beside",
			"hooks/beside":                                        "echo ten",
			"sdk/eleven":                                          "eleven\n",
			".npmrc":                                              "-> dotfiles/npmrc",
			"dotfiles/npmrc":                                      "registry=https://registry.invalid/\n//registry.invalid/:_authToken=SECRET\n",
			"dotfiles/more":                                       "SECRET",
			".gitconfig":                                          "[include]\n\tpath = ~/dotfiles/git\n[credential]\n\thelper = !echo SECRET\n",
			"dotfiles/git":                                        "[user]\n\tname = twelve\n[http]\n\textraHeader = Authorization: SECRET\n",
			".aws":                                                "-> " + elsewhere,
			elsewhere + "/credentials":                            "SECRET",
			".local/share/keyrings/login":                         "SECRET",
			".local/share/baton/worktrees/other/file":             "SECRET",
			".config/gh/hosts.yml":                                "SECRET",
			".cache/huggingface/token":                            "SECRET",
			".ssh/id":                                             "SECRET",
			"secrets.sh":                                          "echo SECRET",
			"notes":                                               "SECRET",
		})
		p.addPath(".nvm/versions/node/v20.1.0/bin", ".pyenv/shims", ".cargo/bin", ".local/bin", ".sdkman/candidates/java/current/bin", "work/bin", ".cloud/bin", ".asdf/shims")
		p.open(Config{Readable: []string{p.path("sdk")}})
		p.task.Commands = []string{"sh ~/hooks/ten.sh"}

		out := p.confined(p.task, `one; two; three; four; five; six; seven; eight; nine; sh ~/hooks/ten.sh; cat ~/sdk/eleven
			git config user.name; cat ~/.npmrc; grep -Rls SECRET ~ `+elsewhere+` || true`)

		assert.Equal(t, "one two three four five six seven eight nine ten eleven twelve registry=https://registry.invalid/", strings.Join(strings.Fields(out), " "))
	})
}

func TestSandboxHomeKeepsWritesApart(t *testing.T) {
	t.Parallel()
	onEachMachine(t, func(t *testing.T, p *person, how overlays) {
		p.write(map[string]string{".cache/go-build/entry": "user\n", ".npmrc": "fund=false\n"})
		write := func(word string) string {
			return "for f in ~/.cache/go-build/entry ~/.npmrc ~/new; do echo " + word + ` >>"$f"; done` + "\n"
		}
		const read = `cat ~/.cache/go-build/entry ~/.npmrc ~/new 2>/dev/null | xargs`
		cached := lo.Ternary(how == noOverlays, "", "user ")

		p.confined(as(Setup, p.task), write("setup"))
		p.confined(p.task, write("agent"))
		assert.Equal(t, cached+"setup check fund=false setup check setup check\n", p.confined(as(Visitor, p.task), write("check")+read))

		assert.Equal(t, cached+"setup agent fund=false setup agent setup agent\n", p.confined(p.task, read), "the agent's next turn")
		assert.Equal(t, cached+"setup fund=false setup setup\n", p.confined(as(Visitor, p.task), read), "the next check")
		assert.Equal(t, cached+"fund=false\n", p.confined(p.newTask("two"), read), "another task")
		assert.Equal(t, "user fund=false\n", p.shell(".", read))
		assert.Eventually(t, func() bool { return len(lo.Must(filepath.Glob(p.task.Homes+"/"+sparePrefix+"*"))) == 0 }, time.Minute, 10*time.Millisecond)
	})
}

// Bubblewrap makes what it mounts on, and would do so through a link to the machine's own files.
func TestSandboxHomeFollowsNoLinkOfAnAgents(t *testing.T) {
	t.Parallel()
	onEachMachine(t, func(t *testing.T, p *person, _ overlays) {
		target := t.TempDir()
		p.confined(as(Setup, p.task), "")
		p.confined(p.task, `ln -s /oldroot`+target+` ~/.cache; ln -s `+target+`/npmrc ~/.npmrc; ln -s /oldroot`+target+` .baton; ln -s ~/private/bin bin
			! mv ~/.local ~/moved 2>/dev/null && ! touch ../package.json 2>/dev/null`)
		p.write(map[string]string{".cache/uv/entry": "", ".npmrc": "fund=false\n", "src/project/.baton/roles/a": "", "private/bin/tool": says("SECRET")})
		p.box.Environ = append(p.box.Environ, p.env[1]+":"+p.task.Workspace+"/bin")
		p.task.Readable = []string{p.path("src/project/.baton/roles")}

		assert.Equal(t, "fund=false\n", p.confined(p.task, `test -d ~/.cache/uv; test ! -e ~/private; cat ~/.npmrc`))
		assert.Empty(t, lo.Must(os.ReadDir(target)))
	})
}

func TestSandboxHomeOfASecondProgram(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.write(map[string]string{".cache/uv/entry": ""})
	p.open(Config{})
	first, out := start(t.Context(), t, p.box, p.task, `until [ -e over ]; do sleep 0.01; done; echo more >>~/.cache/uv/entry; ls ~/.cache/uv`)

	p.confined(p.task, `touch ~/.cache/uv/second over`)

	require.Zero(t, lo.Must(first.Wait()))
	assert.Equal(t, "entry\n", out.String())
}

func TestSandboxHomeThatIsTheProject(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.write(map[string]string{".ssh/id": "SECRET", ".profile": "SECRET", "notes": "plain\n", ".local/bin/tool": says("tool")})
	p.addPath(".local/bin")

	assert.Equal(t, "plain\ntool\n", p.confined(Paths{Workspace: p.home}, `cat notes; tool; touch made; ! grep -rs SECRET .`))
	assert.FileExists(t, p.path("made"))
}

func TestSandboxHomeOfAnAccountWithNone(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	// Not below /tmp, where it would be concealed anyway.
	p.env[0] = "HOME=/usr/no-such-home"

	p.confined(p.task, `echo kept >~/file`)
	assert.Equal(t, "kept\n", p.confined(p.task, `cat ~/file`))
	assert.NoDirExists(t, "/usr/no-such-home")
}

func TestSandboxCheckoutShowsTheTask(t *testing.T) {
	t.Parallel()
	onEachMachine(t, func(t *testing.T, p *person, how overlays) {
		p.write(map[string]string{
			"src/project/code": "user\n", "src/project/.env": "SECRET", "src/project/.baton/notes": "notes\n", "src/project/bin/built": says("stale"),
			"src/project/.venv/pyvenv.cfg": "", "src/project/.venv/bin/show": "#!/bin/sh\ncat '<home>/src/project/code'",
			p.task.Workspace + "/code": "task\n", p.task.Workspace + "/denied": "SECRET",
		})
		p.addPath("src/project/.venv/bin", "src/project/bin")
		p.task.Readable, p.task.Hidden = []string{p.path("src/project/.baton")}, []string{p.task.Workspace + "/denied"}

		assert.Equal(t, "task\nnotes\nnew\n", p.confined(p.task, `show; cd ~/src/project; cat .baton/notes denied; test ! -e .env; ! command -v built
			if touch .baton/x 2>/dev/null; then exit 1; fi; echo new >new; cd - >/dev/null; cat new`))
		if how == byMounter {
			p.confined(p.task, `touch .venv/added`)
			p.confined(as(Visitor, p.task), `test -e ~/src/project/.venv/added`)
		}
		p.confined(as(Setup, p.task), `cd ~/src/project; test -e new; test ! -e .venv`)

		assert.Equal(t, "code\ndenied\nnew\n", p.shell(p.task.Workspace, "ls -A"))
		assert.Equal(t, "bin\npyvenv.cfg\n", p.shell("src/project", "test ! -e new; ls .venv"))
	})
}

func TestSandboxDropsWhatIsWrittenInAReadOnlyWorkspace(t *testing.T) {
	t.Parallel()
	onEachMachine(t, func(t *testing.T, p *person, how overlays) {
		p.write(map[string]string{"src/project/code": "code\n"})

		out := p.confined(Paths{Workspace: p.task.Checkout, ReadOnly: true}, `(mkdir dist && cp code dist/ && rm code) 2>/dev/null || true; find . -type f`)

		assert.Equal(t, lo.Ternary(how == noOverlays, "./code\n", "./dist/code\n"), out)
		assert.Equal(t, "code\n", p.shell("src/project", "ls"))
	})
}

// Root needs no user namespace, and may remove anything.
func TestSandboxForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		return // The other tests are this one.
	}
	dir, err := os.MkdirTemp("", "ordinary")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o777))
	require.NoError(t, exec.Command("cp", lo.Must(os.Executable()), dir+"/test").Run())

	cmd := exec.Command(dir+"/test", "-test.run", "^TestSandbox(Home|Checkout|Drops|Paths)")
	cmd.Dir, cmd.Env = dir, []string{"TMPDIR=" + dir, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()

	require.NoError(t, err, "%s", out)
}
