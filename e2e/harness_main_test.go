package e2e

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// What every test shares, set by TestMain.
var (
	batonBin string // the program under test
	suiteDir string // holds every world
	toolsDir string // a world's whole PATH
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "setsid" {
		log.Fatal(setsid(os.Args[1:]))
	}
	// The tests mostly wait, so more of them than there are cores can run at once.
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	flag.Parse()
	if err := runSuite(m); err != nil {
		log.Fatal(err)
	}
}

func runSuite(m *testing.M) error {
	dir, err := os.MkdirTemp("", "baton-e2e-")
	if err != nil {
		return err
	}
	if suiteDir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	ready := os.Getenv("BATON_TEST_BIN")
	batonBin = cmp.Or(ready, filepath.Join(suiteDir, "baton"))
	toolsDir = filepath.Join(suiteDir, "tools")

	sweep, err := startJanitor()
	if err != nil {
		return err
	}
	defer sweep()
	if ready == "" {
		if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", batonBin, "../cmd/baton").CombinedOutput(); err != nil {
			return fmt.Errorf("build baton: %w\n%s", err, out)
		}
	}
	if err := linkTools(); err != nil {
		return err
	}
	m.Run()
	return nil
}

// startJanitor starts a process that stops the suite's engines and removes its
// files when sweep is called or this process dies. After a time-out or Ctrl-C no
// cleanup function runs, and engines are made to outlive whoever started them.
func startJanitor() (sweep func(), err error) {
	const script = `read -r _
for home in "$1"/*/baton-home; do
	[ ! -d "$home/engine" ] || env -i BATON_HOME="$home" "$2" down
done
chmod -R u+w "$1"; rm -rf "$1"`
	cmd := exec.Command("sh", "-c", script, "janitor", suiteDir, batonBin)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() { _, _ = lifeline.Close(), cmd.Wait() }, cmd.Start()
}

// linkTools fills toolsDir with git and the system's programs, without any
// agent CLI that the machine may have.
func linkTools() error {
	git, gitErr := exec.LookPath("git")
	self, selfErr := os.Executable()
	if err := errors.Join(gitErr, selfErr, os.Mkdir(toolsDir, 0o700)); err != nil {
		return err
	}
	programs := map[string]string{}
	for _, dir := range []string{"/usr/bin", "/bin"} {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			programs[strings.ToLower(entry.Name())] = filepath.Join(dir, entry.Name())
		}
	}
	programs["git"], programs["setsid"] = git, self
	for _, agent := range []string{"claude", "codex", "gemini"} {
		delete(programs, agent)
	}
	for name, path := range programs {
		if err := os.Symlink(path, filepath.Join(toolsDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// setsid stands in for the program of that name, which macOS lacks.
func setsid(argv []string) error {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	if _, err := syscall.Setsid(); err != nil {
		return err
	}
	return syscall.Exec(path, argv, os.Environ())
}

// watchSources looks at the program's sources. The tests do not import most of
// them, so go test would otherwise reuse a cached result after they change.
var watchSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == ".." {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name[0] == '.' || name == "node_modules") {
			return fs.SkipDir
		}
		return nil // go test has recorded each listing, with the files' sizes and times
	})
})
