package gc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
)

// A census is all that is mentioned by a history, a schedule, a record in the store, or a
// blob that one of those refers to. It searches their bytes and knows no types, so a new
// field with a reference is safe from the start, and a false match only keeps something.
type census struct {
	inventory store.Inventory
	// unseen is set if histories that were not read may refer to the store.
	unseen    error
	retention time.Duration

	// workflows and runs are the IDs of those that have been read.
	workflows, runs map[string]bool
	// named has the IDs of workflows that there is a sign of, listed or not. With one that
	// the index should have by now goes the time of that sign.
	named map[string]time.Time

	refs  map[string]bool
	roots map[string]bool   // the keys of root tasks
	ids   map[string]string // of tasks, by key
	repos map[string]bool
	tips  map[api.Source]bool
	// families says, by the branch of a root, when a task that mentions any branch of its
	// tree last ran.
	families map[string]time.Time
	needed   map[string]error // why a family has to stay
	// oldestLive is when the oldest run of a task that is under way began, if there is one.
	oldestLive time.Time

	unread []string // references that have yet to be followed
}

const quoted = `("(?:[^"\\]|\\.)*")`

var (
	keyField    = regexp.MustCompile(`"key":"([\w-]+)`)
	specFields  = regexp.MustCompile(`"id":` + quoted + `,"key":"([\w.-]+)"`)
	repoField   = regexp.MustCompile(`"repo":` + quoted)
	branchField = regexp.MustCompile(`"branch":"([^"]+)"(?:,"commit":"(\w+)")?`)
)

// rootOf returns the root's part of a task's key or branch.
func rootOf(name string) string {
	root, _, _ := strings.Cut(name, ".")
	return root
}

func takeCensus(ctx context.Context, o Options) (_ *census, err error) {
	c := &census{
		workflows: map[string]bool{}, runs: map[string]bool{}, named: map[string]time.Time{},
		refs: map[string]bool{}, roots: map[string]bool{}, ids: map[string]string{},
		repos: map[string]bool{}, tips: map[api.Source]bool{}, families: map[string]time.Time{}, needed: map[string]error{},
	}
	// A newer build may refer to things in ways that this one cannot see.
	if err := o.Store.CheckFormat(ctx); err != nil {
		return nil, err
	}
	// Only what is listed before the histories are read can be garbage.
	if c.inventory, err = o.Store.Inventory(ctx); err != nil {
		return nil, err
	}
	if err := c.readObjects(ctx, o.Store, c.inventory.Records); err != nil {
		return nil, err
	}
	for _, read := range []func(context.Context, Options) error{c.readEngines, c.readSchedules, c.readWorkflows, c.readUnlisted, c.readStore} {
		if err := read(ctx, o); err != nil {
			return nil, fmt.Errorf("nothing was removed, because it is not known what is in use: %w", err)
		}
	}
	return c, nil
}

// scan notes what data mentions, and returns the families of its branches.
func (c *census) scan(data []byte) (families []string) {
	const refLength = 64
	for word := range bytes.FieldsFuncSeq(data, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }) {
		if len(word) == refLength && !c.refs[string(word)] {
			c.refs[string(word)], c.unread = true, append(c.unread, string(word))
		}
	}
	for _, m := range keyField.FindAllSubmatch(data, -1) {
		c.roots[string(m[1])] = true
	}
	for _, m := range specFields.FindAllSubmatch(data, -1) {
		c.ids[string(m[2])] = unquote(m[1])
	}
	for _, m := range repoField.FindAllSubmatch(data, -1) {
		c.repos[unquote(m[1])] = true
	}
	for _, m := range branchField.FindAllSubmatch(data, -1) {
		c.tips[api.Source{Branch: string(m[1]), Commit: string(m[2])}] = true
		families = append(families, rootOf(string(m[1])))
	}
	return families
}

func unquote(text []byte) (s string) {
	_ = json.Unmarshal(text, &s) // What is not JSON names nothing.
	return s
}

func (c *census) readObjects(ctx context.Context, s *store.Store, objects []store.Object) error {
	for _, o := range objects {
		data, err := s.Peek(ctx, o, -1)
		if err != nil {
			return err
		}
		c.scan(data)
	}
	return nil
}

// readStore reads the records that have been written meanwhile and the checkpoints of
// known tasks, and follows every reference.
func (c *census) readStore(ctx context.Context, o Options) error {
	now, err := o.Store.Inventory(ctx)
	if err != nil {
		return err
	}
	objects, _ := lo.Difference(now.Records, c.inventory.Records)
	for ref, copies := range now.Blobs {
		// It has been read or written since it was set aside, so somebody wants it.
		if lo.SomeBy(copies, store.Object.Aside) && !lo.EveryBy(copies, store.Object.Aside) {
			c.scan([]byte(ref))
		}
	}
	for {
		for key, checkpoints := range now.Checkpoints {
			if c.roots[rootOf(key)] {
				objects = append(objects, checkpoints...)
				delete(now.Checkpoints, key)
			}
		}
		for _, ref := range c.unread {
			// One that is moved while the store is listed may be missing from that list.
			if copies := slices.Concat(now.Blobs[ref], c.inventory.Blobs[ref]); len(copies) > 0 {
				objects = append(objects, copies[0])
			}
		}
		if c.unread = nil; len(objects) == 0 {
			return nil
		}
		if err := c.readObjects(ctx, o.Store, objects); err != nil {
			return err
		}
		objects = nil
	}
}
