package process

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// MachineMemory returns the bytes of memory that the machine has, or that this process's
// control group may use if that is less.
func MachineMemory() uint64 {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	return groupLimit("/sys/fs/cgroup", string(groups), kilobytes("/proc/meminfo")["MemTotal"])
}

// groupLimit returns the lowest of total and the limits of the groups, in either version, and of those above them.
func groupLimit(root, groups string, total uint64) uint64 {
	for line := range strings.Lines(groups) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		top, file := root, "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			top, file = filepath.Join(root, "memory"), "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A container may be told the host's name for its group, and shown it at the top.
		for dir := filepath.Join(top, filepath.Clean("/"+group)); len(dir) >= len(top); dir = filepath.Dir(dir) {
			text, _ := os.ReadFile(filepath.Join(dir, file))
			if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				total = min(total, limit)
			}
		}
	}
	return total
}

// memoryOf returns what the processes hold that the kernel cannot drop: their own pages,
// swapped or not, and their sandbox's files in memory. Each way of counting costs more
// than the one before, so an answer that is within the limit may be too high.
func memoryOf(members func() []int, limit uint64) uint64 {
	machine := kilobytes("/proc/meminfo")
	if all := machine["AnonPages"] + machine["Shmem"] + machine["SwapTotal"] - machine["SwapFree"]; 0 < all && all <= limit {
		return all
	}
	pids := members()
	files := filesInMemory(pids)
	count := func(exactly bool) uint64 {
		var own, shared uint64
		for _, pid := range pids {
			dir := "/proc/" + strconv.Itoa(pid)
			if exactly { // Here a page that n processes share counts 1/n.
				if m := kilobytes(dir + "/smaps_rollup"); m["Pss_Anon"] > 0 {
					own, shared = own+m["Pss_Anon"]+m["SwapPss"], shared+m["Pss_Shmem"]
					continue
				}
			}
			m := kilobytes(dir + "/status")
			own, shared = own+m["RssAnon"]+m["VmSwap"], shared+m["RssShmem"]
		}
		return own + max(shared, files) // A file that is mapped is in both.
	}
	if rough := count(false); rough <= limit {
		return rough
	}
	return count(true)
}

// filesInMemory returns the bytes on each tmpfs that the processes see and this one does not.
func filesInMemory(pids []int) (total uint64) {
	namespace, _ := os.Readlink("/proc/self/ns/mnt")
	seen := map[string]bool{namespace: true, "": true} // namespaces and devices
	ours, _ := procfs.GetMounts()
	for _, m := range ours {
		seen[m.MajorMinorVer] = true
	}
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid)
		if namespace, _ = os.Readlink(dir + "/ns/mnt"); seen[namespace] {
			continue
		}
		seen[namespace] = true
		mounts, _ := procfs.GetProcMounts(pid)
		for _, m := range mounts {
			if m.FSType != "tmpfs" || seen[m.MajorMinorVer] {
				continue
			}
			if used, ok := usedOn(dir+"/root"+mountEscapes.Replace(m.MountPoint), m.MajorMinorVer); ok {
				seen[m.MajorMinorVer], total = true, total+used
			}
		}
	}
	return total
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// usedOn reports false if the path shows another device, which has been mounted over this one.
func usedOn(path, device string) (uint64, bool) {
	var file unix.Stat_t
	var fs unix.Statfs_t
	if unix.Stat(path, &file) != nil || device != "0:"+strconv.Itoa(int(unix.Minor(file.Dev))) || unix.Major(file.Dev) != 0 || unix.Statfs(path, &fs) != nil {
		return 0, false
	}
	return (fs.Blocks - fs.Bfree) * uint64(fs.Bsize), true //nolint:gosec // A size is not negative.
}

// kilobytes returns in bytes the lines of a file that read "Name: 12 kB".
func kilobytes(path string) map[string]uint64 {
	text, _ := os.ReadFile(path)
	sizes := map[string]uint64{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) == 3 && words[2] == "kB" {
			n, _ := strconv.ParseUint(words[1], 10, 64)
			sizes[strings.TrimSuffix(words[0], ":")] = n << 10
		}
	}
	return sizes
}
