// Package setupcache keeps what a setup has made, and gives each worktree a copy that
// shares nothing with it. It knows no git: its caller says what an entry depends on.
//
// Any number of processes may use a cache, and any may be killed. An entry is a directory
// that is written once, and exists from the moment that it has a manifest.
package setupcache

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/baton/baton/internal/keylock"
	"github.com/baton/baton/internal/wipe"
)

// A cache drops the entries that were used longest ago to stay within these.
const (
	maxBytes   = 10 << 30
	maxEntries = 32
)

// maxAge lets a project that pins no versions see new ones.
const maxAge = 7 * 24 * time.Hour

const (
	manifestFile = "manifest.json"
	listFile     = "files.json"
)

// A Cache is a directory of entries.
type Cache string

// A Manifest says when an entry may be used.
type Manifest struct {
	// Read are the project's files that the setup opened, and Digest stands for their contents.
	Read   []string `json:"read"`
	Digest string   `json:"digest"`
	// Whole is set if the setup made nothing else, so that the entry can take its place.
	Whole bool `json:"whole"`
	// Roots are the files and directories that it has, by [Site].
	Roots map[Site][]string `json:"roots"`
	// Origin is the text by which its files name the worktree that they were made in.
	Origin string    `json:"origin"`
	Made   time.Time `json:"made"`
	Bytes  int64     `json:"bytes"`
}

// An Entry is what one setup made.
type Entry struct {
	Manifest
	Dir  string
	Used time.Time
}

// Usable reports whether the entry has been written to its end, and is not too old.
func (e Entry) Usable() bool { return time.Since(e.Made).Abs() < maxAge }

// Entries lists all that there are, usable or not, with the last one used first.
func (c Cache) Entries() []Entry { return c.entries("") }

func (c Cache) entries(prefix string) (entries []Entry) {
	dirs, _ := os.ReadDir(string(c)) // There is none before the first entry.
	for _, dir := range dirs {
		if name := dir.Name(); strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, ".") {
			entries = append(entries, readEntry(filepath.Join(string(c), name)))
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.Used.Compare(a.Used) })
	return entries
}

func readEntry(dir string) Entry {
	e, path := Entry{Dir: dir}, filepath.Join(dir, manifestFile)
	text, err := os.ReadFile(path)
	info, statErr := os.Stat(path)
	if cmp.Or(err, statErr, json.Unmarshal(text, &e.Manifest)) != nil {
		return Entry{Dir: dir}
	}
	e.Used = info.ModTime()
	return e
}

// Find returns an entry of the key that fits.
func (c Cache) Find(key string, fits func(Manifest) bool) (Entry, bool) {
	for _, e := range c.entries(key + "-") {
		if e.Usable() && fits(e.Manifest) {
			return e, true
		}
	}
	return Entry{}, false
}

// Claim spares the work of tasks that start together. If a setup is under way for the key, it
// waits for that one. Otherwise, if the caller may fill the cache, others wait until it calls done.
// Nobody waits twice, so setups that fail or cannot be kept still run side by side.
func (c Cache) Claim(ctx context.Context, key string, fills bool, waiting func()) (done func()) {
	release, err := keylock.TryWrite(string(c), key)
	if err == nil && fills {
		return release
	} else if err != nil {
		waiting()
		release, err = keylock.Read(ctx, string(c), key)
	}
	if err == nil {
		release()
	}
	return func() {}
}

// Keep makes an entry of the roots that m names.
func (c Cache) Keep(ctx context.Context, key string, m Manifest, from Place, free uint64) error {
	files, err := from.list(m.Roots)
	if err != nil {
		return err
	}
	const blockBytes, spareBytes = 4 << 10, 1 << 30
	for _, f := range files {
		m.Bytes += (f.Size/blockBytes + 1) * blockBytes
	}
	switch {
	case m.Bytes > maxBytes:
		return errors.New("it is larger than the whole cache")
	case uint64(m.Bytes)+spareBytes > free:
		return errors.New("the disk is nearly full")
	}
	c.trim(maxEntries-1, maxBytes-m.Bytes)

	name := key + "-" + strings.ToLower(rand.Text()[:8])
	release, err := keylock.TryWrite(string(c), name)
	if err != nil {
		return err
	}
	defer release()
	dir := filepath.Join(string(c), name)
	m.Origin, m.Made = from.origin(), time.Now()
	if err = from.store(ctx, files, dir); err == nil {
		err = writeJSON(filepath.Join(dir, listFile), files)
	}
	if err == nil {
		err = writeJSON(filepath.Join(dir, manifestFile), m)
	}
	if err != nil {
		_ = wipe.All(dir) // The next trim tries again.
	}
	return err
}

func writeJSON(path string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600)
}

// trim removes what is not usable, and the least recently used beyond the bounds.
func (c Cache) trim(entries int, bytes int64) {
	for _, e := range c.Entries() {
		if e.Usable() && entries > 0 && e.Bytes <= bytes {
			entries, bytes = entries-1, bytes-e.Bytes
		} else {
			_ = e.Remove() // One that is in use goes the next time.
		}
	}
}

// Remove fails if the entry is being written or copied.
func (e Entry) Remove() error {
	release, err := keylock.TryWrite(filepath.Dir(e.Dir), filepath.Base(e.Dir))
	if err != nil {
		return err
	}
	defer release()
	if !readEntry(e.Dir).Made.Equal(e.Made) {
		return errors.New("it has just been made")
	}
	return cmp.Or(os.RemoveAll(filepath.Join(e.Dir, manifestFile)), wipe.All(e.Dir))
}

// CopyTo gives a place, which has none of the entry's roots, its own copy of them. After an
// error the place may have a part, and an entry that is damaged is used no more.
func (e Entry) CopyTo(ctx context.Context, to Place) error {
	release, err := keylock.Read(ctx, filepath.Dir(e.Dir), filepath.Base(e.Dir))
	if err != nil {
		return err
	}
	defer release()
	manifest := filepath.Join(e.Dir, manifestFile)
	if err := os.Chtimes(manifest, time.Time{}, time.Now()); err != nil {
		return err
	}
	var files []file
	text, err := os.ReadFile(filepath.Join(e.Dir, listFile))
	if err = cmp.Or(err, json.Unmarshal(text, &files)); err != nil {
		err = errors.Join(errDamaged, err)
	} else {
		err = to.restore(ctx, files, e)
	}
	if errors.Is(err, errDamaged) {
		_ = os.Remove(manifest) // Another copy may have done so.
	}
	return err
}
