package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// This file takes a [scan] to a tree, and then proves that the tree has what was on disk.

// probeFile is a blank file of the annex that is no program.
const probeFile = "probe"

// compare finds the files whose contents are still those that the index has.
func (l *scan) compare(ctx context.Context) error {
	// Some file systems show every file as a program.
	probe, _ := stampOf(filepath.Join(l.annex, probeFile))
	noModes := probe.isFile() && probe.perm() == 0o777
	var suspects []string
	for _, p := range l.touched {
		f := l.files[p]
		e, inIndex := l.index[p]
		was, known := l.cache.Files[p]
		known = known && was.Entry == e.entry && !e.conflicted
		f.mode, f.Entry.Mode = e.Mode, f.Stamp.gitMode()
		if known && was.Stamp.gitMode() == f.Entry.Mode && was.Stamp.Mode != 0 {
			f.Entry.Mode = e.Mode
		} else if noModes && f.Stamp.isFile() {
			f.Entry.Mode = lo.Ternary(e.Mode == programMode, programMode, fileMode)
		}
		if known && was.Stamp == f.Stamp {
			f.record = was
			continue
		}
		var err error
		if f.Raw, err = rawID(l.abs(p), f.Stamp, l.digits); errors.Is(err, fs.ErrNotExist) {
			delete(l.files, p)
		} else if err != nil {
			return err
		}
		switch {
		case !inIndex, e.conflicted, e.Mode == gitlinkMode, !known && e.ID == placeholder(l.digits):
		case f.Raw == e.ID && e.Mode == linkMode: // Without core.symlinks, a link is checked out as a file.
			f.Entry = e.entry
		case f.Raw == e.ID, known && f.Raw == was.Raw:
			f.Entry.ID = e.ID
		case f.Stamp.isFile() && e.Mode != linkMode && e.ID != placeholder(l.digits):
			suspects = append(suspects, p)
		}
	}
	l.touched = lo.Filter(l.touched, func(p string, _ int) bool { return l.files[p] != nil })
	// Attributes may have made them differ, and would make git take them for changed.
	same, err := l.reproduced(ctx, suspects, false)
	for p := range same {
		if f := l.files[p]; f != nil {
			f.Entry.ID = l.index[p].ID
		}
	}
	return err
}

// placeholder is the ID of no bytes, which an entry has until git is given its file.
func placeholder(digits int) string { return lo.Must(blobID(strings.NewReader(""), 0, digits)) }

// reproduced returns those of some files that a checkout of the index gives back. If
// loosely is set, the line endings of text may differ.
func (l *scan) reproduced(ctx context.Context, paths []string, loosely bool) (pathSet, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "baton-proof")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// A file that a filter fails on is not given back.
	err = l.g.input(joinRecords(paths)).run(ctx, "checkout-index", "--force", "--prefix="+dir+"/", "-z", "--stdin")
	if err != nil && exitCode(err) <= 0 {
		return nil, err
	}
	return newPathSet(lo.Filter(paths, func(p string, _ int) bool { return sameBytes(l.abs(p), filepath.Join(dir, p), loosely) })), nil
}

func sameBytes(a, b string, loosely bool) bool {
	var readers [2]*bufio.Reader
	for i, name := range []string{a, b} {
		file, err := openFile(name)
		if err != nil {
			return false
		}
		defer file.Close()
		readers[i] = bufio.NewReader(file)
	}
	endings, binary := false, false
	for {
		x, errX := readers[0].ReadByte()
		y, errY := readers[1].ReadByte()
		if errX != nil || errY != nil {
			return errors.Is(errX, errY) && (!endings || !binary)
		}
		if loosely && x == '\r' && y == '\n' {
			x, _ = readers[0].ReadByte()
			endings = true
		} else if loosely && x == '\n' && y == '\r' {
			y, _ = readers[1].ReadByte()
			endings = true
		}
		if binary = binary || x == 0; x != y {
			return false
		}
	}
}

// changed returns the files that differ from the index, new ones included.
func (l *scan) changed() []string {
	return lo.Filter(l.touched, func(p string, _ int) bool { return l.files[p].Entry != l.index[p].entry })
}

// gone returns the entries of the index that have no file, or one that is for no branch.
func (l *scan) gone() (paths []string) {
	if added := lo.CountBy(l.touched, func(p string) bool { return !lo.HasKey(l.index, p) }); len(l.files)-added == len(l.index) {
		return nil
	}
	for p, e := range l.index {
		if l.files[p] != nil {
			continue
		}
		was := l.cache.Files[p]
		neverThere := was.Entry == e.entry && was.Stamp.Mode == 0 && e.Mode != gitlinkMode && !e.conflicted
		if !neverThere && !l.standing.covers(p) {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

// asRecorded reports whether both the files and the index are those of the cache's commit.
func (l *scan) asRecorded() bool { return l.indexIsCache && len(l.changed())+len(l.gone()) == 0 }

// setEntries gives paths their entries, with no flags and no memory of a file. An empty
// entry removes its path.
func (g git) setEntries(ctx context.Context, index map[string]indexed, entries map[string]entry) error {
	if len(entries) == 0 {
		return nil
	}
	var removed, added strings.Builder
	for p, e := range entries {
		if old, known := index[p]; known && (e == entry{} || old.conflicted) {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", old.ID, p)
		}
		if e != (entry{}) {
			fmt.Fprintf(&added, "%s %s\t%s\x00", e.Mode, e.ID, p)
		}
	}
	return g.with("-c", "core.ignoreCase=false").input(removed.String()+added.String()).run(ctx, "update-index", "-z", "--index-info")
}

// stage makes the index hold the files, and returns its tree. Git is given each changed
// file by name, so it sees no other, and never runs inside a repository of the agent's.
func (l *scan) stage(ctx context.Context) (tree string, err error) {
	entries := lo.SliceToMap(l.gone(), func(p string) (string, entry) { return p, entry{} })
	var written []string
	for _, p := range l.touched {
		switch f, e := l.files[p], l.index[p]; {
		case f.Entry.ID == "":
			// How git treats line endings depends on what the file had before.
			keep := e.ID != "" && e.Mode != gitlinkMode
			entries[p], written = entry{f.Entry.Mode, lo.Ternary(keep, e.ID, placeholder(l.digits))}, append(written, p)
		case f.Entry != e.entry || e.flagged:
			entries[p] = f.Entry
		}
	}
	if err := l.g.setEntries(ctx, l.index, entries); err != nil {
		return "", err
	}
	if len(written) > 0 {
		slices.Sort(written)
		g := l.g.with("-c", "core.ignoreCase=false", "-c", "core.fileMode=false").input(joinRecords(written))
		if err := g.run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if tree, err = l.g.output(ctx, "write-tree"); exitCode(err) <= 0 || !l.merging() {
		return tree, err
	}
	// No ref has what a merge in progress has made, so the user's `git gc` may have taken it.
	for _, p := range l.touched {
		if l.files[p].Stamp.isFile() {
			if err := l.g.run(ctx, "hash-object", "-w", "--", p); err != nil {
				return "", err
			}
		}
	}
	return l.g.output(ctx, "write-tree")
}

// prove compares the tree that stage made with the files, and returns its entries. What git
// would not take, or would not give back as it is, is kept with the task.
func (l *scan) prove(ctx context.Context, tree string) (map[string]entry, error) {
	saved, err := l.g.entries(ctx, tree)
	if err != nil {
		return nil, err
	}
	var converted []string
	for p, f := range l.files {
		e, found := saved[p]
		if e == f.Entry || e == (entry{f.Entry.Mode, f.Raw}) {
			continue
		}
		switch now, _ := stampOf(l.abs(p)); {
		case now != f.Stamp: // Whatever is still running has changed it, and the next scan reads it again.
			f.Stamp.Changed, f.Raw = 0, ""
		case !found && f.mode == "":
			l.leave(p, f.Stamp, asRefused, true)
			delete(l.files, p)
		case e.Mode != f.Entry.Mode || f.Entry.ID != "" || !f.Stamp.isFile():
			return nil, fmt.Errorf("git did not save %q as it is on disk; rename or remove it", path.Join(l.prefix, p))
		default:
			converted = append(converted, p)
		}
	}
	same, err := l.reproduced(ctx, converted, true)
	if err != nil {
		return nil, err
	}
	for _, p := range converted {
		if same[p] {
			continue
		}
		if saved[p].ID == placeholder(l.digits) {
			return nil, fmt.Errorf("the filter that git has for %q gives nothing for it; mend the filter", path.Join(l.prefix, p))
		}
		if err := duplicate(l.abs(p), filepath.Join(l.aside, asideOriginals, l.prefix, p)); err != nil {
			return nil, err
		}
	}
	return saved, nil
}

// record notes that commit stands for the files. saved has its entries, or is nil if they
// are the cache's.
func (l *scan) record(commit string, saved map[string]entry) error {
	cache := statCache{Commit: commit, Files: l.cache.Files, Refused: pathSet{}}
	if saved != nil {
		cache.Files = make(records, len(saved))
	}
	for p, e := range saved {
		f := lo.FromPtr(l.files[p])
		cache.Files[p] = record{e, f.Stamp, f.Raw}
	}
	for _, p := range l.touched {
		if f, r := l.files[p], cache.Files[p]; f != nil && r.Entry != (entry{}) {
			cache.Files[p] = record{r.Entry, f.Stamp.asOf(l.began), f.Raw}
		}
	}
	for _, left := range l.left {
		if left.why == asRefused {
			cache.Refused[strings.TrimPrefix(left.path, l.prefix+"/")] = true
		}
	}
	// A few small files are sooner read again than the cache is written.
	const few = 1 << 20
	if saved == nil && len(l.touched) <= len(cache.Files)/10 && lo.SumBy(l.touched, func(p string) int64 { return l.files[p].Stamp.Size }) < few {
		return nil
	}
	return writeNote(l.note(statCacheNote), cache)
}
