package daemon

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/baton/baton/worker/config"
)

// useLock is shared by the processes that have pinned the build beside it.
const useLock = "use.lock"

// program is an executable, held open so that it can be read after an upgrade
// or `go run` has removed it.
type program struct {
	*os.File
	build string
}

var isBaton atomic.Bool

// RunningAsBaton declares that this program has baton's commands, so that it can
// be started again as the engine. Call it before anything else in this package.
func RunningAsBaton() { isBaton.Store(true) }

// executable returns the program that runs as the engine: this one, or the baton
// on the PATH if this one only imports the client.
var executable = sync.OnceValues(func() (program, error) {
	path, err := os.Executable()
	if !isBaton.Load() {
		path, err = exec.LookPath("baton")
	}
	if err != nil {
		return program{}, err
	}
	return openProgram(path)
})

// openProgram identifies a build by the file's size and its first pages, which
// hold Go's build ID. Hashing all of it would cost each command half a second.
func openProgram(path string) (program, error) {
	f, err := os.Open(path)
	if err != nil {
		return program{}, err
	}
	hash := sha256.New()
	_, readErr := io.Copy(hash, io.LimitReader(f, 32<<10))
	size, seekErr := f.Seek(0, io.SeekEnd)
	if err := errors.Join(readErr, seekErr); err != nil {
		return program{}, errors.Join(err, f.Close())
	}
	return program{f, fmt.Sprintf("%.6x-%x", hash.Sum(nil), size)}, nil
}

// pin gives the running program a path under the home that stays valid until
// release is called or the process exits.
func pin(home config.Home) (path string, release func(), err error) {
	exe, err := executable()
	if err != nil {
		return "", nil, err
	}
	return exe.pin(buildsDir(home))
}

func buildsDir(home config.Home) string { return filepath.Join(home.Engine(), "bin") }

// EachUnusedBuild calls f with the directory of each build that no process has pinned.
// None can pin it meanwhile, so f may remove it.
func EachUnusedBuild(home config.Home, f func(dir string)) error {
	root := buildsDir(home)
	if _, err := os.Stat(root); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	guard := flock.New(root + ".lock")
	if err := guard.Lock(); err != nil {
		return homeError(home, err)
	}
	eachUnused(root, f)
	return guard.Unlock()
}

// pin puts p in a directory of its own under root, and removes the builds there
// that no process has pinned.
func (p program) pin(root string) (path string, release func(), err error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", nil, err
	}
	guard := flock.New(root + ".lock")
	if err := guard.Lock(); err != nil {
		return "", nil, err
	}
	defer func() { _ = guard.Unlock() }()

	path = filepath.Join(root, p.build, filepath.Base(p.Name()))
	if err := p.install(path); err != nil {
		return "", nil, err
	}
	use := flock.New(filepath.Join(root, p.build, useLock))
	if err := use.RLock(); err != nil {
		return "", nil, err
	}

	// A build that cannot be removed now only takes up room until the next start.
	eachUnused(root, func(dir string) { _ = os.RemoveAll(dir) })
	return path, func() { _ = use.Unlock() }, nil
}

func eachUnused(root string, f func(dir string)) {
	builds, _ := os.ReadDir(root)
	for _, build := range builds {
		dir := filepath.Join(root, build.Name())
		lock := flock.New(filepath.Join(dir, useLock))
		if unused, _ := lock.TryLock(); unused {
			f(dir)
			_ = lock.Unlock()
		}
	}
}

// install makes path a hard link to p, or else a copy.
func (p program) install(path string) error {
	if p.isAt(path) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path)); err != nil {
		return err
	}
	// p's name may by now belong to a newer build.
	if os.Link(p.Name(), path) == nil && p.isAt(path) {
		return nil
	}
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o700))
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }()
	if _, err := io.Copy(f, io.NewSectionReader(p, 0, math.MaxInt64)); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

func (p program) isAt(path string) bool {
	// A link to a symbolic link would still depend on the original.
	if stat, err := os.Lstat(path); err != nil || !stat.Mode().IsRegular() {
		return false
	}
	other, err := openProgram(path)
	if err != nil {
		return false
	}
	defer func() { _ = other.Close() }()
	return other.build == p.build
}
