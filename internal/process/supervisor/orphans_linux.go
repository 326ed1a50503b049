package supervisor

import (
	"os"
	"strconv"
	"syscall"
)

// Executable returns the path that runs this executable again, even after its
// file has been replaced or removed.
func Executable() (string, error) { return "/proc/self/exe", nil }

// adopt makes the program's orphans children of this process instead of init's,
// and returns how to start the program.
func adopt() *syscall.SysProcAttr {
	const setChildSubreaper = 36 // PR_SET_CHILD_SUBREAPER
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	// Pdeathsig follows the starting thread, and init runs on the main one.
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// anyLeft reaps the children that have exited, and reports whether one has not.
func anyLeft(int) bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return err == nil
		}
	}
}

// leftGroups returns the process groups of this process's children. A group does
// not span sessions, so every member of one descends from the program.
func leftGroups(int) []int {
	var groups []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if stat, ok := ReadStat(pid); ok && stat.Parent == os.Getpid() && stat.Group > 1 {
			groups = append(groups, stat.Group)
		}
	}
	return groups
}

// Stat is part of what /proc/PID/stat says.
type Stat struct {
	Parent, Group int
	Started       int64 // in clock ticks since boot
	Dead          bool  // only waiting to be reaped
}

// ReadStat reports false for a process that does not exist.
func ReadStat(pid int) (Stat, bool) {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// Fields count from the last ")", since the name before it may hold anything.
	var fields []string
	start := 0
	for i, b := range data {
		switch b {
		case ')':
			fields, start = fields[:0], i+1
		case ' ':
			fields, start = append(fields, string(data[start:i])), i+1
		}
	}
	const state, parent, group, threads, started = 1, 2, 3, 18, 20
	if len(fields) <= started {
		return Stat{}, false
	}
	var s Stat
	s.Parent, _ = strconv.Atoi(fields[parent])
	s.Group, _ = strconv.Atoi(fields[group])
	s.Started, _ = strconv.ParseInt(fields[started], 10, 64)
	// A process whose first thread has exited shows as a zombie while others run.
	running, _ := strconv.Atoi(fields[threads])
	s.Dead = (fields[state] == "Z" || fields[state] == "X") && running <= 1
	return s, true
}
