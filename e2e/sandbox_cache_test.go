//go:build sandbox

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/e2e/scripted/registry"
)

var (
	nodeProject = map[string]string{
		".gitignore":   "node_modules\n.yarn\n.pnp.*\n",
		"package.json": `{"name": "app", "scripts": {"test": "node app.js"}, "dependencies": {"had": "1.0.0"}}`,
		"app.js":       "require('had')\n",
	}
	// It has a build backend of its own, which makes an editable install as the usual ones do.
	pythonProject = map[string]string{
		"pyproject.toml": "[project]\nname = 'app'\nversion = '1'\ndependencies = ['had']\n[project.optional-dependencies]\ntest = ['pytest']\n" +
			"[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"backend.py": `import os, tomllib, zipfile
def build_editable(directory, *_, **__):
    needs = tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'] + ['pytest; extra == "test"']
    with zipfile.ZipFile(directory + '/app-1-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('app.pth', os.path.abspath('src'))
        wheel.writestr('app-1.dist-info/METADATA', 'Metadata-Version: 2.1\nName: app\nVersion: 1\nProvides-Extra: test\n' + ''.join(f'Requires-Dist: {n}\n' for n in needs))
        wheel.writestr('app-1.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n')
        wheel.writestr('app-1.dist-info/RECORD', '')
    return 'app-1-py3-none-any.whl'
`,
		".gitignore": ".venv\n__pycache__\n",
		"src/app.py": "import had\n",
	}
)

func TestSandboxSetupThatInitWritesIsCachedAndFollowsAChild(t *testing.T) {
	t.Parallel()
	const (
		useInNode   = `; echo "require('added')" >>app.js`
		useInPython = `; echo 'import added' >>src/app.py`
		declare     = `sed -i "s/\['had'\]/['had', 'added']/" pyproject.toml`
		ownPython   = `had; python -c 'import app, os; assert app.__file__ == os.path.abspath("src/app.py"), app.__file__'`
	)
	for name, c := range map[string]struct {
		files           map[string]string
		lock, use, adds string
	}{
		"npm":  {nodeProject, "npm install", "node app.js", "npm install added" + useInNode},
		"pnpm": {nodeProject, "pnpm install", "node app.js", "pnpm add added" + useInNode},
		"yarn": {nodeProject, "touch yarn.lock .yarnrc.yml; yarn install", "yarn node app.js", "yarn add added" + useInNode},
		"pip":  {pythonProject, ":", ownPython, "pip install added; " + declare + useInPython},
		"uv":   {pythonProject, "uv lock", ownPython, "uv add added" + useInPython},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, r := newWorld(t), registry.New(t)
			r.AddWheel("pytest", "import app\ndef main(): pass\n")
			w.confine("")
			w.withManagers(r)
			for path, text := range c.files {
				w.write(path, text)
			}
			w.shell(c.lock)
			w.commit("Add the project")
			w.baton("init").ok()
			w.role("adder", c.use+"; "+c.adds)
			w.role("boss", "create add adder", "team: [adder]")

			root := w.run("--role", "boss", "Go.").done()

			require.Len(t, root.Children, 1)
			assert.Empty(t, root.Warnings)
			assert.Contains(t, w.baton("logs", root.ID).ok().stdout, "verify succeeded")
			child := w.baton("logs", root.Children[0].ID).ok().stdout
			assert.Contains(t, child, "from the setup cache")
			assert.NotContains(t, child, "Running workspace.setup")
		})
	}
}
