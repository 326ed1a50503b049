package proxy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/baton/baton/policy/hosts"
)

// A Refusal is a host that a program was kept from.
type Refusal struct {
	// What names the host, and says why if a rule for its name was not enough.
	What string
	// Rule is the entry of network.allow that would let the program through.
	Rule hosts.Rule
}

// refusalOf is for a host that no rule allows or, if addr is valid, for one whose address takes more reach.
func refusalOf(host string, port uint16, addr netip.Addr, needed hosts.Reach) Refusal {
	r := Refusal{Rule: hosts.Rule{Host: host, Port: port}}
	if !r.Rule.Loopback() && needed != hosts.Machine && (port == 80 || port == 443) {
		r.Rule.Port = 0
	}
	r.What = r.Rule.String()
	if addr.IsValid() && hosts.Canonical(addr.String()) != host {
		r.What += fmt.Sprintf(", whose address %s is not public", addr)
	}
	if needed == hosts.Link {
		r.Rule.Host = addr.String()
	}
	return r
}

func (r Refusal) Error() string {
	return fmt.Sprintf("the sandbox refused %s; to allow it, add `network: {allow: [%q]}` to .baton/config.yaml", r.What, r.Rule)
}

// maxRefusals is how many hosts are named. A test suite or a scan can try thousands.
const maxRefusals = 8

// Refusals has what one or more programs were refused. The zero value is ready.
type Refusals struct {
	// OnNew, unless nil, is told each sentence of [Refusals.Told] once.
	OnNew func(string)

	mu   sync.Mutex
	list []Refusal
	more bool
}

// add keeps err if it is a refusal, and returns it.
func (r *Refusals) add(err error) error {
	refusal, ok := errors.AsType[Refusal](err)
	if !ok || r == nil {
		return err
	}
	r.mu.Lock()
	fresh := !slices.ContainsFunc(r.list, func(known Refusal) bool { return known.Rule == refusal.Rule })
	if fresh && len(r.list) == maxRefusals {
		fresh, r.more = false, true
	}
	if fresh {
		r.list = append(r.list, refusal)
	}
	r.mu.Unlock()
	if fresh && r.OnNew != nil {
		r.OnNew(refusal.Error())
	}
	return err
}

// Told returns a sentence for each refused host, with the line that would allow it.
func (r *Refusals) Told() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	told := lo.Map(r.list, func(refusal Refusal, _ int) string { return refusal.Error() })
	if r.more {
		told = append(told, "the sandbox refused more hosts than are named here")
	}
	return told
}
