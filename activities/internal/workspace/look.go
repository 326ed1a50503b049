package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
)

// A look is what Baton itself finds in a checkout. Git is asked what its index holds and
// what its rules ignore, but never what is on disk: it passes over some files in silence.
type look struct {
	checkout
	sight
	began   time.Time
	digits  int // of an object's ID
	ledger  ledger
	modules []module
	gifts   gifts

	index     map[string]indexed
	asLedger  bool    // the index has just what the ledger has
	indexDirs pathSet // that have any entry below them
	ownDirs   pathSet // that have a committed one

	untouched map[string]*file // since the ledger was written, wherever they now belong
	files     map[string]*file // that belong on the branch
	touched   []string         // those of them that the ledger does not vouch for
	standing  pathSet          // entries of the index that are taken as they are
	left      []leftover
	stranded  []string // directories whose files no commit can hold
	pending   []candidate
}

// A sight says how to look.
type sight struct {
	g    git
	head string // the commit that the index builds on, if there is one
	// live is set if an agent is at work. What it has locked is passed over, and stays so.
	live bool
	// deep lists the files of build directories.
	deep bool
	// allLocal takes the local files for any others.
	allLocal bool
}

type indexed struct {
	entry
	conflicted bool
	flagged    bool // git has been told not to look at the file
	staged     bool // no commit has the path yet
}

// A file is one that belongs on the branch.
type file struct {
	record        // Entry has no ID until git has been given new contents
	mode   string // that the index has, if any
}

// A leftover is a file or a whole directory that is on no branch.
type leftover struct {
	path  string // below the top of the task's worktree
	stamp stamp
	fate  fate
	// unignored is set if a person would expect it on the branch.
	unignored bool
	// needed is set if the setup made it, whoever has changed it since.
	needed bool
}

// A candidate is a path whose fate depends on whether git ignores it.
type candidate struct {
	path  string
	stamp stamp
	err   error // of a directory that cannot be read
}

func (c checkout) look(ctx context.Context, s sight) (l *look, err error) {
	l = &look{checkout: c, sight: s, began: time.Now(), standing: pathSet{}, gifts: c.gifts()}
	if l.modules, err = c.modules(ctx); err != nil {
		return nil, err
	}
	if s.allLocal {
		l.gifts.local = nil
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		l.ledger, _ = readNote[ledger](c.note(ledgerNote))
		l.untouched = c.untouched(l.ledger)
	})
	err = l.readIndex(ctx)
	if reading.Wait(); err != nil {
		return nil, err
	}
	if err := l.findStaged(ctx); err != nil {
		return nil, err
	}
	if err := l.walk(ctx, "."); err != nil {
		return nil, err
	}
	for len(l.pending) > 0 {
		if err := l.decide(ctx); err != nil {
			return nil, err
		}
	}
	l.respell()
	return l, l.compare(ctx)
}

func (l *look) readIndex(ctx context.Context) error {
	lines, err := l.g.records(ctx, "ls-files", "-z", "--stage", "-v")
	l.index, l.files = make(map[string]indexed, len(lines)), make(map[string]*file, len(lines))
	l.indexDirs = pathSet{}
	sparse := exists(l.note("info/sparse-checkout"))
	for _, line := range lines {
		info, p, _ := strings.Cut(line, "\t")
		tag, mode, id, stage := info[0], info[2:8], info[9:len(info)-2], info[len(info)-1]
		l.index[p] = indexed{entry: entry{mode, id}, conflicted: stage != '0', flagged: tag != 'H'}
		if sparse && (tag == 'S' || tag == 's') && !exists(l.abs(p)) {
			l.standing[p] = true
		}
		l.indexDirs.addAbove(p)
		l.digits = len(id)
	}
	return err
}

// findStaged tells the paths that are only in the index from those that a commit has.
func (l *look) findStaged(ctx context.Context) error {
	var unknown []string
	l.asLedger = len(l.index) == len(l.ledger.Files)
	for p, e := range l.index {
		was, known := l.ledger.Files[p]
		if !known && !e.conflicted {
			unknown = append(unknown, p)
		}
		if was.Entry != e.entry || e.conflicted {
			l.asLedger = false
		}
	}
	for _, commit := range strings.Fields(l.head + " " + readLine(l.note("MERGE_HEAD"))) {
		if l.digits = len(commit); len(unknown) > 0 {
			committed, err := l.g.entries(ctx, commit)
			if err != nil {
				return err
			}
			unknown = slices.DeleteFunc(unknown, func(p string) bool { return lo.HasKey(committed, p) })
		}
	}
	for _, p := range unknown {
		e := l.index[p]
		e.staged = true
		l.index[p] = e
	}
	if l.ownDirs = l.indexDirs; len(unknown) > 0 {
		l.ownDirs = pathSet{}
		for p, e := range l.index {
			if !e.staged {
				l.ownDirs.addAbove(p)
			}
		}
	}
	if l.digits == 0 {
		empty, err := l.g.output(ctx, "hash-object", "--stdin")
		l.digits = len(empty)
		return err
	}
	return nil
}

func (l *look) abs(p string) string { return l.top + "/" + p }

func (l *look) isLocal(p string) bool {
	return len(l.gifts.local) > 0 && l.gifts.local[path.Join(l.prefix, p)]
}

func (l *look) leave(p string, st stamp, f fate, unignored bool) {
	p = path.Join(l.prefix, p)
	l.left = append(l.left, leftover{path: p, stamp: st, fate: f, unignored: unignored, needed: l.gifts.files[p].Setup})
}

// walk goes through a directory, and leaves in pending what git has to be asked about.
func (l *look) walk(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	names, err := readNames(l.abs(dir))
	if err != nil {
		return err
	}
	for _, name := range names {
		p := strings.TrimPrefix(dir+"/"+name, "./")
		if p == ".git" {
			continue
		}
		if f, e := l.untouched[p], l.index[p]; f != nil && f.Entry == e.entry && !e.conflicted && !e.flagged && !l.isLocal(p) {
			l.files[p] = f
			continue
		}
		st, err := l.stat(p)
		if err == nil {
			err = l.visit(ctx, p, st)
		}
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist): // Whatever is still running has removed it.
		case !errors.Is(err, fs.ErrPermission):
			return err
		case l.live:
			l.standing[p] = true
		case !l.indexDirs[p] && !lo.HasKey(l.index, p):
			l.pending = append(l.pending, candidate{p, st, err})
		default:
			return err
		}
	}
	return nil
}

// stat first gives back the rights that Baton and git need to a file or a directory.
// A file that nobody can read says nothing of its mode, and gets the one that it had.
func (l *look) stat(p string) (stamp, error) {
	st, err := stampOf(l.abs(p))
	perm := st.perm()
	switch e, tracked := l.index[p]; {
	case err != nil:
		return st, err
	case st.isDir() && !l.live:
		perm |= 0o700
	case !st.isFile() || perm&0o400 != 0:
	case l.live:
		return st, fs.ErrPermission
	case tracked:
		perm = lo.Ternary[fs.FileMode](e.Mode == programMode, 0o755, 0o644)
	default:
		perm |= 0o600
	}
	if perm == st.perm() || os.Chmod(l.abs(p), perm) != nil { // Another user's may still be readable.
		return st, nil
	}
	return stampOf(l.abs(p))
}

func (l *look) visit(ctx context.Context, p string, st stamp) error {
	e, inIndex := l.index[p]
	switch name := path.Base(p); {
	case l.isLocal(p):
		l.leave(p, st, fateGiven, false)
	case name == ".git":
		return l.leaveAll(p, fateHistory)
	case st.isDir():
		return l.visitDir(ctx, p, st)
	case !st.isFile() && !st.isLink() && slices.Contains(readByGit, name):
		return l.disarm(p)
	case inIndex && (st.isFile() || st.isLink()) && !e.staged:
		l.take(p, st)
	case inIndex && (st.isFile() || st.isLink()):
		l.admit(p, st)
	default:
		l.pending = append(l.pending, candidate{path: p, stamp: st})
	}
	return nil
}

func (l *look) visitDir(ctx context.Context, p string, st stamp) error {
	if l.index[p].Mode == gitlinkMode || hasModule(l.modules, p) {
		// A repository that is no submodule is taken as ordinary files, since its commits
		// go with the worktree.
		other := !hasModule(l.modules, p) && hasFiles(l.abs(p))
		if !other || !exists(l.abs(p)+"/.git") {
			if l.standing[p] = true; other {
				l.stranded = append(l.stranded, l.abs(p))
			}
			return nil
		}
	}
	name := path.Base(p)
	if !l.ownDirs[p] && (isDependency(l.abs(p)) || isCache(l.abs(p)) || !l.indexDirs[p] && (ignoredBuildName(name) || ignoredDependencyName(name))) {
		l.pending = append(l.pending, candidate{path: p, stamp: st})
		return nil
	}
	return l.walk(ctx, p)
}

// leaveAll gives all that is at or below p one fate.
func (l *look) leaveAll(p string, f fate) error {
	st, err := l.stat(p)
	if err != nil || !st.isDir() {
		if err == nil {
			l.leave(p, st, lo.Ternary(l.gifts.untouched(path.Join(l.prefix, p), st), fateGiven, f), false)
		}
		return lo.Ternary(errors.Is(err, fs.ErrNotExist), nil, err)
	}
	if f == fateBuild && isDependency(l.abs(p)) {
		l.leave(p, st, fateDependency, false)
		return nil
	}
	names, err := readNames(l.abs(p))
	if len(names) == 0 {
		l.leave(p, st, f, false)
		return nil
	}
	for _, name := range names {
		err = errors.Join(err, l.leaveAll(p+"/"+name, f))
	}
	return err
}

// decide settles what is pending. A directory may turn out to hold more.
func (l *look) decide(ctx context.Context) error {
	candidates := l.pending
	l.pending = nil
	// This command knows no literal paths, but the start keeps a name from being magic.
	g := l.g.input(joinRecords(lo.Map(candidates, func(c candidate, _ int) string { return "./" + c.path })))
	g.env = append(slices.Clip(g.env), "GIT_LITERAL_PATHSPECS=0")
	answer, err := g.records(ctx, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && exitCode(err) != 1 {
		return err
	}
	ignored := newPathSet(answer)
	for _, c := range candidates {
		if err := l.settle(ctx, c, ignored["./"+c.path]); err != nil {
			return err
		}
	}
	return nil
}

func (l *look) settle(ctx context.Context, c candidate, ignored bool) error {
	p, st := c.path, c.stamp
	f := fateIgnored
	switch {
	case c.err != nil && !ignored:
		return fmt.Errorf("%w; give its files to your account, or remove them", c.err)
	case st.isDir() && isDependency(l.abs(p)), st.isLink() && dependencyName(path.Base(p)):
		f = fateDependency
	case l.gifts.untouched(path.Join(l.prefix, p), st):
		f = fateGiven
	case !st.isDir() && !st.isFile() && !st.isLink():
		f = fateSpecial
	case st.isDir() && isCache(l.abs(p)):
		f = fateBuild
	case ignored:
		f = l.ignoredFate(p, st)
	case st.isDir():
		return l.walk(ctx, p)
	default:
		l.admit(p, st)
		return nil
	}
	if f == fateBuild && l.deep {
		return l.leaveAll(p, f)
	}
	l.leave(p, st, f, !ignored)
	return nil
}

// ignoredFate goes by the directories that an ignored path is in, or is.
func (l *look) ignoredFate(p string, st stamp) fate {
	f := fateIgnored
	for at := p; at != "." && !l.ownDirs[at]; at = path.Dir(at) {
		if name := path.Base(at); ignoredDependencyName(name) {
			return fateDependency
		} else if ignoredBuildName(name) && (at != p || st.isDir()) {
			f = fateBuild
		}
	}
	// Such a directory may have a file of the branch that only keeps it in being.
	if dir := path.Dir(p); l.ownDirs[dir] && ignoredBuildName(path.Base(dir)) && exists(l.abs(dir)+"/.gitkeep") {
		return fateBuild
	}
	return f
}

// admit takes a new file that git does not ignore, unless it is for no branch.
func (l *look) admit(p string, st stamp) {
	switch {
	case l.ledger.Refused[p]:
		l.leave(p, st, fateRefused, true)
	case st.isLink() && dependencyName(path.Base(p)):
		l.leave(p, st, fateDependency, true)
	case st.isFile() && isSecret(l.abs(p)) && !l.moved(p, st):
		l.leave(p, st, fateSecret, true)
	default:
		l.take(p, st)
	}
}

// moved reports whether a file has the contents of a committed secret, and so tells nothing new.
func (l *look) moved(p string, st stamp) bool {
	id, err := rawID(l.abs(p), st, l.digits)
	for old, e := range l.index {
		if err == nil && e.ID == id && !e.staged && (path.Base(old) == path.Base(p) || !exists(l.abs(old))) {
			return true
		}
	}
	return false
}

func (l *look) take(p string, st stamp) {
	l.files[p], l.touched = &file{record: record{Stamp: st}}, append(l.touched, p)
}

// respell allows for a file system on which names of the index that differ only in case
// are one file or directory, which a walk finds under just one of them.
func (l *look) respell() {
	unseen := lo.Filter(l.gone(), func(p string, _ int) bool { return isFile(l.abs(p)) })
	if len(unseen) == 0 {
		return
	}
	spellings := lo.CountValuesBy(append(lo.Keys(l.index), lo.Keys(l.indexDirs)...), strings.ToLower)
	twinned := newPathSet(lo.Keys(lo.PickBy(spellings, func(_ string, n int) bool { return n > 1 })))
	seen := lo.KeyBy(lo.Keys(l.files), strings.ToLower)
	for _, p := range unseen {
		as := seen[strings.ToLower(p)]
		switch f := l.files[as]; {
		case f == nil || !twinned.covers(strings.ToLower(p)):
		case lo.HasKey(l.index, as):
			l.standing[p] = true
		default:
			l.files[p], l.touched = f, append(lo.Without(l.touched, as), p)
			delete(l.files, as)
		}
	}
}

// readByGit are the files that git opens where it finds them, and would wait on if they were pipes.
var readByGit = []string{".gitattributes", ".gitignore", ".gitmodules", ".mailmap", ".lfsconfig"}

// disarm moves such a pipe to where it is still named.
func (c checkout) disarm(p string) error {
	return move(filepath.Join(c.top, p), filepath.Join(c.attic, originalsRoom, c.prefix, p))
}

// unlock lets git into a directory of the checkout, and at the files that it reads there.
// It follows no link. What it cannot mend is reported by whoever meets it.
func (c checkout) unlock(dir string) {
	at := ""
	for name := range strings.SplitSeq(path.Join("top", dir), "/") {
		at = lo.Ternary(at == "", ".", path.Join(at, name))
		st, err := stampOf(filepath.Join(c.top, at))
		if err != nil || !st.isDir() {
			return
		}
		if st.perm()&0o500 != 0o500 {
			_ = os.Chmod(filepath.Join(c.top, at), st.perm()|0o700)
		}
	}
	for _, name := range readByGit {
		switch st, err := stampOf(filepath.Join(c.top, dir, name)); {
		case err != nil, st.isDir(), st.isLink():
		case !st.isFile():
			_ = c.disarm(path.Join(dir, name))
		case st.perm()&0o400 == 0:
			_ = os.Chmod(filepath.Join(c.top, dir, name), 0o644)
		}
	}
}
