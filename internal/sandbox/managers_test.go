//go:build sandbox

package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/e2e/scripted/registry"
)

// Each manager finds the registry by its own settings in the home. The user has used it in the
// checkout. The agent adds a package to a project in a subdirectory, where pnpm, for one, would
// put its store among the task's files.
func TestSandboxAddsDependencies(t *testing.T) {
	t.Parallel()
	const npmrc = "registry=http://<host>/npm/\n//<host>/:_authToken=SECRET\naudit=false\nupdate-notifier=false\n"
	for name, m := range map[string]struct {
		programs []string
		settings map[string]string
		// begin makes a project, add is followed by a package's name, and use needs "added".
		begin, add, use string
	}{
		"go": {
			[]string{"go"}, map[string]string{".config/go/env": "GOPROXY=http://<host>/go\nGOSUMDB=off\nGOTOOLCHAIN=local\n", ".config/go/telemetry/mode": "off"},
			"go mod init a", "go get example.com/", "go list example.com/added",
		},
		"npm":  {[]string{"node", "npm"}, map[string]string{".npmrc": npmrc}, "echo {} >package.json", "npm install ", `node -e 'require("added")'`},
		"pnpm": {[]string{"node", "pnpm"}, map[string]string{".npmrc": npmrc}, "echo {} >package.json", "pnpm add ", `node -e 'require("added")'`},
		"yarn": {
			[]string{"node", "yarn"},
			map[string]string{".yarnrc.yml": "npmRegistryServer: http://<host>/npm\nunsafeHttpWhitelist: [127.0.0.1]\nnpmAuthToken: SECRET\nenableTelemetry: false\n"},
			"echo {} >package.json; touch yarn.lock", "yarn add ", `yarn node -e 'require("added")'`,
		},
		"pip": {
			nil, map[string]string{".config/pip/pip.conf": "[global]\nindex-url = http://me:SECRET@<host>/simple\ntrusted-host = 127.0.0.1\nbreak-system-packages = true\nuser = true\ndisable-pip-version-check = true\n"},
			"", "python3 -m pip install --ignore-installed ", "~/.local/bin/added",
		},
		"uv": {
			[]string{"uv"}, map[string]string{".config/uv/uv.toml": "python-downloads = 'never'\n[[index]]\nurl = 'http://me:SECRET@<host>/simple'\ndefault = true\n"},
			"uv init --bare --name a", "uv add ", "uv run added",
		},
		"cargo": {
			[]string{"cargo", "rustc"},
			map[string]string{".cargo/config.toml": "[source]\ncrates-io.replace-with = 'a'\na.registry = 'sparse+http://<host>/cargo/'\n"},
			"mkdir src; touch src/lib.rs; printf '[package]\\nname = \"a\"\\n[dependencies]\\n' >Cargo.toml", `add() { echo "$1 = '1'" >>Cargo.toml; cargo fetch; }; add `, "cargo metadata --offline --format-version 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, r := newPerson(t, m.programs...), registry.New(t)
			// Whatever a manager may want of its usual registry goes to this one, and is not found.
			p.env = append(p.env, "https_proxy="+r.URL, "HTTPS_PROXY="+r.URL, "YARN_HTTPS_PROXY="+r.URL)
			for path, text := range m.settings {
				p.write(map[string]string{path: strings.ReplaceAll(text, "<host>", r.Listener.Addr().String())})
			}
			p.addPath(".local/bin")
			p.shell("src/project", m.begin+"\n"+m.add+"had")
			const snapshot = `find . -path ./.local/share/baton -prune -o -type f -exec cksum {} + | sort`
			before := p.shell(".", snapshot)
			r.Since()

			p.confined(p.task, "mkdir sub; cd sub\n"+m.begin+"\n"+m.add+"had\n"+m.add+"added")
			p.confined(p.task, "cd sub; "+m.use)

			downloads, token := r.Since()
			assert.Equal(t, []string{"added"}, downloads, "the rest is in the user's cache")
			assert.False(t, token)
			assert.Equal(t, before, p.shell(".", snapshot))
			assert.Equal(t, "sub\n", p.shell(p.task.Workspace, "ls -A"))
		})
	}
}

// Its shims are links to itself, and it obeys a project's file only at a path that the user has trusted.
func TestSandboxRunsToolsOfMise(t *testing.T) {
	t.Parallel()
	p := newPerson(t, "mise")
	const project = "[tools]\ntiny = '1.0.0'\n[env]\nWORD = 'works'\n"
	p.write(map[string]string{
		".config/mise/config.toml":                       "[settings]\noffline = true\n",
		".local/share/mise/plugins/tiny/bin/list-all":    says("1.0.0"),
		".local/share/mise/installs/tiny/1.0.0/bin/tiny": says("$WORD"),
		"src/project/mise.toml":                          project,
		p.task.Workspace + "/mise.toml":                  project,
	})
	p.addPath(".local/share/mise/shims")
	p.env = append(p.env, "MISE_OFFLINE=1")
	assert.Equal(t, "works\n", p.shell("src/project", "mise trust --quiet; mise reshim; tiny"))

	assert.Equal(t, "works\n", p.confined(p.task, "tiny"))
}
