package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

const (
	// setupBegunNote holds the commit that a worktree was at when its copy and setup
	// began, until they have ended. With it, no file is anybody's work.
	setupBegunNote = "baton-furnishing"
	// setupDoneNote exists once they have succeeded.
	setupDoneNote = "baton-furnished"
)

// bulky is the number of files from which a new directory is local as a whole, with
// whatever is put in it later.
const bulky = 100

// Setup is what makes a worktree buildable.
type Setup struct {
	// Sources are merged first where that is clean, so that the setup sees their work.
	Sources []api.Source
	Project string   // the user's directory
	Copy    []string // patterns of files in it
	// Run, unless it is nil, is called after the copy.
	Run func() error
	// Words are those of Run's command, some of which may name files.
	Words []string
	// Note is told what belongs in the transcript.
	Note func(string)
	Caching
}

// IsSetUp reports whether [Tree.SetUp] has done its work in this worktree.
func (t *Tree) IsSetUp() bool { return exists(t.note(setupDoneNote)) && !t.stripped }

// SetUp copies files into the worktree and runs its setup, unless that has been
// done, and returns warnings for the user. No agent may have run in the worktree, unless
// a check has begun there.
func (t *Tree) SetUp(ctx context.Context, f Setup) (warnings []string, err error) {
	if len(f.Copy) == 0 && f.Run == nil || t.IsSetUp() {
		return nil, nil
	}
	// Only the setup is cut short by a cancel, and only its error is the caller's own.
	steady := Steady(ctx, Grace)
	if t.stripped {
		return nil, t.redoSetup(steady, f)
	}
	s, warnings, err := t.beginSetup(steady, f)
	if err != nil {
		return nil, err
	}
	var record setupRecord
	var more []string
	if len(f.Paths) > 0 {
		record, more, err = s.throughCache(ctx, steady)
	} else if f.Run != nil {
		err = f.Run()
	}
	if warnings = append(warnings, more...); err != nil {
		return warnings, err
	}
	defer classify(&err)
	if record.Python = t.findPython(); f.Run != nil {
		if err := t.recordSetup(s.in, f, record); err != nil {
			return warnings, err
		}
	}
	err = t.hold(steady, false, func() error {
		more, err := t.endSetup(steady, f)
		warnings = append(warnings, more...)
		return err
	})
	return warnings, cmp.Or(err, t.refresh(steady))
}

func (t *Tree) beginSetup(ctx context.Context, f Setup) (s firstSetup, warnings []string, err error) {
	defer classify(&err)
	if _, err := t.MergeClean(ctx, f.Sources); err != nil {
		return s, nil, err
	}
	head, err := t.Save(ctx, "Save work before the setup")
	if err != nil {
		return s, nil, err
	}
	if err := writeLine(t.note(setupBegunNote), head); err != nil {
		return s, nil, err
	}
	copied, warnings, err := t.copyIn(ctx, f.Project, f.Copy)
	if err != nil {
		return s, nil, err
	}
	in, err := t.git().index(ctx)
	return firstSetup{t, f, in, copied}, warnings, cmp.Or(err, t.keepLocal(ctx, copied))
}

// endSetup puts the tracked files back, and makes the rest of what the setup did local.
func (t *Tree) endSetup(ctx context.Context, f Setup) (warnings []string, err error) {
	g := t.git()
	if err := t.rewind(ctx); err != nil {
		return nil, err
	}
	l, err := t.scanAtHead(ctx, false)
	if err != nil {
		return nil, err
	}
	changed := append(lo.Filter(l.changed(), func(p string, _ int) bool { return lo.HasKey(l.index, p) }), l.gone()...)
	slices.Sort(changed)
	if changed = lo.Reject(changed, func(p string, _ int) bool { return l.index[p].Mode == gitlinkMode }); len(changed) > 0 {
		warnings = append(warnings, "workspace.setup changed tracked files, which were put back: "+some(changed))
	}
	if err := g.run(ctx, "reset", "--quiet", "--hard"); err != nil {
		return nil, err
	}
	made, err := g.records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	copied := t.local()
	if err := t.keepLocal(ctx, lo.Filter(made, outside(copied))); err != nil {
		return nil, err
	}
	made = lo.Reject(lo.Without(t.local(), copied...), func(p string, _ int) bool { return f.caches(t.ws.Subdir, p) })
	if len(made) > 0 {
		warnings = append(warnings, fmt.Sprintf("workspace.setup made files that git does not ignore; neither they nor edits to them are saved, so ignore or commit them: %s", some(made)))
	}
	if err := t.resetModules(ctx); err != nil {
		return nil, err
	}
	if err := t.markProvided(ctx, true); err != nil {
		return nil, err
	}
	return warnings, os.Rename(t.note(setupBegunNote), t.note(setupDoneNote))
}

// keepLocal adds untracked files to the local ones.
func (t *Tree) keepLocal(ctx context.Context, files []string) error {
	files = lo.Map(files, func(p string, _ int) string { return strings.TrimSuffix(p, "/") })
	if len(files) >= bulky {
		untracked, err := t.git().records(ctx, "ls-files", "-z", "--others", "--directory")
		if err != nil {
			return err
		}
		for _, dir := range untracked {
			inside := func(p string) bool { return strings.HasPrefix(p, dir) }
			if strings.HasSuffix(dir, "/") && !inside(t.ws.Subdir+"/") && lo.CountBy(files, inside) >= bulky {
				files = append(slices.DeleteFunc(files, inside), strings.TrimSuffix(dir, "/"))
			}
		}
	}
	return t.setLocal(slices.Concat(t.local(), files))
}

// rewind puts the branch and the index back to where the setup began.
func (t *Tree) rewind(ctx context.Context) error {
	t.unlock(".")
	t.disarmAll()
	if err := cmp.Or(t.link(), t.quit(), t.git().run(ctx, "symbolic-ref", "HEAD", t.ref())); err != nil {
		return err
	}
	return t.git().run(ctx, "reset", "--quiet", cmp.Or(readLine(t.note(setupBegunNote)), "HEAD"), "--")
}

// undoSetup removes all that a copy or a setup left when it failed or was killed.
func (t *Tree) undoSetup(ctx context.Context) error {
	if !exists(t.note(setupBegunNote)) {
		return nil
	}
	if err := cmp.Or(t.rewind(ctx), t.setLocal(nil)); err != nil {
		return err
	}
	// Git cannot remove a read-only directory, such as a Go module cache.
	left, err := t.git().records(ctx, "ls-files", "-z", "--others", "--directory")
	for _, p := range left {
		err = cmp.Or(err, removeAll(filepath.Join(t.top, p)))
	}
	if err = cmp.Or(err, t.reset(ctx, "HEAD")); err != nil {
		return err
	}
	return os.Remove(t.note(setupBegunNote))
}
