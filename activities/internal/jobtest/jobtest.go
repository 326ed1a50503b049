// Package jobtest adds to a [rig.Rig] what the jobs share, which only activities/ may import.
package jobtest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/baton/baton/activities/internal/hosting"
	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/activities/internal/taskfiles"
	"github.com/baton/baton/activities/internal/taskrole"
	"github.com/baton/baton/activities/internal/transcript"
	"github.com/baton/baton/e2e/scripted/rig"
	"github.com/baton/baton/internal/forge"
)

// A Worker has the dependencies from which a test fills in its job's struct.
type Worker struct {
	*rig.Rig
	Roles   taskrole.Reader
	Hosting *hosting.Client // has no forge, until a test sets its Config
	Files   *taskfiles.Manager
	Notes   transcript.Notes
	Waits   *step.Waits
}

// New returns a worker that has no sandbox and trusts every project.
func New(t *testing.T) *Worker {
	t.Helper()
	w := &Worker{Rig: rig.New(t)}
	w.Roles = taskrole.Reader{Store: w.Store, Projects: w.Projects, Agents: w.Agents, Conceal: func(...string) {}}
	w.Hosting = &hosting.Client{
		Store: w.Store, Projects: w.Projects, Boards: w.Boards,
		Connect: func() (forge.Repos, error) { return forge.Open(w.Hosting.Config, w.Programs.Environ) },
	}
	w.Files = &taskfiles.Manager{
		Store: w.Store, Logger: w.Logger, Programs: w.Programs, Projects: w.Projects, Hosting: w.Hosting, Roles: w.Roles, Clones: w.Clones,
	}
	w.Notes, w.Waits = transcript.Notes{Store: w.Store, Logger: w.Logger}, &step.Waits{Store: w.Store}
	return w
}

// Try runs one attempt of an activity in the SDK's test environment. As on a worker, its
// input and result pass through JSON, and its error is classified.
func Try[In, Out any](w *Worker, fn func(context.Context, In) (Out, error), in In) (out Out, _ error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(w.Logger))
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(step.Wrap(w.Waits, fn), activity.RegisterOptions{Name: "Job"})
	result, err := env.ExecuteActivity("Job", in)
	if err == nil {
		err = result.Get(&out)
	}
	return out, err
}

// Run is [Try] for an attempt that must succeed.
func Run[In, Out any](w *Worker, fn func(context.Context, In) (Out, error), in In) Out {
	w.T.Helper()
	out, err := Try(w, fn, in)
	require.NoError(w.T, err)
	return out
}
