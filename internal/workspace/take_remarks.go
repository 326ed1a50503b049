package workspace

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// remarksNote holds warnings for the user about the agent's use of git.
const remarksNote = "baton-remarks"

func (c checkout) remark(text string) error {
	note := filepath.Join(c.notes, remarksNote)
	return writeLine(note, joinRecords(lo.Slice(lo.Union([]string{text}, splitRecords(readLine(note))), 0, 5)))
}

// remarkSecrets names the files that a save would have left off the branch, had the agent not committed them.
func (c checkout) remarkSecrets(ctx context.Context, commits []string) error {
	added, err := repository(c.gitDir).input(strings.Join(commits, "\n")+"\n").records(ctx,
		"log", "--stdin", "--format=", "--no-show-signature", "--find-renames=100%", "--diff-filter=A", "--name-only", "-z", "--not", "--branches", "--remotes")
	local := newPathSet(splitRecords(readLine(c.note(localNote))))
	if secrets := lo.Filter(lo.Uniq(added), func(p string, _ int) bool { return !local.covers(p) && c.isSecret(p) }); len(secrets) > 0 {
		return c.remark("these look like secrets, and are on the branch because the agent committed them: " + some(secrets))
	}
	return err
}

// ownRefs returns the commits of the branches and stashes that are no copy of the user's, by name.
func (p private) ownRefs() map[string]string {
	refs := map[string]string{}
	if own, copied := p.text("packed-refs"), p.text(copiedRefs); own != copied {
		copies := parseRefs(copied)
		refs = lo.PickBy(parseRefs(own), func(name, id string) bool { return strings.HasPrefix(name, "refs/heads/") && copies[name] != id })
	}
	for _, name := range p.files("refs/heads") {
		refs[name], _ = p.ref(name)
	}
	stashes := slices.Collect(strings.Lines(p.text("logs/refs/stash")))
	for i, line := range stashes {
		refs[fmt.Sprintf("stash@{%d}", len(stashes)-1-i)] = lo.NthOrEmpty(strings.Fields(line), 1)
	}
	return lo.PickBy(refs, func(_, id string) bool { return objectID.MatchString(id) })
}

// remarkLeftBehind takes the commits that would go with the private repository, and names
// them. They get no ref, which nobody would ever remove.
func (t *Tree) remarkLeftBehind(ctx context.Context, tip string) error {
	p, err := t.openPrivate()
	if err != nil {
		return err
	}
	defer p.Close()
	refs := lo.OmitByValues(p.ownRefs(), []string{tip})
	if err := t.takeCommits(ctx, p, lo.Values(refs)); err != nil || len(refs) == 0 {
		return unlessRefused(err)
	}
	only, err := repository(t.gitDir).input(strings.Join(lo.Values(refs), "\n")+"\n").output(ctx, "rev-list", "--stdin", "--not", "--branches", "--remotes")
	var named []string
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if strings.Contains(only, refs[name]) {
			named = append(named, fmt.Sprintf("%.100s at %.12s", strings.TrimPrefix(name, "refs/heads/"), refs[name]))
		}
	}
	if len(named) == 0 {
		return err
	}
	return t.remark("the agent left commits off the task's branch, which `git gc` removes in time unless you give them a branch: " + some(named))
}
