package supervisor

import (
	"os"
	"syscall"
)

// macOS has no subreapers, so the supervisor sees only the program's process
// group. The worker finds what has left the group by its marks.

// Executable returns the path that runs this executable again.
func Executable() (string, error) { return os.Executable() }

func adopt() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func anyLeft(group int) bool { return syscall.Kill(-group, 0) == nil }

func leftGroups(group int) []int { return []int{group} }
