package setupcache

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Watch notes what any program opens in some directories below top, and those directories
// themselves, until stop is called. That returns the paths, or nil if some may have been missed.
func Watch(top string, dirs []string) (stop func() map[string]bool) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return func() map[string]bool { return nil }
	}
	queue, w := os.NewFile(uintptr(fd), "inotify"), watch{dirs: map[int]string{}, opened: map[string]bool{}}
	for _, dir := range dirs {
		id, err := unix.InotifyAddWatch(fd, filepath.Join(top, dir), unix.IN_OPEN|unix.IN_ONLYDIR)
		// A sparse checkout lacks some.
		w.dirs[id], w.missed = dir, w.missed || err != nil && !os.IsNotExist(err)
	}
	var reading sync.WaitGroup
	reading.Go(func() { w.drain(queue.Read) })
	return func() map[string]bool {
		defer queue.Close()
		_ = queue.SetReadDeadline(time.Now()) // It fails only for a file that cannot be polled.
		reading.Wait()
		if w.drain(func(buffer []byte) (int, error) { return unix.Read(fd, buffer) }); w.missed {
			return nil
		}
		return w.opened
	}
}

type watch struct {
	dirs   map[int]string
	opened map[string]bool
	missed bool
}

func (w *watch) drain(read func([]byte) (int, error)) {
	buffer := make([]byte, 64<<10)
	for n, err := read(buffer); err == nil; n, err = read(buffer) {
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			_, _ = binary.Decode(rest, binary.NativeEndian, &event) // The kernel writes only whole events.
			end := unix.SizeofInotifyEvent + int(event.Len)
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			w.opened[path.Join(w.dirs[int(event.Wd)], string(name))] = true
			w.missed, rest = w.missed || event.Mask&unix.IN_Q_OVERFLOW != 0, rest[end:]
		}
	}
}
