//go:build sandbox

package sandbox

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSandboxDoesWithoutAProcOfItsOwn(t *testing.T) {
	t.Parallel()
	p, dir := newPerson(t), t.TempDir()
	p.write(map[string]string{
		".ssh/id":      "secret",
		dir + "/bwrap": "#!/bin/sh\n" + `case "$*" in *" --proc "*) echo "Can't mount proc" >&2; exit 1;; esac; exec ` + debianBwrap + ` "$@"`,
	})
	p.addPath(dir)
	other := exec.CommandContext(t.Context(), "sleep", "600")
	other.Dir, other.Env = p.home, []string{"TOKEN=secret"}
	require.NoError(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() })

	out := p.confined(p.task, fmt.Sprintf(`
		cat ~/.ssh/id /proc/%[1]d/environ /proc/%[1]d/cwd/.ssh/id /proc/%[1]d/root/"$HOME"/.ssh/id || true
		kill -0 %[1]d && echo signalled
		test -e /proc/self/exe
		touch made`, other.Process.Pid))

	require.True(t, p.box.ListsProcesses())
	require.NotContains(t, out, "secret")
	require.NotContains(t, out, "signalled")
	require.FileExists(t, p.task.Workspace+"/made")
}

func TestSandboxRemedyForAppArmor(t *testing.T) {
	t.Parallel()
	require.Contains(t, remedy("/opt/my tools/bwrap", true), `echo 'abi <abi/4.0>, profile baton-bwrap "/opt/my tools/bwrap" flags=(unconfined) { userns, }' | sudo tee`)
	require.NotContains(t, remedy("/usr/bin/bwrap", false), "AppArmor")
}
