package starter_test

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/samber/lo"
)

// exampleProject makes the repository that the examples run in.
const exampleProject = `
git init --quiet
mkdir -p .baton/roles
cat >.baton/roles/scribe.yaml <<'END'
command: [sh, -c, 'cat >NOTES.md; printf Noted.']
END
cat >.baton/roles/asker.yaml <<'END'
command:
  - sh
  - -c
  - |
    if grep -q Monday; then printf Monday; else "$BATON_BIN" tool ask_user '{"question": "Which day?"}'; fi
END
git add .
git -c user.name=Test -c user.email=test@example.com commit --quiet --message Start
baton trust`

// TestMain gives the examples what a user has: baton on the PATH, a home and a
// project. No engine runs until an example needs one.
func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		// To build baton is to build the Temporal server. An example cannot skip itself.
		lo.Must0(flag.Set("test.skip", "^Example"))
		m.Run()
		return
	}
	dir := lo.Must(os.MkdirTemp("", "baton-examples-"))
	baton := filepath.Join(dir, "baton")

	// The janitor acts when this process ends, even by a time-out.
	janitor := exec.Command("sh", "-c", `read -r _; env -i BATON_HOME="$1/home" "$1/baton" down; rm -rf "$1"`, "janitor", dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline := lo.Must(janitor.StdinPipe())
	lo.Must0(janitor.Start())
	defer func() { _, _ = lifeline.Close(), janitor.Wait() }()

	if ready := os.Getenv("BATON_TEST_BIN"); ready != "" {
		lo.Must0(os.Symlink(ready, baton))
	} else {
		mustRun("go", "build", "-ldflags=-s -w", "-o", baton, "../cmd/baton")
	}

	path := dir + string(os.PathListSeparator) + os.Getenv("PATH")
	os.Clearenv()
	for name, value := range map[string]string{
		"PATH": path, "HOME": dir, "BATON_HOME": filepath.Join(dir, "home"), "BATON_SANDBOX": "off", "GIT_CONFIG_NOSYSTEM": "1",
	} {
		lo.Must0(os.Setenv(name, value))
	}
	lo.Must0(os.Chdir(lo.Must(os.MkdirTemp(dir, "project"))))
	mustRun("sh", "-euc", exampleProject)
	m.Run()
}

func mustRun(name string, args ...string) {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		log.Panicf("%s: %v\n%s", name, err, out)
	}
}
