package proxy

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/baton/baton/policy/hosts"
)

// names gives each allowed name an address on the sandbox's loopback. No question
// leaves the machine, so a lookup can carry nothing out.
type names struct {
	mu    sync.Mutex
	given []string // the address of each is 127.64.0.0 and its index
}

const maxNames = 1 << 16

func (n *names) addressOf(host string) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.Index(n.given, host)
	if i < 0 {
		if i = len(n.given); i == maxNames {
			return address.Addr()
		}
		n.given = append(n.given, host)
	}
	return netip.AddrFrom4([4]byte{127, 64, byte(i >> 8), byte(i)}) //nolint:gosec // It has 16 bits.
}

// hostAt returns the canonical host that a program means by an address of its loopback.
func (n *names) hostAt(addr netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if b := addr.AsSlice(); addr.Is4() && b[1] == 64 && int(b[2])<<8|int(b[3]) < len(n.given) {
		return n.given[int(b[2])<<8|int(b[3])]
	}
	return hosts.Canonical(addr.String())
}

func (p *proxy) serveNames(ctx context.Context, conn net.PacketConn) {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	for packet := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		if answer, err := p.answer(m).Pack(); err == nil {
			_, _ = conn.WriteTo(answer, from) // A program asks again.
		}
	}
}

func (p *proxy) answer(asked dnsmessage.Message) *dnsmessage.Message {
	q := asked.Questions[0]
	m := &dnsmessage.Message{Questions: asked.Questions, Header: dnsmessage.Header{
		ID: asked.ID, Response: true, Authoritative: true, RecursionDesired: asked.RecursionDesired, RecursionAvailable: true,
	}}
	if q.Type != dnsmessage.TypeA {
		return m
	}
	addr, host := address.Addr(), hosts.Canonical(q.Name.String())
	// Programs look these up by themselves, or to see a lookup fail.
	idle := !strings.Contains(host, ".") || strings.HasSuffix(host, ".invalid") || strings.HasSuffix(host, ".local")
	switch {
	case host == hosts.Local:
	case idle && p.rules.Reach(host, 0) <= hosts.Public:
		m.RCode = dnsmessage.RCodeNameError
		return m
	default:
		if _, err := p.reach(host, 0); err != nil {
			m.RCode = dnsmessage.RCodeNameError
			return m
		}
		addr = p.names.addressOf(host)
	}
	m.Answers = []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET},
		Body:   &dnsmessage.AResource{A: addr.As4()},
	}}
	return m
}
