package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// startTimeout bounds the wait for an engine to finish starting or stopping.
const startTimeout = 90 * time.Second

// ErrNotRunning is the error of a [Connect] that finds no engine and may not
// start one.
var ErrNotRunning error = api.Errorf(api.CodeNoEngine, "no engine is running; start one with `baton up --detach`")

// ConnectOptions configure [Connect].
type ConnectOptions struct {
	// Start launches the home's engine in the background if it is not running.
	Start bool
	// Warn, if set, is told when the engine is of another build.
	Warn func(string)
}

// Connect dials the configured cluster, or else the home's engine. Its error has
// the code no-engine when neither answers. The caller closes the client.
//
// With a running engine it costs two file reads and one round trip. A caller
// whose calls begin to fail should call it again and not wait for its client to
// reconnect, because a restarted engine may have another address.
func Connect(ctx context.Context, home config.Home, o ConnectOptions) (client.Client, Info, error) {
	cluster, err := findCluster(home)
	if err != nil {
		return nil, Info{}, err
	}
	var (
		c    client.Client
		info Info
	)
	if cluster != nil {
		c, info, err = connectCluster(ctx, home, cluster)
	} else {
		c, info, err = connectEmbedded(ctx, home, o.Start)
	}
	if err != nil {
		return nil, Info{}, err
	}
	if warning := info.BuildWarning(); warning != "" && o.Warn != nil {
		o.Warn(warning)
	}
	return c, info, nil
}

// BuildWarning says what to do if the engine runs another build than this
// process. Otherwise it returns "".
func (i Info) BuildWarning() string {
	exe, err := executable()
	if err != nil || i.Build == "" || i.Build == exe.build {
		return ""
	}
	return fmt.Sprintf("the running engine (pid %d) is another build of baton; "+
		"run `baton down` and the next command starts this one, with running tasks carried over", i.PID)
}

func connectCluster(ctx context.Context, home config.Home, cluster *client.Options) (client.Client, Info, error) {
	info := Info{Address: cluster.HostPort, Namespace: cluster.Namespace, Cluster: true}
	if r, err := probe(home); err == nil && r.Phase == ready && r.serves(cluster) == nil {
		info = r.Info
	}
	c, err := dialCluster(ctx, *cluster, slog.New(slog.DiscardHandler))
	return c, info, err
}

func connectEmbedded(ctx context.Context, home config.Home, start bool) (client.Client, Info, error) {
	for retried := false; ; retried = true {
		info, err := running(ctx, home, start)
		if err == nil {
			err = info.serves(nil)
		}
		if err != nil {
			return nil, Info{}, err
		}
		c, err := enter(ctx, home, &info)
		if err == nil {
			return c, info, nil
		}
		// An engine that has just been killed holds its lock a little longer than
		// its ports.
		if !retried && awaitExit(ctx, home, info.PID, time.Second) == nil {
			continue
		}
		return nil, Info{}, err
	}
}

// enter dials the running embedded engine with the home's key.
func enter(ctx context.Context, home config.Home, info *Info) (client.Client, error) {
	k, err := info.unlock(home)
	if err != nil {
		return nil, err
	}
	c, err := dial(ctx, embedded(*info, k), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, api.Errorf(api.CodeNoEngine,
			"the engine (pid %d) does not answer at %s (%v); see %s, and run `baton down` to stop it",
			info.PID, info.Address, err, logFile(home))
	}
	return c, nil
}

// running returns the home's engine once it is ready.
func running(ctx context.Context, home config.Home, start bool) (Info, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, api.Errorf(api.CodeNoEngine,
		"the engine was not ready after %v; see %s, and run `baton down` to stop it", startTimeout, logFile(home)))
	defer cancel()
	r, err := await(ctx, home, settled)
	switch {
	case err != nil || r.Phase == ready:
		return r.Info, err
	case !start:
		return Info{}, ErrNotRunning
	}
	return launch(ctx, home)
}

func settled(r record) bool { return r.Phase == ready || r.Phase == absent }
