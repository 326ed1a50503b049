// Package entry is the first thing to run in a sandbox that has a network of its own.
// It makes sockets there for the worker, and then becomes the program. The worker serves
// them from outside, so nothing stays behind to copy bytes, or for an agent to stop.
//
// It is the worker's own executable, and takes over in this package's init. Like the
// supervisor, it imports next to nothing, so that the rest of the start-up never runs.
package entry

import (
	"io"
	"os"
	"syscall"
)

// Name is the entry's first argument. The program and its arguments follow.
const Name = "--sandbox-entry"

// The worker's orders, of one byte each. An order for a socket is answered with one
// byte, and with the socket if there is one.
const (
	TCP4 byte = iota
	TCP6
	UDP4
	Run
	// Fail is followed by the reason.
	Fail
)

const workerFD = 3

func init() {
	if len(os.Args) > 2 && os.Args[1] == Name {
		_, _ = os.Stderr.WriteString("baton: " + enter(os.Args[2:]) + "\n")
		syscall.Exit(126) // as a shell does for what it cannot run
	}
}

// enter returns only to say why the program did not start.
func enter(argv []string) string {
	syscall.CloseOnExec(workerFD)
	worker, order := os.NewFile(workerFD, "worker"), make([]byte, 1)
	for {
		if _, err := worker.Read(order); err != nil {
			return "the worker went away while the sandbox's network was being set up"
		}
		switch order[0] {
		case Run:
			return "cannot run " + argv[0] + ": " + become(argv).Error()
		case Fail:
			reason, _ := io.ReadAll(worker)
			return string(reason)
		case TCP4:
			send(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
		case TCP6:
			send(syscall.Socket(syscall.AF_INET6, syscall.SOCK_STREAM, 0))
		case UDP4:
			send(syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0))
		}
	}
}

// become leaves it to env to find a program that only the sandbox's PATH has.
func become(argv []string) error {
	if argv[0][0] != '/' {
		argv = append([]string{"/usr/bin/env", "--"}, argv...)
	}
	return syscall.Exec(argv[0], argv, os.Environ()) //nolint:gosec // To run it is the purpose.
}

func send(socket int, err error) {
	var rights []byte
	if err == nil {
		rights = syscall.UnixRights(socket)
		defer func() { _ = syscall.Close(socket) }()
	}
	_ = syscall.Sendmsg(workerFD, []byte{0}, rights, nil, 0) // If the worker has gone, the next read says so.
}
