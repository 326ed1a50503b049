package workspace

import (
	"context"
	"strings"
)

// status is what one run of git status says. On the common paths it is the
// only command that is needed.
type status struct {
	head   string // "" on a branch with no commit
	branch string // "(detached)" if there is none
	dirty  bool
	// suspects are the changed paths at which there may be a nested repository.
	suspects []string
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
			st.suspects = append(st.suspects, strings.TrimSuffix(rest, "/"))
		case kind == "1" && (strings.HasPrefix(value, "S") || strings.HasSuffix(first, "D")):
			// A gitlink or a deleted file. The path follows three modes and two IDs.
			st.suspects = append(st.suspects, strings.SplitN(value, " ", 7)[6])
		}
		st.dirty = st.dirty || kind != "#"
	}
	return st, err
}
