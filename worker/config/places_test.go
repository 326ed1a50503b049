package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// These tests change the environment and the working directory, so they cannot
// be parallel.

func TestFindHome(t *testing.T) {
	dir := tree(t, files{"file": ""})
	t.Chdir(dir)
	t.Setenv("HOME", dir+"/user")
	for _, c := range []struct {
		baton, xdgConfig, xdgData string
		want                      Home
	}{
		{baton: "relative", xdgData: dir, want: homeAt(dir + "/relative")},
		{baton: "~/b", want: homeAt(dir + "/user/b")},
		{xdgConfig: dir + "/c", xdgData: dir + "/d", want: Home{dir + "/c/baton", dir + "/d/baton"}},
		{xdgConfig: "relative", want: Home{dir + "/user/.config/baton", dir + "/user/.local/share/baton"}},
	} {
		t.Setenv("BATON_HOME", c.baton)
		t.Setenv("XDG_CONFIG_HOME", c.xdgConfig)
		t.Setenv("XDG_DATA_HOME", c.xdgData)
		got, err := FindHome()
		require.NoError(t, err)
		require.Equal(t, c.want, got)
		for _, path := range []string{got.ConfigDir, got.DataDir} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
		}
	}

	t.Setenv("BATON_HOME", "file")
	_, err := FindHome()
	requireRefusal(t, err, api.CodeBadArgument, dir+"/file", "BATON_HOME")
}

func TestFindProject(t *testing.T) {
	dir := tree(t, files{
		".baton/config.yaml":        "", // the home
		"plain/sub/f":               "",
		"repo/.git":                 "gitdir: elsewhere",
		"repo/sub/f":                "",
		"repo/app/.baton/f":         "",
		"repo/app/vendor/.git/HEAD": "",
		"old/sub/f":                 "",
	})
	require.NoError(t, os.Symlink("repo/app", filepath.Join(dir, "link")))
	t.Setenv("BATON_HOME", dir+"/old/.baton")
	_, err := FindHome()
	require.NoError(t, err)
	t.Setenv("BATON_HOME", dir+"/.baton")

	for here, want := range map[string]string{
		"plain/sub":       "plain/sub",
		"old/sub":         "old/sub",
		"repo/sub":        "repo",
		"repo/app/vendor": "repo/app",
		"link":            "repo/app",
	} {
		t.Chdir(filepath.Join(dir, here))
		got, err := FindProject("")
		require.NoError(t, err)
		require.Equal(t, filepath.Join(dir, want), got)
	}

	t.Chdir(dir)
	got, err := FindProject("link/vendor")
	require.NoError(t, err)
	require.Equal(t, dir+"/repo/app/vendor", got)
	for _, flag := range []string{"missing", "plain/sub/f"} {
		_, err = FindProject(flag)
		requireRefusal(t, err, api.CodeProjectNotFound, flag)
	}
}

func TestCluster(t *testing.T) {
	dir := tree(t, files{
		"default": "[profile.default]\naddress = 'shared.test:1'\nnamespace = 'team'",
		"named":   "[profile.default]\nnamespace = 'team'\n[profile.prod]\naddress = 'prod.test:1'",
	})
	for name, c := range map[string]struct{ file, variable, value, address, namespace, refusal string }{
		"nothing":             {file: "none"},
		"no default address":  {file: "named"},
		"default profile":     {file: "default", address: "shared.test:1", namespace: "team"},
		"address":             {file: "none", variable: "TEMPORAL_ADDRESS", value: "env.test:1", address: "env.test:1", namespace: "default"},
		"address set to none": {file: "default", variable: "TEMPORAL_ADDRESS"},
		"profile":             {file: "named", variable: "TEMPORAL_PROFILE", value: "prod", address: "prod.test:1", namespace: "default"},
		"unknown profile":     {file: "named", variable: "TEMPORAL_PROFILE", value: "typo", refusal: "typo"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range []string{"TEMPORAL_ADDRESS", "TEMPORAL_PROFILE", "TEMPORAL_NAMESPACE"} {
				t.Setenv(variable, c.value)
				if variable != c.variable {
					require.NoError(t, os.Unsetenv(variable))
				}
			}
			t.Setenv("TEMPORAL_CONFIG_FILE", filepath.Join(dir, c.file))
			opts, configured, err := Cluster()
			if c.refusal != "" {
				requireRefusal(t, err, api.CodeBadFile, c.refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, c.address != "", configured)
			require.Equal(t, c.address, opts.HostPort)
			require.Equal(t, c.namespace, opts.Namespace)
		})
	}
}
