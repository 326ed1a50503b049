package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/internal/process/supervisor"
)

// A link is the worker's side of a supervisor: the process and its pipes.
type link struct {
	supervisor *exec.Cmd
	label      label

	stdin, stdout, stderr, program, orders, reports *os.File

	lines  *bufio.Reader // of reports
	output sync.WaitGroup
}

func newLink(spec Spec, label label) (*link, error) {
	path, err := supervisor.Executable()
	if err != nil {
		return nil, err
	}
	l := &link{label: label}
	var theirs []*os.File
	defer func() { closeAll(theirs...) }()
	for _, ours := range []**os.File{&l.stdin, &l.stdout, &l.stderr, &l.program, &l.orders, &l.reports} {
		near, far, err := os.Pipe()
		if err != nil {
			l.close()
			return nil, err
		}
		if ours == &l.stdin || ours == &l.program || ours == &l.orders {
			near, far = far, near
		}
		*ours, theirs = near, append(theirs, far)
	}
	l.supervisor = &exec.Cmd{
		Path: path, Args: []string{supervisor.Name}, Env: append(label.variables(), "GOMAXPROCS=1"),
		Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2], ExtraFiles: slices.Concat(theirs[3:], []*os.File{spec.Socket}),
		// In a session of its own it misses whatever is sent to the worker's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := l.supervisor.Start(); err != nil {
		l.close()
		return nil, err
	}
	label.brand(l.supervisor.Process.Pid)
	l.lines = bufio.NewReader(l.reports)
	l.output.Go(func() { drain(spec.Stdout, l.stdout) })
	l.output.Go(func() { drain(spec.Stderr, l.stderr) })
	go func() {
		if spec.Stdin != nil {
			_, _ = io.Copy(l.stdin, spec.Stdin) // a program need not read it
		}
		closeAll(l.stdin)
	}()
	return l, nil
}

// launch has the supervisor start the program, and returns its process ID.
func (l *link) launch(program supervisor.Program) (int, error) {
	_, err := l.program.Write(program.Encode())
	closeAll(l.program)
	if err != nil {
		return 0, err
	}
	pid, err := l.report()
	if err == nil && pid <= 0 {
		err = syscall.Errno(-pid) //nolint:gosec // It is not negative.
	}
	return pid, err
}

func (l *link) report() (n int, err error) {
	_, err = fmt.Fscanln(l.lines, &n)
	return n, err
}

// renew keeps the program's lease until the link is closed.
func (l *link) renew(lease time.Duration) {
	for range time.Tick(lease / supervisor.Beats) {
		if _, err := l.orders.Write([]byte{supervisor.Renew}); err != nil {
			return
		}
	}
}

func (l *link) terminate() { _, _ = l.orders.Write([]byte{supervisor.Terminate}) }

func (l *link) kill() {
	closeAll(l.orders)
	_ = l.supervisor.Process.Signal(syscall.SIGCONT) // in case the agent stopped it
}

// finish waits for the supervisor and the output. The supervisor is lost if it
// ended without saying that it had cleaned up.
func (l *link) finish(lost bool) {
	_ = l.supervisor.Wait()
	if lost || !supervisorSeesAll {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		// Not by the mark: a retry may be running under it already.
		_ = sweep(ctx, l.label.onRun)
	}
	_ = l.stdout.SetReadDeadline(time.Now())
	_ = l.stderr.SetReadDeadline(time.Now())
	l.output.Wait()
	l.close()
}

func (l *link) close() { closeAll(l.stdin, l.stdout, l.stderr, l.program, l.orders, l.reports) }

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// drain copies a pipe to w. A read deadline says that the program is gone: drain
// then takes what the pipe holds and does not wait for its end, which a process
// out of our reach could put off for ever.
func drain(w io.Writer, pipe *os.File) {
	buf := make([]byte, 64<<10)
	write := func(n int) {
		if w != nil && n > 0 {
			if _, err := w.Write(buf[:n]); err != nil {
				w = nil
			}
		}
	}
	for {
		n, err := pipe.Read(buf)
		if write(n); err != nil {
			break
		}
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		const largestPipe = 1 << 20
		for range largestPipe / len(buf) {
			n, _ := syscall.Read(int(fd), buf) // os.Pipe does not block
			if write(n); n <= 0 {
				return
			}
		}
	})
}
