package workspace

import (
	"context"
	"strings"
)

// status is what one run of git status says. On the common paths it is the
// only command that is needed.
type status struct {
	head     string // "" on a branch with no commit
	branch   string // "(detached)" if there is none
	dirty    bool
	gitlinks bool     // some change is to a gitlink
	nested   []string // untracked directories; with --untracked-files=all, only repositories
}

func (g git) status(ctx context.Context, flags ...string) (status, error) {
	args := append([]string{"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"}, flags...)
	records, err := g.records(ctx, args...)
	var st status
	for _, record := range records {
		kind, rest, _ := strings.Cut(record, " ")
		first, value, _ := strings.Cut(rest, " ")
		switch {
		case kind == "#" && first == "branch.oid" && value != "(initial)":
			st.head = value
		case kind == "#" && first == "branch.head":
			st.branch = value
		case kind == "?" && strings.HasSuffix(rest, "/"):
			st.nested = append(st.nested, strings.TrimSuffix(rest, "/"))
		case (kind == "1" || kind == "u") && strings.HasPrefix(value, "S"):
			st.gitlinks = true
		}
		st.dirty = st.dirty || kind != "#"
	}
	return st, err
}
