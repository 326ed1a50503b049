package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/sandbox/entry"
)

// resolverFile stands in for /etc/resolv.conf, whose servers are out of reach.
const resolverFile = "nameserver 127.0.0.1\n"

// A Loopback is the private network of a program that is about to start.
type Loopback struct{ entry *net.UnixConn }

// enter returns the words to put before the program, so that it starts only when
// c.Serve has returned.
func (c *Paths) enter(spec *process.Spec, hold *holds) ([]string, error) {
	if c.Serve == nil {
		return nil, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	near, far, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("make a socket for the sandbox: %w", err)
	}
	serve := c.Serve
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer near.Close()
		last := []byte{entry.Run}
		if err := serve(ctx, Loopback{near}); err != nil {
			last = append([]byte{entry.Fail}, err.Error()...)
		}
		_, _ = near.Write(last) // If the sandbox did not come up, bubblewrap has said why.
	}()
	hold.add(func() {
		cancel()
		_, _ = near.Close(), far.Close()
	})
	spec.Socket, c.Readable = far, append(slices.Clip(c.Readable), self)
	return []string{self, entry.Name}, nil
}

func socketPair() (near *net.UnixConn, far *os.File, err error) {
	syscall.ForkLock.RLock() // so that no other program inherits it
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, far := os.NewFile(uintptr(pair[0]), "entry"), os.NewFile(uintptr(pair[1]), "worker") //nolint:gosec // A descriptor is not negative.
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	near, _ = conn.(*net.UnixConn)
	return near, far, nil
}

// Listen opens a TCP port. The worker owns the network's namespace, so it may open one below 1024.
func (l Loopback) Listen(at netip.AddrPort) (net.Listener, error) {
	kind := entry.TCP4
	if at.Addr().Is6() {
		kind = entry.TCP6
	}
	socket, err := l.bound(kind, at)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if err := syscall.Listen(int(socket.Fd()), syscall.SOMAXCONN); err != nil { //nolint:gosec // A descriptor is small.
		return nil, err
	}
	return net.FileListener(socket)
}

// ListenPacket opens a UDP port of IPv4.
func (l Loopback) ListenPacket(at netip.AddrPort) (net.PacketConn, error) {
	socket, err := l.bound(entry.UDP4, at)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FilePacketConn(socket)
}

func (l Loopback) bound(kind byte, at netip.AddrPort) (*os.File, error) {
	fd, err := l.socket(kind)
	if err != nil {
		return nil, err
	}
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()}
	if at.Addr().Is4() {
		address = &syscall.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	}
	socket := os.NewFile(uintptr(fd), at.String()) //nolint:gosec // A descriptor is not negative.
	if err := syscall.Bind(fd, address); err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("open %s in the sandbox: %w", at, err)
	}
	return socket, nil
}

func (l Loopback) socket(kind byte) (int, error) {
	if _, err := l.entry.Write([]byte{kind}); err != nil {
		return 0, err
	}
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := l.entry.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := syscall.ParseSocketControlMessage(control[:n])
	for _, m := range messages {
		if fds, _ := syscall.ParseUnixRights(&m); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return 0, cmp.Or(err, error(syscall.EAFNOSUPPORT))
}
