package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// statCacheNote holds a checkout's [statCache].
const statCacheNote = "baton-ledger"

// The modes of git's entries.
const (
	fileMode    = "100644"
	programMode = "100755"
	linkMode    = "120000"
	gitlinkMode = "160000"
)

// A statCache is Baton's own record of the files that it last found to be a commit's, so
// that it need not read them again. Git's index is such a record too, but is the agent's
// to change. Without a cache every file is read.
type statCache struct {
	Commit  string
	Files   records
	Refused pathSet // names that git would not take
}

// records are by path. Gob's own encoding of them would take longer than the rest of a scan.
type records map[string]record

// The size of a record's stamp, with the lengths of its four texts.
const recordHead = 4*8 + 4 + 4*2

func (rs records) GobEncode() ([]byte, error) {
	order := binary.LittleEndian
	data := order.AppendUint32(make([]byte, 0, len(rs)*(recordHead+100)), uint32(len(rs)))
	for p, r := range rs {
		for _, n := range [...]uint64{uint64(r.Stamp.Size), uint64(r.Stamp.Modified), uint64(r.Stamp.Changed), r.Stamp.Inode} {
			data = order.AppendUint64(data, n)
		}
		data = order.AppendUint32(data, r.Stamp.Mode)
		for _, text := range [...]string{p, r.Entry.Mode, r.Entry.ID, r.Raw} {
			data = append(order.AppendUint16(data, uint16(len(text))), text...)
		}
	}
	return data, nil
}

func (rs *records) GobDecode(data []byte) error {
	order, all, at := binary.LittleEndian, string(data), 4
	if len(data) < at {
		return io.ErrUnexpectedEOF
	}
	*rs = make(records, min(int(order.Uint32(data)), len(data)/recordHead))
	for at+recordHead <= len(data) {
		number := func(i int) int64 { return int64(order.Uint64(data[at+8*i:])) }
		st := stamp{number(0), number(1), number(2), uint64(number(3)), order.Uint32(data[at+4*8:])}
		at += 4*8 + 4
		var texts [4]string
		for i := range texts {
			if at+2 > len(data) || at+2+int(order.Uint16(data[at:])) > len(data) {
				return io.ErrUnexpectedEOF
			}
			end := at + 2 + int(order.Uint16(data[at:]))
			texts[i], at = all[at+2:end], end
		}
		(*rs)[texts[0]] = record{entry{texts[1], texts[2]}, st, texts[3]}
	}
	return nil
}

// An entry is what a tree or an index has at a path.
type entry struct{ Mode, ID string }

// A record says that a file on disk stands for an entry. With no stamp, there is no file,
// as for one of two names that differ only in case.
type record struct {
	Entry entry
	Stamp stamp
	Raw   string // the ID of its bytes with no filter, if they were read
}

// A stamp changes whenever its file does: no program can set Changed.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
	Mode                    uint32
}

func stampOf(path string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino, uint32(st.Mode)}, nil //nolint:unconvert // It is narrower on macOS.
}

func (s stamp) is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }
func (s stamp) isDir() bool         { return s.is(unix.S_IFDIR) }
func (s stamp) isFile() bool        { return s.is(unix.S_IFREG) }
func (s stamp) isLink() bool        { return s.is(unix.S_IFLNK) }
func (s stamp) perm() fs.FileMode   { return fs.FileMode(s.Mode).Perm() }

func (s stamp) gitMode() string {
	if s.isLink() {
		return linkMode
	}
	return lo.Ternary(s.perm()&0o100 != 0, programMode, fileMode)
}

// asOf returns a stamp that was taken after a time, spoiled if a further change could
// have come within the same tick of the file system's clock.
func (s stamp) asOf(at time.Time) stamp {
	tick := lo.Ternary(s.Changed%int64(time.Second) == 0, 2*time.Second, 20*time.Millisecond)
	if s.Changed > at.Add(-tick).UnixNano() {
		s.Changed = 0
	}
	return s
}

// readNote decodes a note, which counts as missing if it is damaged.
func readNote[T any](path string) (v T, found bool) {
	file, err := openFile(path)
	if err != nil {
		return v, false
	}
	defer file.Close()
	if gob.NewDecoder(file).Decode(&v) != nil {
		return lo.Empty[T](), false
	}
	return v, true
}

func writeNote(path string, v any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(v); err != nil {
		return err
	}
	if err := writeFile(path+".new", data.Bytes()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// stamps returns those of the files at some paths, from as many threads as there are processors.
func (c checkout) stamps(paths []string) []stamp {
	stamps, threads := make([]stamp, len(paths)), min(runtime.GOMAXPROCS(0), 1+len(paths)/1000)
	var group sync.WaitGroup
	for thread := range threads {
		group.Go(func() {
			for i := len(paths) * thread / threads; i < len(paths)*(thread+1)/threads; i++ {
				stamps[i], _ = stampOf(c.top + "/" + paths[i]) // A file that is missing has none.
			}
		})
	}
	group.Wait()
	return stamps
}

// checkOut fills a new worktree whose HEAD is commit, and records its files before any agent has them.
func (c checkout) checkOut(ctx context.Context, commit string) error {
	var entries map[string]entry
	var listing errgroup.Group
	listing.Go(func() (err error) {
		entries, err = c.git().entries(ctx, commit)
		return err
	})
	err := c.git().run(ctx, "reset", "--quiet", "--hard")
	if err = cmp.Or(err, listing.Wait()); err == nil {
		err = c.resetModules(ctx)
	}
	if err != nil {
		return err
	}
	now := time.Now()
	cache, paths := statCache{Commit: commit, Files: make(records, len(entries))}, lo.Keys(entries)
	for i, st := range c.stamps(paths) {
		e := entries[paths[i]]
		cache.Files[paths[i]] = record{Entry: e, Stamp: lo.Ternary(e.Mode == gitlinkMode, stamp{}, st.asOf(now))}
	}
	return writeNote(c.note(statCacheNote), cache)
}

// untouched returns the files that are still as the cache has them.
func (c checkout) untouched(cache statCache) map[string]*file {
	paths := lo.Keys(cache.Files)
	files, room := make(map[string]*file, len(paths)), make([]file, len(paths))
	for i, st := range c.stamps(paths) {
		if r := cache.Files[paths[i]]; r.Stamp == st && st.Mode != 0 {
			room[i].record, files[paths[i]] = r, &room[i]
		}
	}
	return files
}

// entries returns all that a commit or a tree holds.
func (g git) entries(ctx context.Context, tree string) (map[string]entry, error) {
	lines, err := g.records(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	entries := make(map[string]entry, len(lines))
	for _, line := range lines {
		info, p, _ := strings.Cut(line, "\t")
		mode, rest, _ := strings.Cut(info, " ")
		_, id, _ := strings.Cut(rest, " ")
		entries[p] = entry{mode, id}
	}
	return entries, err
}

// blobID returns the ID that git gives size bytes, where IDs have that many digits.
func blobID(from io.Reader, size int64, digits int) (string, error) {
	hash := lo.Ternary(digits == 2*sha256.Size, sha256.New, sha1.New)()
	fmt.Fprintf(hash, "blob %d\x00", size)
	_, err := io.Copy(hash, from)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// rawID is the ID of a file's bytes, or of a link's target.
func rawID(path string, st stamp, digits int) (string, error) {
	if st.isLink() {
		target, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		return blobID(strings.NewReader(target), int64(len(target)), digits)
	}
	file, err := openFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return blobID(io.LimitReader(file, st.Size), st.Size, digits)
}
