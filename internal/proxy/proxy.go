// Package proxy is the one way out of a sandbox's private network. A program comes to it
// as to an HTTP proxy, by a name that it has looked up, or by a forwarded loopback port.
// Each leads to the same check of the host, and then of the very address that is dialled.
package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/policy/hosts"
)

// address is where a program finds the proxy. The port is above those that Linux hands out.
var address = netip.MustParseAddrPort("127.0.0.1:61128")

// A Network is the inside of a sandbox.
type Network interface {
	Listen(netip.AddrPort) (net.Listener, error)
	ListenPacket(netip.AddrPort) (net.PacketConn, error)
}

// Config says what one program may reach.
type Config struct {
	// Allow has the user's rules, and Known those that Baton has worked out.
	Allow, Known hosts.List
	// More, unless nil, returns rules that take time to find. It is asked only about a host that no other rule allows.
	More func() hosts.List
	// Environ names the user's own proxy, if there is one.
	Environ []string
	// Refusals is told what was refused.
	Refusals *Refusals

	resolver *net.Resolver // a test's
}

// A proxy serves one program.
type proxy struct {
	Config
	rules hosts.List
	names names
}

// Serve opens the ways out of a network, and serves them until ctx ends.
func (c Config) Serve(ctx context.Context, inside Network) error {
	p := &proxy{Config: c, rules: slices.Concat(c.Allow, c.Known)}
	listener, err := inside.Listen(address)
	if err != nil {
		return err
	}
	go p.serveHTTP(ctx, listener)

	// A program that ignores the proxy's variables looks a name up, and connects to the address that it is given.
	// Where the system keeps the low ports from the worker, such a program has no network, and all others do.
	if conn, err := inside.ListenPacket(netip.AddrPortFrom(address.Addr(), 53)); err == nil {
		go p.serveNames(ctx, conn)
	}
	for _, at := range p.ports() {
		if listener, err := inside.Listen(at); err == nil {
			go p.forward(ctx, listener)
		} else if at.Addr() == address.Addr() && at.Port() >= 1024 {
			return err
		}
	}
	return nil
}

// ports lists where a program may connect without the proxy. Each is one that its own servers
// cannot have, so a mirror on port 8080, which is reached through the proxy, takes none.
func (p *proxy) ports() []netip.AddrPort {
	var ports []netip.AddrPort
	add := func(port uint16, addrs ...netip.Addr) {
		for _, addr := range addrs {
			if addr.Is6() || !slices.Contains(ports, netip.AddrPortFrom(netip.IPv4Unspecified(), port)) {
				ports = append(ports, netip.AddrPortFrom(addr, port))
			}
		}
	}
	for _, port := range []uint16{22, 80, 443} {
		add(port, netip.IPv4Unspecified())
	}
	for _, r := range p.Allow {
		if r.Port != 0 && r.Wild() {
			add(r.Port, netip.IPv4Unspecified())
		}
	}
	for i, r := range p.rules {
		addr, notAddress := netip.ParseAddr(r.Host)
		switch {
		case r.Port == 0 || r.Hearsay || r.Wild():
		case r.Host == hosts.Local:
			add(r.Port, address.Addr(), netip.IPv6Loopback())
		case r.Loopback():
			add(r.Port, addr)
		case i < len(p.Allow) && notAddress != nil:
			add(r.Port, p.names.addressOf(r.Host))
		}
	}
	return lo.Uniq(ports)
}

// forward joins each connection to the host that its address stands for.
func (p *proxy) forward(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			at := netip.MustParseAddrPort(near.LocalAddr().String())
			if far, err := p.dial(ctx, p.names.hostAt(at.Addr()), at.Port()); err == nil {
				join(ctx, near, far)
			}
		}()
	}
}

// join copies both ways until both have ended, or ctx has, and closes the two.
func join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	done := make(chan struct{}, 2)
	for _, ends := range [][2]net.Conn{{a, b}, {b, a}} {
		go func() {
			_, err := io.Copy(ends[0], ends[1])
			if half, ok := ends[0].(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
				closeBoth()
			}
			done <- struct{}{}
		}()
	}
	<-done
	<-done
}

// Environ returns a program's environment with this proxy in place of the user's own,
// whose address may hold a password.
func Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToLower(entry), "=")
		return slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}, name)
	})
	url := "http://" + address.String()
	for _, v := range [][2]string{{"http_proxy", url}, {"https_proxy", url}, {"no_proxy", "localhost,.localhost,127.0.0.1,::1,0.0.0.0"}} {
		env = append(env, fmt.Sprintf("%s=%s", v[0], v[1]), fmt.Sprintf("%s=%s", strings.ToUpper(v[0]), v[1]))
	}
	return env
}
