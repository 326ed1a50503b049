package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/baton/baton/internal/wipe"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isDir does not follow a symbolic link.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// isFile does not follow a symbolic link.
func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// hasFiles reports whether dir holds anything but .git.
func hasFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 1 || len(entries) == 1 && entries[0].Name() != ".git"
}

// openFile opens a regular file. It waits for no pipe that stands in the place of one.
func openFile(path string) (*os.File, error) {
	return regular(os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0))
}

func regular(file *os.File, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, file.Close(), &fs.PathError{Op: "open", Path: file.Name(), Err: errNotAFile})
	}
	return file, nil
}

// readStart returns at most the first n bytes of a regular file.
func readStart(path string, n int64) ([]byte, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}

// readLine returns the text of a file, or of its first 64 MiB, or "" if it cannot be read.
func readLine(path string) string {
	text, _ := readStart(path, 64<<20)
	return strings.TrimSuffix(string(text), "\n")
}

func writeLine(path, text string) error { return writeFile(path, []byte(text+"\n")) }

func writeFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// readNames lists a directory.
func readNames(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

// makeWayFor leaves nothing at path, and only real directories above it.
func makeWayFor(path string) error {
	if dir := filepath.Dir(path); !isDir(dir) {
		if err := makeWayFor(dir); err != nil {
			return err
		}
		return os.Mkdir(dir, 0o700)
	}
	return removeAll(path)
}

// move puts a file or a directory in the place of whatever is at to.
func move(from, to string) error {
	if err := makeWayFor(to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// duplicate is move for a regular file that is also to stay.
func duplicate(from, to string) error {
	in, err := openFile(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := makeWayFor(to); err != nil {
		return err
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

func removeContents(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, removeAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

func removeAll(path string) error { return wipe.All(path) }
