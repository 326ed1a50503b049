package program

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/toolchain"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

var shellWord = regexp.MustCompile(`[^\s"'=;&|<>()]+`)

// SetUp makes the worktree of a program ready, and runs the setup as that program would be run.
func (r *Runner) SetUp(ctx context.Context, p Spec, f workspace.Setup, wanted roles.Workspace, note func(string)) ([]string, error) {
	if f.Copy, f.Note, p.Argv = wanted.Copy, note, wanted.Setup; len(wanted.Setup) > 0 {
		p.Tenant, f.Words = sandbox.Setup, shellWord.FindAllString(strings.Join(p.Argv, " "), -1)
		f.Run = func() error {
			complaint, err := r.RunNoted(ctx, "workspace.setup", note, p)
			if complaint != "" {
				return api.Errorf(api.CodeSetupFailed, "workspace.setup (%s) failed: %s", roles.CommandLine(wanted.Setup), complaint)
			}
			return err
		}
		if len(wanted.Cache) > 0 && r.SetupCache != "" {
			f.Caching = workspace.Caching{
				Cache: r.SetupCache, Paths: wanted.Cache, Identity: r.identify(p, f.Words),
				Home: filepath.Join(r.Workspaces.Homes(p.Key), string(sandbox.Setup)),
			}
		}
	}
	warnings, err := p.Tree.SetUp(ctx, f)
	for _, warning := range warnings {
		note(warning)
	}
	return warnings, err
}

var (
	// runtimes are what packages are built for, whichever program installs them.
	runtimes = []string{"node", "python3", "python", "ruby", "php", "java"}
	// versionFiles say, in a home, which program a version manager's shim stands for.
	versionFiles = []string{".pyenv/version", ".rbenv/version", ".nodenv/version", ".tool-versions", ".config/mise/config.toml", ".volta/tools/user/platform.json"}
)

// identify returns a digest of what decides a setup's result on this machine: its command, its
// variables, its programs, the hosts allowed and the package managers' settings. The PATH counts only by the programs
// that it leads to, since it differs from shell to shell.
func (r *Runner) identify(p Spec, words []string) string {
	env, sum := agent.Environment(r.AgentEnviron, r.Backends[api.BackendCommand], r.PassEnv, p.Env), sha256.New()
	fmt.Fprintf(sum, "%q %q %t %v\n", p.Argv, setenv(setenv(env, "PATH", ""), "TMPDIR", ""), r.Confined(), p.Network.Allow)
	for _, name := range slices.Concat(words, runtimes) {
		if file, err := process.Find(name, "/", process.Getenv(env, "PATH")); err == nil {
			if info, err := os.Stat(file); err == nil {
				fmt.Fprintf(sum, "%q %d %d\n", realPath(file), info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	files := lo.Map(versionFiles, func(name string, _ int) string { return filepath.Join(process.Getenv(env, "HOME"), name) })
	for _, file := range append(files, toolchain.SettingsFiles(slices.Concat(r.Environ, env))...) {
		if text, _, ok := toolchain.Clean(file); ok {
			fmt.Fprintf(sum, "%q %q\n", file, text)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
