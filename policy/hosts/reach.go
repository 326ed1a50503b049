package hosts

import (
	"net/netip"
	"slices"
	"strings"
)

// A Reach is how near to the machine a host's address may be. Whoever owns a name can
// point it anywhere, so the nearer the address, the more exactly the user must name it.
type Reach int

// Each reach covers those before it.
const (
	Nothing Reach = iota
	// Public is the reach of a wildcard, and of hearsay.
	Public
	// Private networks take the host's whole name, as a company's mirror has.
	Private
	// Machine, its loopback and its own addresses, takes the name and the port.
	Machine
	// Link is where a cloud hands out its credentials. It takes the address itself.
	Link
)

// A List allows what any of its rules does.
type List []Rule

// Reach returns how far the list allows a canonical host. Port 0 stands for whichever goes furthest.
func (l List) Reach(host string, port uint16) (furthest Reach) {
	for _, r := range l {
		if r.Port == 0 || port == 0 || r.Port == port {
			furthest = max(furthest, r.reach(host))
		}
	}
	return furthest
}

func (r Rule) reach(host string) Reach {
	_, notAddress := netip.ParseAddr(host)
	switch {
	case host == "", r.Wild() && !strings.HasSuffix(host, r.Host[1:]), !r.Wild() && host != r.Host:
		return Nothing
	case r.Wild() || r.Hearsay:
		return Public
	case notAddress == nil:
		return Link
	case r.Port != 0:
		return Machine
	}
	return Private
}

var (
	// link has the metadata services that are not link-local.
	link = prefixes("100.100.100.200/32", "168.63.129.16/32", "192.0.0.0/24", "fd00:ec2::/32", "fd20:ce::/32")
	// private has what is not routed on the internet, beside what netip knows of.
	private = prefixes("100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10")
	// thisNetwork is delivered to the machine itself.
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	// translated addresses end in the IPv4 address that they lead to.
	translated = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

// Needed returns the reach that it takes to dial an address, on a machine that has own.
func Needed(addr netip.Addr, own []netip.Addr) Reach {
	if addr = addr.Unmap().WithZone(""); translated.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	has := func(p netip.Prefix) bool { return p.Contains(addr) }
	switch {
	case addr.IsLoopback(), addr.IsUnspecified(), has(thisNetwork):
		return Machine
	case !addr.IsGlobalUnicast(), slices.ContainsFunc(link, has):
		return Link
	case slices.Contains(own, addr):
		return Machine
	case addr.IsPrivate(), slices.ContainsFunc(private, has):
		return Private
	}
	return Public
}
