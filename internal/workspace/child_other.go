//go:build !linux

package workspace

import "syscall"

// childAttributes leaves git no terminal to prompt on.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
