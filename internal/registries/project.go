package registries

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy/hosts"
)

// sourceLines has, for the names of a project's files, the lines that say where to download
// from. A lock file also has its packages' home pages, which are no registries.
var sourceLines = map[*regexp.Regexp][]string{
	regexp.MustCompile(`^\s*"?(resolved|resolution|tarball)"?[: ]`): {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"},
	regexp.MustCompile(`\b(source|registry|index|url)"?\s*[=:]|^\s*remote:|^\s*(-i|-f|--[\w-]*(index-url|find-links))\b`): {
		"uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "requirements*.txt", "Cargo.lock", "Gemfile.lock", "pubspec.lock", ".gitmodules",
	},
	regexp.MustCompile(`^\s*(index-url|extra-index-url|url)\s*=`):          {"pyproject.toml"},
	regexp.MustCompile(`^\s*distributionUrl=`):                             {"gradle-wrapper.properties", "maven-wrapper.properties"},
	regexp.MustCompile(`(?i)^\s*([^#;\s/].*)?(registry|index|mirror|url)`): settingsFiles,
}

var settingsFiles = []string{".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", "pip.conf", ".cargo/config.toml"}

// scpLike matches git's short form of an SSH address.
var scpLike = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):(?:$|[^/]|/[^/])`)

// maxOfProject bounds what a snapshot keeps.
const maxOfProject = 200

// OfProject returns the hosts of a project's remotes, and the registries that its files name
// in dir and at the commit where a task starts. Those files are hearsay unless the project is
// trusted, and so is a commit that the user's checkout does not have, which an agent may have made.
func OfProject(ctx context.Context, dir string, start api.Workspace, trusted bool) (list hosts.List, err error) {
	read := func(file, line string) {
		for source, names := range sourceLines {
			if !slices.ContainsFunc(names, func(name string) bool { return named(file, name) }) || !source.MatchString(line) {
				continue
			}
			for _, rule := range inText(strings.ReplaceAll(line, `\:`, ":")) {
				if rule.Hearsay = !trusted; len(list) < maxOfProject && !slices.Contains(list, rule) {
					list = append(list, rule)
				}
			}
		}
	}
	// Settings that hold a token are not committed.
	for _, name := range settingsFiles {
		for line := range strings.Lines(readFile(filepath.Join(dir, name))) {
			read(name, line)
		}
	}
	if start.Repo == "" {
		return list, nil
	}
	for _, url := range workspace.RemoteURLs(ctx, start.Repo) {
		if match := scpLike.FindStringSubmatch(url); match != nil {
			url = "ssh://" + match[1]
		}
		if rule, ok := hosts.OfURL(url); ok {
			list = append(list, rule)
		}
	}
	patterns := lo.Flatten(lo.Values(sourceLines))
	if shared := workspace.MergeBaseWithHead(ctx, dir, start.Commit); trusted && shared != start.Commit {
		if shared != "" {
			err = workspace.Grep(ctx, start.Repo, shared, "://", patterns, read)
		}
		trusted = false
	}
	err = cmp.Or(err, workspace.Grep(ctx, start.Repo, start.Commit, "://", patterns, read))
	return lo.Uniq(list), err
}

func named(file, pattern string) bool {
	match, _ := path.Match(pattern, path.Base(file))
	return match || strings.HasSuffix("/"+file, "/"+pattern)
}
