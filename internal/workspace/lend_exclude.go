package workspace

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/samber/lo"
)

// The private repository's info/exclude has the user's rules, then the agent's.
const (
	// excludesNote holds the agent's.
	excludesNote = "baton-excludes"
	excludesEnd  = "# Baton replaces the lines above.\n"
)

// exclude also names the local files, so that `git add .` passes over them.
func (c checkout) exclude(p private, own string) error {
	rules := readLine(filepath.Join(lo.FirstOr(c.copies, c.gitDir), "info/exclude")) + "\n"
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	passed := splitRecords(readLine(c.note(localNote)))
	// Nobody can remove a directory that is mounted on, as `git stash -u` would an empty one.
	if c.mountPoint != "" && !hasFiles(filepath.Join(c.top, c.mountPoint)) {
		passed = append(passed, c.mountPoint)
	}
	for _, local := range passed {
		rules += "/" + literal.Replace(local) + "\n"
	}
	return p.put("info/exclude", rules+excludesEnd+own)
}

// excludes returns the ignore rules that the agent has added.
func (p private) excludes() string {
	return lo.LastOrEmpty(strings.SplitN(p.text("info/exclude"), excludesEnd, 2))
}

// restoreExcludes gives the agent back the rules that it had in an earlier worktree.
func (t *Tree) restoreExcludes(from io.Reader) error {
	rules, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	p, err := t.openPrivate()
	if err != nil {
		return err
	}
	defer p.Close()
	return cmp.Or(writeFile(t.note(excludesNote), rules), t.exclude(p, string(rules)))
}
