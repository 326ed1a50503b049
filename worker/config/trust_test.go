package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
)

const (
	plainAgent   = "---\nname: a\ndescription: Reads.\ntools: Read\n---\nRead."
	programAgent = "---\nname: a\nmcpServers: {s: {command: ./server}}\n---\nRead."
)

func TestFilesThatNeedTrust(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		".baton/config.yaml":      "",
		".baton/Config.yml":       "",
		".baton/roles/a.md":       plainAgent,
		".baton/listeners/a.json": "{}",
		".claude/agents/a.md":     programAgent,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, dir := homeWith(t, ""), tree(t, files{name: text})
			_, err := ReadProject(home, dir, nil)
			require.NoError(t, err)
			_, err = OpenProject(home, dir, nil)
			requireRefusal(t, err, api.CodeUntrustedProject, dir, name, "`baton trust`")

			require.NoError(t, Trust(home, dir))
			_, err = OpenProject(home, dir, nil)
			require.NoError(t, err)

			require.NoError(t, Distrust(home, dir))
			_, err = OpenProject(home, dir, nil)
			requireRefusal(t, err, api.CodeUntrustedProject)
		})
	}
}

func TestFilesThatNeedNoTrust(t *testing.T) {
	t.Parallel()
	home := homeAt(tree(t, files{"roles/b.md": programAgent}))
	_, err := OpenProject(home, tree(t, files{".claude/agents/a.md": plainAgent, ".baton/README.md": ""}), nil)
	require.NoError(t, err)
}

func TestAHomeInsideTheProjectIsNotTheProjects(t *testing.T) {
	t.Parallel()
	dir := tree(t, files{".baton/config.yaml": "worker: {max_agents: 2}", ".baton/roles/a.md": programAgent})
	p, err := OpenProject(homeAt(filepath.Join(dir, ".baton")), dir, nil)
	require.NoError(t, err)
	require.Equal(t, 2, p.Settings.Worker.MaxAgents)
}

func TestTrustCoversOneDirectoryInOneHome(t *testing.T) {
	t.Parallel()
	home := homeWith(t, "")
	dir := tree(t, files{"a/.baton/config.yaml": "", "a/inner/.baton/config.yaml": "not: [read", "b/.baton/config.yaml": ""})
	link := filepath.Join(dir, "link")
	require.NoError(t, os.Symlink("a", link))
	require.NoError(t, Trust(home, link))

	p, err := OpenProject(home, link, nil)
	require.NoError(t, err)
	require.Equal(t, dir+"/a", p.Dir)

	_, err = OpenProject(homeWith(t, ""), link, nil)
	requireRefusal(t, err, api.CodeUntrustedProject)
	_, err = OpenProject(home, dir+"/a/inner", nil)
	requireRefusal(t, err, api.CodeUntrustedProject)

	require.NoError(t, os.Remove(link))
	require.NoError(t, os.Symlink("b", link))
	_, err = OpenProject(home, link, nil)
	requireRefusal(t, err, api.CodeUntrustedProject)
}

func TestConcurrentWritersLoseNoTrust(t *testing.T) {
	t.Parallel()
	home := homeWith(t, "")
	var dirs []string
	for range 16 {
		dirs = append(dirs, projectWith(t, ""))
	}
	var writers errgroup.Group
	for i := range 2 * len(dirs) {
		writers.Go(func() error { return Trust(home, dirs[i/2]) })
	}
	require.NoError(t, writers.Wait())
	for _, dir := range dirs {
		_, err := OpenProject(home, dir, nil)
		require.NoError(t, err)
	}
}
