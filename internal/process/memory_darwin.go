package process

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MachineMemory returns the bytes of memory that the machine has.
func MachineMemory() uint64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return total
}

// memoryOf adds up the processes' footprints, which leave out what they share.
func memoryOf(members func() []int, _ uint64) (total uint64) {
	const pidRusage, version = 9, 0 // PROC_INFO_CALL_PIDRUSAGE, RUSAGE_INFO_V0
	for _, pid := range members() {
		var usage struct { // rusage_info_v0
			_         [9]uint64
			footprint uint64
			_         [2]uint64
		}
		//nolint:gosec // The kernel writes no more than the struct.
		if _, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, pidRusage, uintptr(pid), version, 0, uintptr(unsafe.Pointer(&usage)), 0); errno == 0 {
			total += usage.footprint
		}
	}
	return total
}
