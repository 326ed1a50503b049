package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/baton/baton/roles"
)

// restriction is the switch with which Ubuntu keeps user namespaces from programs that have no AppArmor profile.
const restriction = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// probe finds out how bubblewrap works here, or says why it does not and what to do.
func (s *Sandbox) probe() error {
	err := s.try(":")
	if err == nil {
		return nil
	}
	// A container that masks parts of its /proc lets nobody mount another. Its own will do if
	// the kernel keeps the sandbox from the environment and the files of this process.
	self, _ := os.Readlink("/proc/self")
	if s.machinesProc = true; s.try(fmt.Sprintf("test -d /proc/%s && ! (: </proc/%[1]s/environ) && ! test -d /proc/%[1]s/root/", self)) == nil {
		return nil
	}
	restricted, _ := os.ReadFile(restriction)
	return fmt.Errorf("%s does not work (%w); %s", s.bwrap, err, remedy(realPath(s.bwrap), strings.TrimSpace(string(restricted)) == "1"))
}

func (s *Sandbox) try(script string) error {
	argv, err := s.unlayered(Paths{})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], append(argv[1:], "/bin/sh", "-c", script)...)
	cmd.Dir, cmd.Env = "/", []string{}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %.300s", err, strings.TrimSpace(string(out)))
	}
	return nil
}

func remedy(bwrap string, restricted bool) string {
	if !restricted {
		return "allow it to create user namespaces"
	}
	profile := fmt.Sprintf(`abi <abi/4.0>, profile baton-bwrap "%s" flags=(unconfined) { userns, }`, bwrap)
	return "AppArmor keeps it from creating user namespaces, so give it a profile: `" + roles.CommandLine([]string{"echo", profile}) +
		" | sudo tee /etc/apparmor.d/baton-bwrap && sudo apparmor_parser -r /etc/apparmor.d/baton-bwrap`"
}

// procFlags returns bwrap's flags for /proc.
func (s *Sandbox) procFlags() []string {
	switch {
	case s.machinesProc: // It is the user namespace that closes other processes, and root would get none.
		return []string{"--unshare-user"}
	case os.Getuid() == 0: // who needs no capability to change the kernel's settings
		return []string{"--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"}
	}
	return []string{"--proc", "/proc"}
}

// ListsProcesses reports whether a program can list the machine's processes, and read their command lines.
func (s *Sandbox) ListsProcesses() bool { return s.machinesProc }
