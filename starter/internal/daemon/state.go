package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/worker/config"
)

// The files in a home's engine directory. A flock can only be tested by taking
// it, so being the engine and being seen alive are two locks: a probe that holds
// aliveLock for an instant delays a starting engine and cannot turn it away.
const (
	ownerLock  = "owner.lock"  // only engines try for it
	aliveLock  = "alive.lock"  // the owner holds it, and anyone probes it
	launchLock = "launch.lock" // held by the command that is starting an engine
	recordFile = "engine.json" // of a dead engine unless aliveLock is held
)

const pollInterval = 20 * time.Millisecond

// phase is where an engine is in its life.
type phase string

const (
	absent   phase = ""
	starting phase = "starting"
	ready    phase = "ready"
	stopping phase = "stopping"
)

// record is what an engine says about itself.
type record struct {
	Info
	Phase phase `json:"phase"`
}

func (r record) write(home config.Home) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(home.Engine(), recordFile), data, 0o600)
}

func readRecord(home config.Home) (r record, err error) {
	data, err := os.ReadFile(filepath.Join(home.Engine(), recordFile))
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// StoppedOnPurpose reads the last word of the home's engine. One that was told
// to stop says so in its record, and one that crashed had no time to.
func StoppedOnPurpose(home config.Home) bool {
	r, err := readRecord(home)
	// A home that has been removed is not to be made again.
	return errors.Is(err, fs.ErrNotExist) || err == nil && r.Phase == stopping
}

// probe returns the record of the home's engine, or a zero record if none lives.
// It creates nothing.
func probe(home config.Home) (record, error) {
	alive := flock.New(filepath.Join(home.Engine(), aliveLock), flock.SetFlag(os.O_RDONLY))
	free, err := alive.TryRLock()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return record{}, nil
	case err != nil:
		return record{}, homeError(home, err)
	case free:
		return record{}, alive.Unlock()
	}
	r, err := readRecord(home)
	if err != nil {
		return record{}, fmt.Errorf("an engine runs in %s, but its record is unreadable (%w); end its `baton up` process", home.Engine(), err)
	}
	return r, nil
}

// await probes until done accepts the record.
func await(ctx context.Context, home config.Home, done func(record) bool) (r record, err error) {
	if retry.Every(pollInterval).While(ctx, func() bool {
		r, err = probe(home)
		return err == nil && !done(r)
	}) != nil {
		err = context.Cause(ctx)
	}
	return r, err
}

// held keeps this process's locks from the garbage collector, which would close
// them. Only the process's exit lets them go: until then the database is open,
// and whoever waits for the engine to be gone should go on waiting. Go opens
// files close-on-exec, so no agent inherits one.
var held []*flock.Flock

// claim tries to make this process the home's engine.
func claim(home config.Home, self Info) (won bool, err error) {
	if err := os.MkdirAll(home.Engine(), 0o700); err != nil {
		return false, err
	}
	owner := flock.New(filepath.Join(home.Engine(), ownerLock))
	if won, err := owner.TryLock(); !won {
		return false, err
	}
	alive := flock.New(filepath.Join(home.Engine(), aliveLock))
	held = append(held, owner, alive)
	// A dead engine's record is replaced before anyone has reason to believe it.
	if err := (record{self, starting}).write(home); err != nil {
		return false, err
	}
	return true, alive.Lock()
}
