package proxy

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
	"syscall"
	"time"

	"github.com/baton/baton/policy/hosts"
)

const dialTimeout = 30 * time.Second

// reach returns how far the rules allow a canonical host. If that is nowhere, it records the refusal and returns it.
func (p *proxy) reach(host string, port uint16) (hosts.Reach, error) {
	reach := p.rules.Reach(host, port)
	if reach == hosts.Nothing && p.More != nil && host != hosts.Local {
		reach = p.More().Reach(host, port)
	}
	if reach == hosts.Nothing {
		return reach, p.Refusals.add(refusalOf(host, port, netip.Addr{}, hosts.Public))
	}
	return reach, nil
}

// dial connects to a canonical host, if the rules allow that, by way of the user's proxy if that is for it.
func (p *proxy) dial(ctx context.Context, host string, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if via := p.upstream("https", host, port); via != nil {
		if err := p.checkAhead(ctx, host, port); err != nil {
			return nil, err
		}
		return tunnel(ctx, via, joinPort(host, port))
	}
	return p.dialDirect(ctx, host, port)
}

// dialDirect checks each address as it is dialled, so a name cannot change its address in between.
func (p *proxy) dialDirect(ctx context.Context, host string, port uint16) (net.Conn, error) {
	reach, err := p.reach(host, port)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, Resolver: p.resolver, Control: func(_, address string, _ syscall.RawConn) error {
		at, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return check(host, port, at.Addr(), reach)
	}}
	conn, err := dialer.DialContext(ctx, "tcp", joinPort(host, port))
	return conn, p.Refusals.add(err)
}

// checkAhead stands in for that check where the user's proxy does the dialling. Behind
// one, a public name often has no address here at all.
func (p *proxy) checkAhead(ctx context.Context, host string, port uint16) error {
	reach, err := p.reach(host, port)
	if err != nil {
		return err
	}
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	addrs, _ := p.resolver.LookupNetIP(ctx, "ip", host)
	for _, addr := range addrs {
		err = cmp.Or(err, check(host, port, addr, reach))
	}
	return p.Refusals.add(err)
}

func check(host string, port uint16, addr netip.Addr, reach hosts.Reach) error {
	var own []netip.Addr
	if reach < hosts.Machine {
		interfaces, err := net.InterfaceAddrs()
		if err != nil {
			return err
		}
		for _, a := range interfaces {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil {
				own = append(own, prefix.Addr().Unmap())
			}
		}
	}
	if needed := hosts.Needed(addr, own); needed > reach {
		return refusalOf(host, port, addr.Unmap().WithZone(""), needed)
	}
	return nil
}

func joinPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// splitPort returns the canonical host of an address, which is "" if it is not one.
func splitPort(address string) (host string, port uint16) {
	host, digits, _ := net.SplitHostPort(address)
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || n == 0 {
		return "", 0
	}
	return hosts.Canonical(host), uint16(n)
}
