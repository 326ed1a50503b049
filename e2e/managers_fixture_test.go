//go:build sandbox || bench

package e2e

import (
	"os"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/e2e/scripted/registry"
)

// withManagers gives the world the machine's package managers, and a registry of its own for them.
func (w *world) withManagers(r *registry.Registry) {
	w.addPath("/usr/bin", os.Getenv("PATH"))
	home := w.dir + "/user/"
	w.write(home+".npmrc", "registry="+r.URL+"/npm/\naudit=false\nfund=false\nupdate-notifier=false\n")
	w.write(home+".yarnrc.yml", "npmRegistryServer: "+r.URL+"/npm\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n")
	w.write(home+".config/pip/pip.conf", "[global]\ndisable-pip-version-check = true\nindex-url = "+r.URL+"/simple/\n")
	w.write(home+".config/uv/uv.toml", "python-downloads = 'never'\nindex-url = '"+r.URL+"/simple/'\n")
}

// shell runs a script as the user would, in the project.
func (w *world) shell(script string) string {
	w.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = w.project, w.env
	out, err := cmd.CombinedOutput()
	require.NoError(w.t, err, "%s\n%s", script, out)
	return strings.TrimSpace(string(out))
}
