package workspace

import "syscall"

// childAttributes leaves git no terminal to prompt on, and ends it with the
// worker so that it cannot run beside a retry.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
