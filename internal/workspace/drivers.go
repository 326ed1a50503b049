package workspace

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

// lfs matches the filters of Git LFS, which need the repository and its logins, and
// run nothing from the files.
var lfs = regexp.MustCompile(`^(/\S*/)?git[- ]lfs (clean|smudge|filter-process)( --skip)?( --)?( %f)?$`)

// confineDrivers makes the user's filters and merge drivers run in the sandbox. An
// agent's .gitattributes can call on any of them, and they run among its files,
// where `./scripts/merge` or `python -m tool` is its own. The result is a file, so
// that it also holds for a client that looks at the worktree.
func (t *Tree) confineDrivers(ctx context.Context) error {
	if t.box == nil {
		return nil
	}
	records, err := worktree(t.gitDir, t.top).records(ctx, "config", "-z", "--get-regexp", `^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$`)
	if err != nil && exitCode(err) != 1 {
		return err
	}
	var config strings.Builder
	var confine []string
	for _, record := range records {
		key, command, _ := strings.Cut(record, "\n")
		if command != "" && !lfs.MatchString(command) {
			if confine == nil {
				paths, err := t.SandboxPaths(ctx, t.ws.Repo)
				if err != nil {
					return err
				}
				if confine, err = t.box.Command(paths); err != nil {
					return err
				}
			}
			command = confined(confine, command, !strings.HasSuffix(key, ".process"))
		}
		section, rest, _ := strings.Cut(key, ".")
		dot := strings.LastIndex(rest, ".")
		escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
		fmt.Fprintf(&config, "[%s \"%s\"]\n\t%s = \"%s\"\n", section, escape(rest[:dot]), rest[dot+1:], escape(command))
	}
	if config.Len() == 0 {
		return os.RemoveAll(t.drivers)
	}
	return renameio.WriteFile(t.drivers, []byte(config.String()), 0o600)
}

var placeholder = regexp.MustCompile(`%.`)

// confined returns a shell command that runs another behind the prefix. Git fills in
// some placeholders with quoted names of an agent's choice, which are passed as
// arguments so that they stay text.
func confined(prefix []string, command string, placeholders bool) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	var words []string
	for _, word := range prefix {
		if placeholders {
			word = strings.ReplaceAll(word, "%", "%%")
		}
		words = append(words, quote(word))
	}
	var names []string
	if placeholders {
		command = placeholder.ReplaceAllStringFunc(command, func(p string) string {
			if !strings.ContainsAny(p, "fPSXY") {
				return p
			}
			names = append(names, p)
			return `"${` + strconv.Itoa(len(names)) + `}"`
		})
	}
	return strings.Join(append(append(words, "/bin/sh", "-c", quote(command), "sh"), names...), " ")
}
