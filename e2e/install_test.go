//go:build install

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/baton/baton"

func TestInstallFromAnArchive(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	dist, bin := filepath.Join(w.dir, "dist"), w.at(filepath.Join(w.dir, "bin")).project
	checkout := lo.Must(filepath.Abs(".."))

	// Any other target would compile the Temporal server again.
	targets := regexp.MustCompile(`targets: \[.*\]`)
	host, release := runtime.GOOS+"_"+runtime.GOARCH, w.read(filepath.Join(checkout, ".goreleaser.yaml"))
	require.Contains(t, targets.FindString(release), host)
	config := filepath.Join(w.dir, "goreleaser.yaml")
	w.write(config, targets.ReplaceAllString(release, "targets: ["+host+"]")+"dist: "+dist+"\n")
	onMachine(t, checkout, nil, "goreleaser", "release", "--snapshot", "--config", config)

	archives := lo.Must(filepath.Glob(filepath.Join(dist, "baton_*_"+host+".tar.gz")))
	require.Len(t, archives, 1)
	assert.Contains(t, w.read(filepath.Join(dist, "checksums.txt")), filepath.Base(archives[0]))
	onMachine(t, bin, nil, "tar", "-xzf", archives[0], "baton", "baton-worker")

	useInstalled(t, w, bin, "v"+strings.Split(filepath.Base(archives[0]), "_")[1])
}

func TestInstallWithGo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	origin, bin := filepath.Join(w.dir, "baton.git"), filepath.Join(w.dir, "bin")
	checkout := lo.Must(filepath.Abs(".."))

	// No release has this version, so nothing that Go keeps of it can be taken for one.
	version := "v0.0.0-test" + strings.ToLower(rand.Text())
	w.git("init", "--quiet", "--bare", origin)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message", "Release"}, {"tag", version}} {
		w.at(checkout).git(append([]string{"--git-dir", origin, "--work-tree", checkout}, args...)...)
	}
	gitConfig := filepath.Join(w.dir, "gitconfig")
	w.git("config", "--file", gitConfig, "url.file://"+origin+".insteadOf", "https://"+modulePath)
	w.git("config", "--file", gitConfig, "protocol.allow", "never")
	w.git("config", "--file", gitConfig, "protocol.file.allow", "always")

	// A package's path is part of its key in the build cache, so a module cache of the
	// test's own would compile every dependency again.
	onMachine(t, checkout, nil, "go", "mod", "download")
	t.Cleanup(func() { forgetModule(t, version) })
	onMachine(t, w.dir, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + modulePath, "GOPROXY=off", "GOSUMDB=off", "GIT_CONFIG_GLOBAL=" + gitConfig, "GIT_CONFIG_NOSYSTEM=1",
	}, "go", "install", "-ldflags=-s -w", modulePath+"/cmd/...@"+version)

	useInstalled(t, w, bin, version)
}

// useInstalled checks the version of both programs in dir, and runs the README's job.
func useInstalled(t *testing.T, w *world, dir, version string) {
	for _, name := range []string{"baton-worker", "baton"} {
		w.bin = filepath.Join(dir, name)
		assert.Equal(t, version, decode[map[string]string](w.baton("--version", "--json").ok())["version"], name)
	}
	runGoReport(t, w)
}

// forgetModule removes from the module cache a version of Baton, and Go's clone of
// the repository, which has its tag.
func forgetModule(t *testing.T, version string) {
	cache := onMachine(t, "", nil, "go", "env", "GOMODCACHE")
	downloads := filepath.Join(cache, "cache", "download", modulePath, "@v")
	paths := lo.Must(filepath.Glob(filepath.Join(downloads, version+".*")))
	paths = append(paths, filepath.Join(downloads, "list"))
	for _, info := range lo.Must(filepath.Glob(filepath.Join(cache, "cache", "vcs", "*.info"))) {
		if data, _ := os.ReadFile(info); strings.HasSuffix(string(data), "https://"+modulePath) {
			clone := strings.TrimSuffix(info, ".info")
			paths = append(paths, clone, clone+".lock", info)
		}
	}
	sources := filepath.Join(cache, modulePath+"@"+version)
	_ = exec.Command("chmod", "-R", "u+w", sources).Run() // They are absent if the fetch failed.
	for _, path := range append(paths, sources) {
		assert.NoError(t, os.RemoveAll(path))
	}
}

// onMachine runs a program with the test's own environment and env, and returns its output.
func onMachine(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %q: %s", name, args, out)
	return strings.TrimSpace(string(out))
}
