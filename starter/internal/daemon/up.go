package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// Server is an embedded Temporal server that is ready for calls.
type Server interface {
	Address() string
	Namespace() string
	UI() string
	// Shortcut lets a client in the server's process call it without the network.
	Shortcut() grpc.DialOption
	// FailOrphans fails, through a client of the server, all that was started under an identity.
	FailOrphans(ctx context.Context, service workflowservice.WorkflowServiceClient, identity string) error
	Stop() error
}

// Embed starts a server.
type Embed func(context.Context, EmbedOptions) (Server, error)

// EmbedOptions configure an embedded server.
type EmbedOptions struct {
	Dir    string // for its files
	Logger *slog.Logger
	// TLS is for both ends of every gRPC connection.
	TLS *tls.Config
	// Guard goes in front of the Web UI.
	Guard func(http.Handler) http.Handler
}

// UpOptions configure [Up].
type UpOptions struct {
	// Embed is nil in a program that can only be a worker for a cluster.
	Embed Embed
	// Begin, if set, is called once this process owns the home, and end is the last
	// thing that it does.
	Begin func(context.Context) (end func(), err error)
	// Work starts a worker on c. Its agents call Baton as bin.
	Work    func(ctx context.Context, c client.Client, info Info, bin string) (stop func(), err error)
	PassEnv []string // see [KeyNames]
	Logger  *slog.Logger
	// Instrument, if set, adds to the options of the worker's client.
	Instrument func(*client.Options)
	// Ready is called once, when the engine takes work. Its PID is another
	// process's if one was running already.
	Ready func(Info) error
}

// Up makes this process the home's engine until ctx ends, and the process should
// exit when it returns. A home has one worker, so if an engine is running already
// Up returns at once: with an error if o.Embed is nil, since the caller asked for
// one more worker.
func Up(ctx context.Context, home config.Home, o UpOptions) error {
	exe, err := executable()
	if err != nil {
		return err
	}
	e := &engine{UpOptions: o, home: home, info: Info{
		PID:     os.Getpid(),
		Build:   exe.build,
		Started: time.Now().Truncate(time.Second),
		Keys:    KeyNames(os.Environ(), o.PassEnv),
		Path:    os.Getenv("PATH"),
	}}
	err = e.run(ctx)
	if ctx.Err() != nil && !e.worked {
		return nil // it was told to stop while it was starting
	}
	return err
}

type engine struct {
	UpOptions
	home   config.Home
	info   Info
	worked bool
}

func (e *engine) run(ctx context.Context) (err error) {
	cluster, err := findCluster(e.home)
	if err != nil {
		return err
	}
	other, err := e.own(ctx)
	switch {
	case err != nil:
		return err
	case other != nil && e.Embed == nil:
		return api.Errorf(api.CodeNotAllowed,
			"%s already has a worker (pid %d); give each worker its own BATON_HOME, and all of them the same `store` setting",
			e.home.DataDir, other.PID)
	case other != nil:
		if err := other.serves(cluster); err != nil {
			return err
		}
		return e.Ready(*other)
	case cluster == nil && e.Embed == nil:
		return api.Errorf(api.CodeNoEngine,
			"no Temporal cluster is configured, and this program has no server of its own; set TEMPORAL_ADDRESS, or run `baton up`")
	}
	if e.Begin != nil {
		end, err := e.Begin(ctx)
		if err != nil {
			return err
		}
		defer end()
	}
	go trimLogUntilDone(ctx, e.home, e.Logger)
	if cluster != nil {
		return e.workForCluster(ctx, *cluster)
	}

	k, err := ensureKey(e.home, e.Logger)
	if err != nil {
		return err
	}
	e.info.Fingerprint = k.Fingerprint()
	server, err := e.Embed(ctx, EmbedOptions{Dir: e.home.Engine(), Logger: e.Logger, TLS: k.TLS(), Guard: k.WebUI().Guard})
	if err != nil {
		return api.Errorf(api.CodeNoEngine, "%v", err)
	}
	// The worker needs the server to record how its agents stopped.
	defer func() { err = errors.Join(err, server.Stop()) }()
	e.info.Address, e.info.Namespace, e.info.UI = server.Address(), server.Namespace(), server.UI()
	own := e.instrumented(embedded(e.info, k))
	own.Identity = ownIdentity
	c, err := dial(ctx, own, e.Logger, server.Shortcut())
	if err != nil {
		return api.Errorf(api.CodeNoEngine, "the embedded server does not answer at %s: %v", e.info.Address, err)
	}
	e.failOrphans(ctx, server, c)
	return e.work(ctx, c)
}

// own waits until this process owns the home, or returns the engine that does.
func (e *engine) own(ctx context.Context) (other *Info, err error) {
	var (
		won      bool
		claimErr error
	)
	r, err := await(ctx, e.home, func(r record) bool {
		if r.Phase == absent {
			won, claimErr = claim(e.home, e.info)
		}
		return r.Phase == ready || won || claimErr != nil
	})
	switch {
	case claimErr != nil:
		return nil, homeError(e.home, claimErr)
	case won || err != nil:
		return nil, err
	}
	return &r.Info, nil
}

func (e *engine) workForCluster(ctx context.Context, cluster client.Options) error {
	c, err := dialCluster(ctx, e.instrumented(cluster), e.Logger)
	if err != nil {
		return err
	}
	e.info.Address, e.info.Namespace, e.info.Cluster = cluster.HostPort, cluster.Namespace, true
	return e.work(ctx, c)
}

func (e *engine) instrumented(opts client.Options) client.Options {
	if e.Instrument != nil {
		e.Instrument(&opts)
	}
	return opts
}

// work runs a worker until ctx ends, and closes c.
func (e *engine) work(ctx context.Context, c client.Client) error {
	defer c.Close()
	bin, release, err := pin(e.home)
	if err != nil {
		return homeError(e.home, err)
	}
	defer release()
	stop, err := e.Work(ctx, c, e.info, bin)
	if err != nil {
		return err
	}
	defer stop()
	if err := (record{e.info, ready}).write(e.home); err != nil {
		return homeError(e.home, err)
	}
	e.worked = true
	if err := e.Ready(e.info); err != nil {
		return err
	}
	<-ctx.Done()
	e.Logger.Info("stopping; running tasks go on at the next start")
	return record{e.info, stopping}.write(e.home)
}
