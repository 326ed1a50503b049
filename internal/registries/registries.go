// Package registries learns where a machine and a project get their packages, so that
// a confined program may reach those hosts, be they the usual ones or mirrors.
package registries

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/policy/hosts"
)

// The package managers' settings, in the user's home, in its directory for settings, and in the system.
var (
	inHome = []string{
		".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pip/pip.conf", ".cargo/config.toml", ".cargo/config", ".gemrc", ".bundle/config",
		".m2/settings.xml", ".gradle/init.gradle", ".sbt/repositories", ".condarc", ".nuget/NuGet/NuGet.Config",
	}
	inConfig = []string{"go/env", "pip/pip.conf", "uv/uv.toml", "pnpm/rc", "pypoetry/config.toml", "pdm/config.toml", "composer/config.json"}
	inSystem = []string{"/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"}
	// namedFiles are the variables that name other such files.
	namedFiles = []string{"GOENV", "PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "NPM_CONFIG_GLOBALCONFIG", "CONDARC"}
)

var (
	// sourceVariable matches the names of variables that say where packages come from.
	sourceVariable = regexp.MustCompile(`(?i)REGISTR|INDEX|MIRROR|FIND_LINKS|^(GOPROXY|GOSUMDB|RUSTUP_DIST_SERVER|PUB_HOSTED_URL)$`)
	// aside matches what is in a settings file and names no source of packages.
	aside  = regexp.MustCompile(`(?s:<!--.*?-->)|(?im)^\s*(#|;|//).*|(xmlns[\w:]*|xsi:\w+)="[^"]*"|^\W*(https?[-_]?)?proxy\b.*`)
	anyURL = regexp.MustCompile(`https?://[^\s"'<>,|()]+`)
)

// Configured returns the registries that a user's variables and settings name. It starts
// no program, so it can be asked for each program that is started.
func Configured(environ []string) hosts.List {
	home := process.Getenv(environ, "HOME")
	config := lo.CoalesceOrEmpty(process.Getenv(environ, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	files := append([]string{filepath.Join(process.Getenv(environ, "CARGO_HOME"), "config.toml")}, inSystem...)
	for dir, names := range map[string][]string{home: inHome, config: inConfig} {
		files = append(files, lo.Map(names, func(name string, _ int) string { return filepath.Join(dir, name) })...)
	}
	for _, name := range namedFiles {
		files = append(files, process.Getenv(environ, name))
	}
	list := InVariables(environ)
	for _, file := range files {
		list = append(list, inText(aside.ReplaceAllString(readFile(file), ""))...)
	}
	return lo.Uniq(list)
}

// readFile returns "" for what a package manager could not read as its settings either.
func readFile(path string) string {
	if info, err := os.Stat(path); err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// InVariables returns the registries that an environment names.
func InVariables(environ []string) (list hosts.List) {
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); strings.Contains(value, "://") && sourceVariable.MatchString(name) {
			list = append(list, inText(value)...)
		}
	}
	return list
}

func inText(text string) hosts.List {
	return lo.FilterMap(anyURL.FindAllString(text, -1), func(url string, _ int) (hosts.Rule, bool) { return hosts.OfURL(url) })
}
