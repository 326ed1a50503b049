// Package activities is everything that a workflow has a worker do for it:
// reading a project, running an agent, merging, and storing a task's record.
// Every activity is safe to repeat.
package activities

import (
	"context"
	"log/slog"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/backends"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/tools"
	"github.com/baton/baton/roles"
)

// Options are what the activities of one worker depend on.
type Options struct {
	Client client.Client
	Store  *store.Store
	Logger *slog.Logger

	// Cluster is set when other workers may share the work.
	Cluster bool
	// MaxAgents bounds the turns and checks that run at once.
	MaxAgents int
	Telemetry Telemetry

	// Clones is a directory that no other worker uses.
	Clones   string
	Programs program.Options
	Forge    forge.Config
	Projects projects.Finder

	// Snapshot reads the roles and settings of a request's project, and refuses a
	// project that is missing or untrusted.
	Snapshot func(context.Context, api.Request) (*roles.Snapshot, error)
	// Apply makes the board of a project that has none, from the project's files.
	Apply func(ctx context.Context, project string) error
}

// Activities holds one worker's activities.
type Activities struct {
	opts        Options
	programs    *program.Runner
	agents      backends.Set
	tools       *tools.Server
	forge       func() (forge.Forge, error)
	holds       *holds
	seats       seats
	slots       *semaphore.Weighted
	stalls      sync.Map // task token -> why the activity waits
	stopTidying func()
	desks       sync.Map // task key -> the *desk of its running agent
}

// New starts the tool server, and starts to follow the Control workflow.
func New(o Options) (*Activities, error) {
	o.Store = o.Store.Patient()
	server, err := tools.Listen(o.Client, o.Store, o.Telemetry.Refused)
	if err != nil {
		return nil, err
	}
	o.Programs.Projects, o.Programs.WhenStopping = o.Projects, whenWorkerStops
	a := &Activities{opts: o, programs: program.NewRunner(o.Programs, o.Logger)}
	a.agents = backends.Set{Path: process.Getenv(o.Programs.Environ, "PATH"), Custom: o.Programs.Custom}
	if o.Cluster {
		a.agents = a.agents.Among(o.Client)
	}
	admit(&a.opts, a.programs)
	a.forge = sync.OnceValues(func() (forge.Forge, error) { return forge.Open(o.Forge, o.Programs.Environ) })
	a.tools, a.slots, a.holds = server, semaphore.NewWeighted(int64(o.MaxAgents)), followHolds(o.Client, o.Logger)
	a.stopTidying = a.tidy()
	return a, nil
}

// Close undoes New. The workers must have stopped.
func (a *Activities) Close() error {
	a.stopTidying()
	a.holds.close()
	return a.tools.Close()
}

// Register adds the activities, under their durable names, to the worker of the task queue.
func (a *Activities) Register(tasks worker.ActivityRegistry) {
	add(tasks, api.PrepareActivity, step(a, a.prepare))
	add(tasks, api.MergeActivity, step(a, a.merge))
	add(tasks, api.RestoreActivity, step(a, a.restore))
	add(tasks, api.SalvageActivity, step(a, a.salvage))
	add(tasks, api.LaunchActivity, step(a, a.launchJob))
	add(tasks, api.SurveyActivity, step(a, a.survey))
	add(tasks, api.ArchiveActivity, step(a, a.archive))
	add(tasks, api.LoadCardsActivity, step(a, a.loadCards))
	add(tasks, api.SaveCardsActivity, a.saveCards)
	add(tasks, api.FireActivity, step(a, a.fire))
	add(tasks, api.FinishActivity, a.finish)
	add(tasks, api.NotifyActivity, step(a, a.notify))
}

// RegisterAgents adds those that need an agent slot to the worker of an agent queue.
func (a *Activities) RegisterAgents(agents worker.ActivityRegistry) {
	add(agents, api.CheckActivity, step(a, inSlot(a, a.check)))
	add(agents, api.TurnActivity, a.turn)
}

func add(r worker.ActivityRegistry, name string, fn any) {
	r.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
}

// admit makes the reading of a project, with which every root starts, refuse or warn.
func admit(o *Options, programs *program.Runner) {
	read := o.Snapshot
	o.Snapshot = func(ctx context.Context, r api.Request) (*roles.Snapshot, error) {
		if programs.Refusal != nil {
			return nil, programs.Refusal
		}
		snapshot, err := read(ctx, r)
		if err == nil && programs.Warning != "" {
			snapshot.Warnings = append(snapshot.Warnings, programs.Warning)
		}
		return snapshot, err
	}
}

// Backends lists the backends whose turns this worker should take now.
func (a *Activities) Backends() []string { return a.agents.Taken() }
