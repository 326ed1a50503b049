package workspace

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// copiedRefs is where a private repository has the packed refs as Baton last gave them.
const copiedRefs = "baton-refs"

const packedHead = "# pack-refs with: sorted \n"

// copyRefs gives the repository the branches, tags and notes of another, but for the task's
// own branch. A copy that the agent has moved or deleted stays so.
func (p private) copyRefs(ctx context.Context, from, branch string) error {
	g := repository(from)
	list, err := g.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/notes", "refs/remotes", "refs/replace", "refs/tags")
	if err != nil {
		return err
	}
	var copies strings.Builder
	copies.WriteString(packedHead)
	for line := range strings.Lines(list + "\n") {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case id == "", name == "refs/heads/"+branch:
		case strings.HasPrefix(name, "refs/remotes/") && strings.HasSuffix(name, "/HEAD") && p.text(name) == "":
			if target, plain := g.output(ctx, "symbolic-ref", name); plain == nil {
				err = cmp.Or(err, p.put(name, "ref: "+target+"\n"))
			}
			fallthrough
		default:
			copies.WriteString(line)
		}
	}
	before, own, now := p.text(copiedRefs), p.text("packed-refs"), copies.String()
	packed, sound := now, strings.HasPrefix(own, "# pack-refs")
	if sound && before == now {
		return err
	} else if sound && own != before {
		packed = mergeRefs(parseRefs(before), parseRefs(own), parseRefs(now))
	}
	return cmp.Or(err, p.pinHead(), p.put("packed-refs", packed), p.put(copiedRefs, now))
}

// pinHead keeps the branch that the agent is on from moving under its files.
func (p private) pinHead() error {
	if id, name := p.ref("HEAD"); id != "" && strings.HasPrefix(name, "refs/heads/") {
		return p.put(name, id+"\n")
	}
	return nil
}

// parseRefs returns the IDs in a file of packed refs, by name.
func parseRefs(text string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(text) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "refs/") {
			refs[name] = id
		}
	}
	return refs
}

// mergeRefs returns the agent's packed refs, with the user's changes to those that it has left alone.
func mergeRefs(before, own, now map[string]string) string {
	for _, refs := range []map[string]string{now, before} {
		for name := range refs {
			if own[name] == before[name] {
				own[name] = now[name]
			}
		}
	}
	var text strings.Builder
	text.WriteString(packedHead)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if own[name] != "" {
			text.WriteString(own[name] + " " + name + "\n")
		}
	}
	return text.String()
}

// copyShallow adds the commits at which another repository's history has come to end.
func (p private) copyShallow(from string) error {
	const copied = "baton-shallow"
	ends := strings.Fields(readLine(filepath.Join(from, "shallow")))
	added := lo.Without(ends, p.ids(copied)...)
	if len(added) == 0 {
		return nil
	}
	return cmp.Or(p.put("shallow", strings.Join(lo.Union(p.ids("shallow"), added), "\n")+"\n"), p.put(copied, strings.Join(ends, "\n")))
}
