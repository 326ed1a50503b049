package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/toolchain"
)

// This file shows a program the user's toolchains, wherever they are concealed.

// systemPaths are what some systems keep in /run, and every program needs.
var systemPaths = []string{"/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"}

var certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"}

// showTools adds what a program with this environment needs to run the commands.
func (s *Sandbox) showTools(v *view, c Paths, env []string) {
	home, path := process.Getenv(s.Environ, "HOME"), process.Getenv(s.Environ, "PATH")
	if own := process.Getenv(env, "HOME"); own != home { // which a role has chosen
		v.add(installed, own)
	}
	env = slices.Concat(s.Environ, env, []string{"HOME=" + lo.Ternary(hasHome(s.Environ), home, spareHome), "PATH=" + process.Getenv(env, "PATH") + ":" + path})
	kit := toolchain.Search{Env: env, Commands: c.Commands, Concealed: v.concealed, Trusted: v.trusted}.Find()

	for _, dir := range kit.Caches {
		if !v.concealed(realPath(dir)) {
			_ = os.MkdirAll(dir, 0o700) // Only what exists can be mounted on. If it fails, the program says what it lacks.
		}
	}
	v.add(cache, kit.Caches...)
	v.add(installed, kit.Installed...)
	v.add(reachable, slices.Concat(kit.Files, systemPaths, []string{s.bwrap})...)
	for _, name := range certificateVariables {
		v.add(reachable, filepath.SplitList(process.Getenv(env, name))...)
	}
	// A file that the user has listed is shown as it is.
	listed := lo.Map(s.Readable, func(path string, _ int) string { return realPath(path) })
	unlisted := func(path string, _ int) bool { return !slices.Contains(listed, realPath(path)) }
	v.add(hidden, lo.Filter(kit.Secrets, unlisted)...)
	for _, file := range lo.Filter(slices.Concat(kit.Settings, c.GitConfigs), unlisted) {
		if text, same, ok := toolchain.Clean(file); ok {
			v.put(file, mount{access: replaced, text: text, same: same})
		}
	}
}

// withVariables returns a program's environment with what only a confined one gets.
func (s *Sandbox) withVariables(env []string, c Paths) []string {
	if c.Tenant != Setup { // which is to make environments of the task's own
		env = slices.Concat(toolchain.Activations(s.Environ), env)
	}
	env = append(env, toolchain.Trust(s.Environ, c.Workspace, c.Checkout)...)
	if !hasHome(s.Environ) {
		env = append(env, "HOME="+spareHome)
	}
	return env
}
