package process

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/baton/baton/internal/retry"
)

const (
	envMark = "BATON_ATTEMPT"
	envRun  = "BATON_PROCESS"
	runBits = 24
)

// A label is what the processes of one [Start] inherit. It travels in the
// environment and, where the system has a place for one, as a number that a
// cleared environment does not lose.
type label struct{ mark, run string }

func newLabel(mark string) label { return label{mark: mark, run: rand.Text()} }

func (l label) variables() []string { return []string{envMark + "=" + l.mark, envRun + "=" + l.run} }

// number has the mark's digest above the run's. Its top bits keep it away from
// zero, from "unlimited" and from any value that a person would choose.
func (l label) number() uint64 {
	digest := func(s string) uint64 {
		sum := sha256.Sum256([]byte(s))
		return binary.BigEndian.Uint64(sum[:])
	}
	return 1<<62 | digest(l.mark)>>(runBits+2)<<runBits | digest(l.run)>>(64-runBits)
}

func (l label) onRun(pid int) bool {
	return brandOf(pid) == l.number() || slices.Contains(environOf(pid), envRun+"="+l.run)
}

func (l label) onMark(pid int) bool {
	return brandOf(pid)>>runBits == l.number()>>runBits || slices.Contains(environOf(pid), envMark+"="+l.mark)
}

// An identity names a process for good: an ID alone is used again.
type identity struct {
	pid     int
	started int64
}

// An entry is a living process in the system's table.
type entry struct {
	identity
	parent int
}

// Sweep kills every process that carries the mark, with its descendants, and
// waits until they are gone. It is for what a killed supervisor left behind.
func Sweep(ctx context.Context, mark string) error {
	if mark == "" {
		return errors.New("sweeping processes needs a mark")
	}
	return sweep(ctx, label{mark: mark}.onMark)
}

// sweep stops its victims until it finds no new one, and only then kills them,
// so that none forks away or loses the parent that it is known by.
func sweep(ctx context.Context, marked func(pid int) bool) error {
	known := map[identity]bool{}
	for {
		table, err := processes()
		if err != nil {
			return fmt.Errorf("listing processes: %w", err)
		}
		victims := family(table, func(e entry) bool { return known[e.identity] || marked(e.pid) })
		if len(victims) == 0 {
			return nil
		}
		sig := syscall.SIGKILL
		for _, v := range victims {
			if !known[v] && ctx.Err() == nil {
				known[v], sig = true, syscall.SIGSTOP
			}
		}
		// Children first: the kernel wakes a stopped group that loses its parent.
		for _, v := range slices.Backward(victims) {
			v.signal(sig)
		}
		if sig == syscall.SIGSTOP {
			continue
		}
		if !retry.Pause(ctx, 10*time.Millisecond) {
			return fmt.Errorf("process %d of an earlier attempt has not ended; kill it as its owner: %w", victims[0].pid, ctx.Err())
		}
	}
}

// family returns the chosen processes and their descendants, but never this one.
func family(table []entry, chosen func(entry) bool) []identity {
	var found []identity
	seen, children := map[int]bool{os.Getpid(): true}, map[int][]entry{}
	add := func(e entry) {
		if !seen[e.pid] {
			seen[e.pid], found = true, append(found, e.identity)
		}
	}
	for _, e := range table {
		children[e.parent] = append(children[e.parent], e)
		if chosen(e) {
			add(e)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].pid] {
			if child.started >= found[i].started { // else the parent's ID was used again
				add(child)
			}
		}
	}
	return found
}

// signal takes a handle first, on Linux a pidfd, and then checks whose it is.
func (id identity) signal(sig syscall.Signal) {
	handle, err := os.FindProcess(id.pid)
	if err != nil {
		return
	}
	if now, ok := lookup(id.pid); ok && now.identity == id {
		_ = handle.Signal(sig)
	}
	_ = handle.Release()
}
