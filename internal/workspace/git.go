package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/api"
)

// overrides are the user's settings that could fail a commit, run a program,
// hide or lose an edit, or start background work. Filters, attributes and merge drivers
// still apply: they say what the repository's files mean.
var overrides = []string{
	"core.hooksPath=" + os.DevNull,
	"core.fsmonitor=",
	"core.fsync=committed", // A workflow's history, which is synced, will name the commit.
	"core.ignoreStat=false",
	"core.logAllRefUpdates=false", // The user's `git gc` dies if it cannot lock a branch that has a log.
	"core.safecrlf=false",
	"core.sparseCheckout=false",
	"core.splitIndex=false",
	"core.filesRefLockTimeout=10000",
	"core.packedRefsTimeout=10000",
	"commit.gpgSign=false",
	"gc.auto=0",
	"i18n.commitEncoding=UTF-8",
	"index.sparse=false",
	"maintenance.auto=false",
	"merge.autoStash=false",
	"merge.log=false",
	"merge.verifySignatures=false",
	"reftable.lockTimeout=10000",
	"rerere.enabled=false",
	"submodule.recurse=false",
}

var (
	// harmless matches the GIT_ variables that are passed on. Any other might
	// point git at another repository, index or object store.
	harmless = regexp.MustCompile(`^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_)|EXEC_PATH|CEILING_DIRECTORIES|SSH|SSL_|LFS_)`)
	objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

func environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !harmless.MatchString(v)
	})
	// Git runs among an agent's files, where a relative entry would find its programs.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	return append(env, "PATH="+strings.Join(path, string(filepath.ListSeparator)),
		"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=:", "GIT_LITERAL_PATHSPECS=1",
		"GIT_AUTHOR_NAME=Baton", "GIT_AUTHOR_EMAIL=baton@localhost",
		"GIT_COMMITTER_NAME=Baton", "GIT_COMMITTER_EMAIL=baton@localhost")
}

// git runs the git program in one directory.
type git struct {
	dir   string
	flags []string // go before the subcommand
	env   []string
	stdin string
	// from and to, unless nil, replace stdin and the returned output.
	from io.Reader
	to   io.Writer
}

// repository is git for commands that need no files. The work tree is named
// only so that git does not go looking for the user's.
func repository(gitDir string) git { return worktree(gitDir, gitDir) }

// worktree is git with both directories spelled out, so that nothing an agent
// does to the .git file can redirect it.
func worktree(gitDir, top string) git {
	return git{dir: top, flags: []string{"--git-dir=" + gitDir, "--work-tree=" + top}}
}

func (g git) with(flags ...string) git {
	g.flags = slices.Concat(g.flags, flags)
	return g
}

func (g git) withIndex(file string) git {
	g.env = append(slices.Clip(g.env), "GIT_INDEX_FILE="+file)
	return g
}

func (g git) input(text string) git {
	g.stdin = text
	return g
}

// output returns what the command printed, less the final newline.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	var settings []string
	for _, s := range overrides {
		settings = append(settings, "-c", s)
	}
	ctx, release := bounded(ctx, args[0])
	defer release()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", slices.Concat(settings, g.flags, args)...)
	cmd.Dir, cmd.Env = g.dir, append(environment(), g.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(g.stdin), &stdout, &stderr
	if g.from != nil {
		cmd.Stdin = g.from
	}
	if g.to != nil {
		cmd.Stdout = g.to
	}
	cmd.SysProcAttr = childAttributes()
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 3 * time.Second

	// Linux ties a child's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a filter's daemon may hold the pipes
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s in %s: %w", args[0], g.dir, context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%w; install git 2.34 or later", err)
	case unwritten.MatchString(stderr.String()):
		if full := fullDisk(g.dir); full != nil {
			err = fmt.Errorf("%w: %w", full, err)
		}
	}
	return "", fmt.Errorf("git %s in %s: %w: %.4000s", args[0], g.dir, err, strings.TrimSpace(stderr.String()))
}

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

// records returns the output of a command that was given -z.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.output(ctx, args...)
	return splitRecords(out), err
}

func splitRecords(s string) []string {
	return slices.DeleteFunc(strings.Split(s, "\x00"), func(record string) bool { return record == "" })
}

// resolve returns the ID of the object with that name, or "" if there is none.
func (g git) resolve(ctx context.Context, name string) (string, error) {
	id, err := g.output(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name)
	if exitCode(err) == 1 {
		return "", nil
	}
	return id, err
}

// commitTree makes a commit and moves no ref.
func (g git) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, p := range parents {
		args = append(args, "-p", p)
	}
	return g.input(strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n").output(ctx, args...)
}

// exitCode is git's exit status, or -1 if err is not about one.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

// exclusively runs f while no other Baton process is administering the
// repository, so that no branch is deleted or moved as a task takes it up.
func exclusively(ctx context.Context, gitDir string, f func() error) error {
	lock := flock.New(filepath.Join(gitDir, "baton.flock"), flock.SetPermissions(0o666))
	ctx, release := bounded(ctx, "lock")
	defer release()
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return errors.Join(f(), lock.Unlock())
}

// classify is deferred by every exported function, to give its error a code.
func classify(err *error) {
	if _, coded := errors.AsType[*api.Error](*err); *err != nil && !coded {
		*err = api.Errorf(api.CodeWorkspaceError, "%v", *err)
	}
}
