package workspace

import (
	"cmp"
	"context"
	"path"
	"path/filepath"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// This file keeps a worktree's setup in step with its lock files.

// setupRecordNote holds a [setupRecord]. A worktree without one is taken to be in step.
const setupRecordNote = "baton-setup"

// A setupRecord is what the last setup of a worktree went by.
type setupRecord struct {
	// Read are the files that count beside the lock files. Digest stands for them all, and
	// is empty from the start of a second setup until that has succeeded.
	Read   []string
	Digest string
	// Made is what the setup made, if workspace.cache names all of it.
	Made []string
	// Python is the virtual environment that it made, if any.
	Python string
}

func (r setupRecord) whole() bool { return len(r.Made) > 0 }

func (t *Tree) recordSetup(in inputs, f Setup, r setupRecord) error {
	r.Read = lo.Union(lo.Without(r.Read, everything), in.named(t.ws.Subdir, f.Words))
	r.Digest = in.digest(r.Read)
	return writeNote(t.note(setupRecordNote), r)
}

// findPython returns the virtual environment that the project's directory has, if any.
func (t *Tree) findPython() string {
	dirs := []string{path.Join(t.ws.Subdir, ".venv"), path.Join(t.ws.Subdir, "venv")}
	return lo.FindOrElse(dirs, "", func(dir string) bool { return isFile(filepath.Join(t.top, dir, "pyvenv.cfg")) })
}

// Python returns the virtual environment that the setup made, or "".
func (t *Tree) Python() string {
	if r, _ := readNote[setupRecord](t.note(setupRecordNote)); r.Python != "" {
		return filepath.Join(t.top, r.Python)
	}
	return ""
}

// outdated reports whether the lock files are no longer those that the setup saw.
func (t *Tree) outdated(ctx context.Context) (bool, error) {
	r, found := readNote[setupRecord](t.note(setupRecordNote))
	if !found {
		return false, nil
	}
	in, err := t.git().index(ctx)
	return err == nil && inputs(in).digest(r.Read) != r.Digest, err
}

// Renew has setUp call [Tree.SetUp] if the lock files have changed. The setup then runs as for
// a check, so the agent's files come to no harm. It does not while any edit is unsaved.
func (t *Tree) Renew(ctx context.Context, setUp func() error) error {
	ctx = Steady(ctx, Grace)
	if outdated, err := t.outdated(ctx); !outdated {
		return err
	}
	head, err := t.git().resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	if unsaved, err := t.differs(ctx, head); unsaved {
		return err
	}
	if head, err = t.Save(ctx, "Save work before the setup"); err != nil {
		return err
	}
	if _, err = t.BeginCheck(ctx, head); err == nil {
		err = setUp()
	}
	return cmp.Or(t.EndCheck(ctx), err)
}

// redoSetup is for a check that has begun: it makes anew the files that were hidden because the
// agent had changed them, and follows the lock files. If they have changed, the setup must
// succeed, or the check would pass on the dependencies of the old ones.
func (t *Tree) redoSetup(ctx context.Context, f Setup) error {
	if _, _, err := t.copyIn(ctx, f.Project, f.Copy); err != nil {
		return err
	}
	var failure error
	if f.Run != nil {
		if failure = t.runAgain(ctx, f); failure != nil && api.AsError(failure).Code != api.CodeSetupFailed {
			return failure
		}
	}
	t.stripped = false
	_, err := t.Discard(ctx, t.ws.Commit)
	return cmp.Or(err, failure)
}

func (t *Tree) runAgain(ctx context.Context, f Setup) error {
	in, err := t.git().index(ctx)
	if err != nil {
		return err
	}
	r, found := readNote[setupRecord](t.note(setupRecordNote))
	if !found || inputs(in).digest(r.Read) == r.Digest {
		_ = f.Run() // Only files that the agent changed are missing, and the check judges that.
		return nil
	}
	f.Note("The files that workspace.setup goes by have changed, so it runs again.")
	r.Digest = ""
	if err := writeNote(t.note(setupRecordNote), r); err != nil {
		return err
	}
	if r.whole() {
		// A package that the lock files no longer list must not let a check pass.
		if err := t.removeMade(in, r.Made); err != nil {
			return err
		}
		r.Read, err = t.watch(in, f.Run)
	} else {
		err = f.Run()
	}
	if err != nil {
		return err
	}
	// Its new files are no more anybody's work than the first were.
	made, err := t.git().records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	r.Python = cmp.Or(r.Python, t.findPython())
	if err := t.keepLocal(ctx, lo.Filter(made, outside(t.local()))); err != nil {
		return err
	}
	return t.recordSetup(in, f, r)
}

// removeMade follows no link, and spares a path at which the branch now has files.
func (t *Tree) removeMade(in inputs, made []string) (err error) {
	for _, p := range lo.Filter(made, outside(lo.Keys(in))) {
		if t.hasDir(path.Dir(p)) {
			err = cmp.Or(err, removeAll(filepath.Join(t.top, p)))
		}
	}
	return err
}
