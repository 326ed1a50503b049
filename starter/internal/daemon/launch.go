package daemon

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// Detach starts the home's engine in the background, unless it is running, and
// waits until it is ready.
func Detach(ctx context.Context, home config.Home) (Info, error) {
	cluster, err := findCluster(home)
	if err != nil {
		return Info{}, err
	}
	info, err := running(ctx, home, true)
	if err != nil {
		return Info{}, err
	}
	if err := info.serves(cluster); err != nil || info.Cluster {
		return info, err
	}
	_, err = info.unlock(home)
	return info, err
}

// launch runs `baton up`, and waits for the engine.
func launch(ctx context.Context, home config.Home) (Info, error) {
	// The engine would refuse a broken settings file too, but only in its log.
	if _, err := config.LoadMachine(home); err != nil {
		return Info{}, err
	}
	if err := os.MkdirAll(home.Engine(), 0o700); err != nil {
		return Info{}, homeError(home, err)
	}
	turn := flock.New(filepath.Join(home.Engine(), launchLock))
	if _, err := turn.TryLockContext(ctx, pollInterval); err != nil {
		if ctx.Err() != nil {
			return Info{}, context.Cause(ctx)
		}
		return Info{}, homeError(home, err)
	}
	defer func() { _ = turn.Unlock() }()
	if r, err := await(ctx, home, settled); err != nil || r.Phase == ready {
		return r.Info, err
	}

	if _, err := executable(); err != nil {
		return Info{}, api.Errorf(api.CodeNoEngine, "no engine is running, and baton cannot be started (%v); put it on the PATH, or run `baton up --detach`", err)
	}
	bin, release, err := pin(home)
	if err != nil {
		return Info{}, homeError(home, err)
	}
	defer release()
	log, logStart, err := openLog(home)
	if err != nil {
		return Info{}, homeError(home, err)
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(bin, "up")
	cmd.Dir = home.Engine()
	cmd.Env = engineEnv(os.Environ(), home)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	withholdDescriptors()
	if err := cmd.Start(); err != nil {
		return Info{}, api.Errorf(api.CodeNoEngine, "the engine did not start (%v); set BATON_HOME to a directory that programs can run from", err)
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		fail(api.Errorf(api.CodeNoEngine, "the engine did not start (%v). From %s:\n%s",
			cmd.ProcessState, logFile(home), logSince(home, logStart)))
	}()
	r, err := await(ctx, home, func(r record) bool { return r.Phase == ready })
	if err != nil {
		// Ours also exits when a `baton up` in a terminal got there first.
		if r, _ := probe(home); r.Phase == ready {
			return r.Info, nil
		}
	}
	return r.Info, err
}

// engineEnv leaves out what belongs to one command or one agent. The engine
// outlives both, and serves every project.
func engineEnv(environ []string, home config.Home) []string {
	overrides := config.Overrides(environ)
	env := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case api.EnvTaskID, api.EnvResumes, api.EnvTurn, api.EnvMCPURL, api.EnvMCPToken, api.EnvBin, api.EnvSystemPrompt,
			"BATON_ATTEMPT", "BATON_HOME":
			return true
		}
		return slices.Contains(overrides, entry)
	})
	if home.ConfigDir == home.DataDir {
		// Spelled out, since a relative one means nothing in another directory.
		env = append(env, "BATON_HOME="+home.DataDir)
	}
	return env
}

// withholdDescriptors keeps from the engine any extra files that our own parent
// passed down. A pipe or a lock among them would stay open as long as it ran.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
