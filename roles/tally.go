package roles

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

const (
	maxSnapshotsBytes = 256 << 20
	tooHeavy          = "take more than 256 MiB, each with its own copy of the roles, instructions and skills"
)

// A tally bounds what the tasks of one file, or a project's listeners, take together. Each
// has a snapshot, so one line of theirs can stand for all of a library.
type tally struct {
	schemas   Schemas
	snapshots map[string]*Snapshot // by the keys that shape them
	bytes     int
}

func (l *Library) tallied() *Library {
	counted := *l
	counted.tally = &tally{snapshots: map[string]*Snapshot{}}
	return &counted
}

func (l *Library) newFile(path string) *file {
	f := newFile(path)
	if l.tally != nil {
		f.CheckSchema = l.tally.schemas.Check
	}
	return f
}

// admit counts a snapshot, which may be nil, and reports whether there was room for it.
func (t *tally) admit(s *Snapshot) bool {
	// These take more memory than their JSON does, and a skill a look at the disk.
	const perRole, perEntry, perSkill = 1 << 10, 256, 2 << 10
	if s != nil {
		t.bytes += len(lo.Must(json.Marshal(s))) + lo.SumBy(s.Roles, func(r *Role) int {
			return perRole + perEntry*(len(r.Env)+len(r.MCPServers)+len(r.Team)) + perSkill*len(r.Skills)
		})
	}
	return t.bytes <= maxSnapshotsBytes
}

// taskSnapshot returns the snapshot of the task v, whose role is f's. Tasks that differ
// only in what they ask share its parts.
func (l *Library) taskSnapshot(f *file, v decode.Value, settings Settings) (*Snapshot, error) {
	shape := v.Without(func(f decode.Field) bool { return decode.Fold(f.Key) == "prompt" || decode.Fold(f.Key) == "title" })
	var spelt strings.Builder
	spell(&spelt, shape.Node)
	key := spelt.String() + fmt.Sprint(f.messages(f.Warnings))
	s := l.tally.snapshots[key]
	if s == nil {
		var err error
		if s, err = l.snapshot(f, settings); err != nil {
			return nil, err
		}
		if !l.tally.admit(s) {
			return nil, api.Errorf(api.CodeTooLarge, "%s", decode.TooLarge(v.Position, "the tasks up to here %s; split the file", tooHeavy).In(f.role.File))
		}
		l.tally.snapshots[key] = s
	}
	return new(*s), nil
}

// spell writes the same for two values only if they are written alike. Their JSON will not
// do, since an argument keeps the difference between 010 and 10.
func spell(w io.Writer, n *decode.Node) {
	fmt.Fprintf(w, "%s %q %d %d,", n.Kind, lo.Ternary(n.Kind == decode.KindMap || n.Kind == decode.KindList, "", n.Text), len(n.Items), len(n.Fields))
	for _, item := range n.Items {
		spell(w, item)
	}
	for _, f := range n.Fields {
		fmt.Fprintf(w, "%q", f.Key)
		spell(w, f.Value)
	}
}
