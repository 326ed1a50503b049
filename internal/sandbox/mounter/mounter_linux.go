package mounter

import (
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

func init() {
	if len(os.Args) < 3 || os.Args[1] != Flag {
		return
	}
	args := os.Args[2:]
	for args[0] == OrBare || args[0] == OrReadOnly || args[0] == OrFail {
		n := 0
		for args[n] != end {
			n++
		}
		otherwise, upper, work, lower := args[0], args[1], args[2], args[3:n]
		err := overlay(upper, work, lower)
		if err != nil && otherwise == OrReadOnly {
			err = bindReadOnly(lower[len(lower)-1], upper)
		}
		if err != nil && otherwise != OrBare {
			fail("show "+lower[len(lower)-1], err)
		}
		args = args[n+1:]
	}
	// Bubblewrap refuses to start with capabilities. Both calls are on the main thread, as init is.
	const capAmbient, clearAll = 47, 4
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRCTL, capAmbient, clearAll, 0, 0, 0, 0)
	fail("start "+args[0], syscall.Exec(args[0], args, os.Environ()))
}

func fail(action string, err error) {
	_, _ = os.Stderr.WriteString("the sandbox cannot " + action + ": " + err.Error() + "\n")
	syscall.Exit(1)
}

func overlay(upper, work string, lower []string) error {
	// Volatile spares the exit a wait for the disk.
	options := "userxattr,index=off,volatile"
	for i, dir := range append([]string{upper, work}, lower...) {
		// A descriptor's name needs no escapes, and is short.
		fd, err := syscall.Open(dir, syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		options += []string{",upperdir=", ",workdir=", ",lowerdir=", ":"}[min(i, 3)] + "/proc/self/fd/" + strconv.Itoa(fd)
	}
	return syscall.Mount("overlay", upper, "overlay", syscall.MS_NOSUID|syscall.MS_NODEV, options)
}

func bindReadOnly(from, at string) error {
	if err := syscall.Mount(from, at, "", syscall.MS_BIND|syscall.MS_REC, ""); err != nil {
		return err
	}
	path, err := syscall.BytePtrFromString(at)
	if err != nil {
		return err
	}
	const mountSetattr, recursive, readOnly = 442, 0x8000, 1
	attr := [4]uint64{readOnly}
	//nolint:gosec // The package that wraps this call would be initialised too late.
	if _, _, errno := syscall.Syscall6(mountSetattr, 0, uintptr(unsafe.Pointer(path)), recursive, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0); errno != 0 {
		return errno
	}
	return nil
}
