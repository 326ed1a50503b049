package workspace

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// ample is the free disk above which a new worktree is not measured first.
const ample = 4 << 30

// freeBytes is the room for files in dir. What cannot be told is no reason to wait.
func freeBytes(dir string) uint64 {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil || fs.Blocks == 0 {
		return math.MaxUint64
	}
	return fs.Bavail * uint64(fs.Bsize)
}

// needDiskSpace fails if commit's files would fill the disk, which the engine may be on too.
func (t *Tree) needDiskSpace(ctx context.Context, commit string) error {
	const block = 4 << 10
	dir := filepath.Dir(t.top)
	free := t.free(dir)
	if free >= ample || exists(t.note(sparseFile)) || t.partial() { // Their sizes are not known.
		return nil
	}
	records, err := repository(t.ws.Repo).records(ctx, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
	var need uint64
	for _, record := range records {
		size, _ := strconv.ParseUint(strings.Fields(record)[3], 10, 64) // A gitlink has none.
		need += (size + block - 1) / block * block
	}
	if need > free {
		return fmt.Errorf("%w: a new worktree needs %s, and %s has %s free", syscall.ENOSPC, humanize.IBytes(need), dir, humanize.IBytes(free))
	}
	return err
}

// unwritten matches the complaints of git that may leave their cause out.
var unwritten = regexp.MustCompile(`(?i)(unable to|could not|cannot|failed to) (write|create)`)

// fullDisk returns the error of a write in dir, if that fails for want of room.
func fullDisk(dir string) error {
	probe, err := os.CreateTemp(dir, ".baton-probe")
	if err == nil {
		_, err = probe.Write(make([]byte, 1<<20))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		if errors.Is(err, full) {
			return full
		}
	}
	return nil
}
