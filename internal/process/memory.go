package process

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baton/baton/api"
)

const (
	// fastestGrowth is about as many bytes as a program can take in a second. It says
	// how long one that is below its limit can be left alone.
	fastestGrowth = 4 << 30

	shortestWatch, longestWatch = 100 * time.Millisecond, 2 * time.Second
)

// watchMemory kills the program when its processes together hold more than limit.
func (p *Process) watchMemory(limit uint64) {
	var used uint64
	for over := 0; over < 2; { // Once is not enough: between vfork and exec, two processes show the same pages.
		headroom := float64(limit-min(used, limit)) / fastestGrowth
		select {
		case <-p.done:
			return
		case <-time.After(max(shortestWatch, time.Duration(min(headroom, longestWatch.Seconds())*float64(time.Second)))):
		}
		if used = memoryOf(p.members, limit); used > limit {
			over++
		} else {
			over = 0
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.exceeded = api.Errorf(api.CodeMemoryLimit, "its processes held %s of memory, and were killed at the limit of %s; "+
			"run less at once, or raise worker.max_agent_memory", humanize.IBytes(used), humanize.IBytes(limit))
		p.link.kill() // With three seconds of grace it could take the rest of the machine.
	}
}

// members lists the program's processes.
func (p *Process) members() (pids []int) {
	supervisor := p.link.supervisor.Process.Pid
	table, _ := processes()
	for _, id := range family(table, func(e entry) bool {
		return e.parent == supervisor || !supervisorSeesAll && p.link.label.onRun(e.pid)
	}) {
		pids = append(pids, id.pid)
	}
	return pids
}
