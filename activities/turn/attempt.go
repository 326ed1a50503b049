package turn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/activities/internal/taskfiles"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/backends"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/gateway"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/proxy"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/tools"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// attempt is one attempt of a turn, on the worker that runs it.
type attempt struct {
	*Activities
	api.TurnInput
	runID    string
	recorder *recorder
	visit    *taskfiles.Visit
	workdir  *workdir
	ahead    *workspace.Tree // the worktree, if it was opened while the issue was being claimed
	claim    board.Claim     // once the attempt has claimed that issue
	claimed  time.Time
	secured  *api.Work // set once the work is closed, and the checkpoint says so

	// running ends when the agent is to stop, and stop gives the cause.
	running   context.Context
	stop      context.CancelCauseFunc
	process   atomic.Pointer[process.Process]
	over      atomic.Bool  // the agent has been told to end its turn
	lateCalls atomic.Int32 // its tool calls since then
	nudged    atomic.Bool  // the task may have a nudge that has not been seen
	watchdog  watchdog
	// refused is why the agent's latest result was not taken.
	refused atomic.Pointer[api.Error]
	secrets agent.Secrets
	// refusals has the hosts that the agent was kept from.
	refusals proxy.Refusals
	standing standing
	replaced *api.Conversation // another CLI's, which this attempt's takes the place of

	claiming sync.Mutex // guards Taken

	purse   purse
	gateway *gateway.Gateway
	// vouched is when the engine was last known to count the attempt as live.
	vouched atomic.Pointer[time.Time]
	// unsecured is why a model call waits for the store, if one does.
	unsecured atomic.Pointer[string]
}

func newAttempt(a *Activities, in api.TurnInput, runID string) *attempt {
	t := &attempt{Activities: a, TurnInput: in, runID: runID, recorder: newRecorder(a.Store, in)}
	t.recorder.epitaph = filepath.Join(a.Programs.Scratch, ".died")
	t.purse.open(in)
	t.vouch(time.Now())
	t.gateway = gateway.New(a.Programs.Prices, till{t})
	return t
}

func (t *attempt) thisRun() api.Run { return api.Run{ID: t.Task.ID, RunID: t.runID} }

// converse runs the agent, and stores how that ended before anything else can fail.
func (t *attempt) converse(ctx context.Context) (api.TurnResult, error) {
	t.running, t.stop = context.WithCancelCause(ctx)
	defer t.gateway.Close(0)
	defer t.stop(nil)
	backend, err := backends.Of(t.Programs.Backends, t.Task.Role)
	if err != nil {
		return api.TurnResult{}, err
	}
	snapshot, role, err := t.Roles.Of(ctx, t.Task)
	if err != nil {
		return api.TurnResult{}, err
	}
	// It is told of the check that it will meet.
	if policy.Answerable(t.Task, t.Holding()) {
		role.Verify = snapshot.VerifyOf(role)
	}
	// Only now is the backend of a helper or a queued task known.
	if _, err := agent.Limits(t.Task.Role.Grant.Backend, backend, role); err != nil {
		return api.TurnResult{}, err
	}
	defer t.Forks.Running(t.Task.Key, t.workdir.snapshot)()
	token, revoke := t.Tools.Admit(tools.Attempt{TurnInput: t.TurnInput, RunID: t.runID, Snapshot: snapshot, Verifies: len(role.Verify) > 0, Hide: t.secrets.Hide, Host: t})
	defer revoke()
	defer os.RemoveAll(t.Programs.ScratchOf(t.Task.Key))
	turn, err := t.setUp(ctx, snapshot, role, backend, token)
	if err != nil {
		return api.TurnResult{}, err
	}
	post, waiting, err := t.newInbox(ctx)
	if err != nil {
		return api.TurnResult{}, err
	}
	turn.Nudges, turn.Inbox, turn.Heard = waiting, post.inbox, post.hear
	if t.Route.Switched != "" {
		t.Event(api.Event{Kind: api.EventNote, Text: "Here " + t.Route.Switched + "."})
	}
	if turn.Message != "" {
		t.Event(api.Event{Kind: api.EventMessage, Text: turn.Message})
	}
	if t.workdir.tree != nil {
		if err := t.workdir.tree.BeginAttempt(t.Attempt); err != nil {
			return api.TurnResult{}, err
		}
	}
	if err := t.recorder.begin(ctx, t.workdir.conflicted); err != nil {
		return api.TurnResult{}, err
	}

	// A script may rightly say nothing, or the same thing again, until it is done.
	if o := snapshot.Settings.Orchestration; t.Task.Role.Grant.Backend != api.BackendCommand {
		t.watchdog.arm(time.Duration(o.MaxSilenceSecs)*time.Second, o.MaxRepeats)
	}
	stopWatching, stopPolling, stopSaving := t.watch(ctx), post.watchInbox(), t.autosave()
	ended := t.runAgent(backend, turn)
	ended.Warnings = slices.Concat(ended.Warnings, turn.Setup.Warnings(), t.refusals.Told())
	ended = t.closeGateway(ctx, ended)
	stopWatching()
	stopPolling()
	stopSaving()
	revoke()

	steady := context.WithoutCancel(ctx)
	result, err := t.conclude(steady, ended)
	if err == nil && result.Stop == api.StopFinished && t.visit != nil {
		err = t.secure(ctx)
	}
	if err != nil {
		return result, err
	}
	result.Heard = post.delivered()
	return result, t.recorder.end(steady, result)
}

func (t *attempt) setUp(ctx context.Context, snapshot *roles.Snapshot, role *roles.Role, backend agent.Backend, token string) (turn agent.Turn, err error) {
	prompt, err := t.Store.Text(ctx, t.Task.Prompt)
	if err != nil {
		return turn, err
	}
	vars := roles.Vars{Prompt: prompt, ProjectName: filepath.Base(t.Projects.Tracker().Dir(ctx, t.Task.Project))}
	notice, err := t.issueVars(ctx, &vars)
	if err != nil {
		return turn, err
	}
	briefing, err := t.brief(ctx, role.Prompt(vars))
	if err != nil {
		return turn, err
	}
	briefing.Notice = notice
	if briefing.Changes, err = t.changes(ctx, role); err != nil {
		return turn, err
	}
	grant, scratch := t.Task.Role.Grant, t.Programs.ScratchOf(t.Task.Key)
	turn = agent.Turn{
		Role: role, Model: grant.Model, ReadOnly: grant.ReadOnly,
		MaxCalls: t.Allowance.Calls - t.recorder.progress().Used.Calls,
		Dir:      t.workdir.dir, Scratch: scratch,
		SystemPromptFile: filepath.Join(scratch, "system-prompt.md"), ToolsURL: t.Tools.URL(),
		Message: briefing.Message(), Recap: briefing.Recap(),
		Observer: t, Secrets: &t.secrets,
	}
	if err := t.configure(ctx, &turn, snapshot, backend); err != nil {
		return turn, err
	}
	if err := t.divert(backend, &turn); err != nil {
		return turn, err
	}
	turn.Env = append(turn.Env,
		api.EnvTaskID+"="+t.Task.ID,
		api.EnvResumes+"="+strconv.Itoa(t.Resumes),
		api.EnvTurn+"="+strconv.Itoa(t.Number),
		api.EnvMCPURL+"="+turn.ToolsURL,
		api.EnvMCPToken+"="+token,
		api.EnvBin+"="+t.Programs.Bin,
		api.EnvSystemPrompt+"="+turn.SystemPromptFile,
	)
	if t.Task.Is(api.KindScript) {
		if err := t.feedScript(ctx, &turn, snapshot); err != nil {
			return turn, err
		}
	}
	t.recall(ctx, &turn)
	if err := t.Waits.Outlast(ctx, func() error { return os.MkdirAll(scratch, 0o700) }); err != nil {
		return turn, err
	}
	turn.Confined = t.Programs.Confined()
	programs := t.Programs.WithPath(snapshot.Path)
	at := program.Scope{Key: t.Task.Key, Project: t.Task.Project, Tree: t.workdir.tree, ReadOnly: turn.ReadOnly, Network: t.network(snapshot, backend, turn)}
	if grant.Backend != api.BackendCommand {
		if turn.Fallback, err = programs.Fallback(ctx, snapshot, at, func() agent.StateAccess { return agent.StateAccessOf(backend, turn) }); err != nil {
			return turn, err
		}
	}
	turn.Launch = t.launcher(programs, backend, turn, at)
	system := snapshot.SystemPrompt(role, vars)
	if t.Programs.Confined() {
		system += sandboxPrompt
	}
	if t.Programs.Isolated() {
		system += networkPrompt
	}
	return turn, t.Waits.Outlast(ctx, func() error { return os.WriteFile(turn.SystemPromptFile, []byte(system), 0o600) })
}

// watch keeps the agent's time and writes its transcript, and stops the agent
// when its time is up or it has long been silent.
func (t *attempt) watch(ctx context.Context) (stop func()) {
	last := time.Now()
	pass := func() {
		// A gap of many ticks is a machine that slept, and the agent slept too.
		ran := min(time.Since(last), 8*tick)
		if t.unsecured.Load() == nil {
			t.recorder.pass(ran)
		}
		if stall := t.watchdog.pass(ran); stall != nil {
			t.stop(stall)
		}
		last = time.Now()
	}
	stopTicking := step.Every(tick, func() {
		pass()
		if err := t.recorder.flush(store.Hurry(ctx)); errors.Is(err, store.ErrSuperseded) {
			t.stop(err)
		} else if err != nil && ctx.Err() == nil {
			t.Logger.Warn("cannot store a transcript yet", "task", t.Task.ID, "error", err)
		}
		if used := t.recorder.progress().Used; used.Millis >= t.Allowance.Millis {
			t.stop(policy.Exceeded(used, t.Allowance, t.Task.Role.Limits))
		}
	})
	stopHeeding := step.Every(tick, t.heedRecall)
	return func() {
		stopHeeding()
		stopTicking()
		pass()
	}
}

// conclude says what the end of the agent's run means for the turn.
func (t *attempt) conclude(ctx context.Context, ended agent.Result) (r api.TurnResult, err error) {
	r.Warnings = slices.Concat(ended.Warnings, t.recorder.warnings())
	if r.Text, err = t.Store.PutText(ctx, ended.Text); err != nil {
		return r, err
	}
	if c := ended.Conversation; len(c.Data) > 0 {
		r.Conversation.ID = c.ID
		if r.Conversation.Ref, err = t.Store.Put(ctx, c.Data); err != nil {
			return r, err
		}
	}

	cause, stopped := ended.Err, errors.Is(ended.Err, context.Canceled)
	if stopped {
		cause = context.Cause(t.running)
	}
	// Its last words are not the result that it meant to give.
	if refusal := t.refused.Load(); cause == nil && refusal != nil && !t.over.Load() {
		cause = fmt.Errorf("the agent's result was refused, and it ended without giving another: %w", refusal)
	}
	failure, coded := errors.AsType[*api.Error](cause)
	switch {
	// An agent that has handed in its work has lost only its goodbye.
	case cause == nil, errors.Is(cause, errNudged), t.over.Load() && (stopped || coded && failure.Code != api.CodeAgentFailed):
		r.Stop = api.StopFinished
	case stopped && !coded, coded && failure.Code == api.CodeWorkerLost:
		r.Stop = api.StopInterrupted
	case stopped, coded && failure.Code == api.CodeMemoryLimit:
		r.Stop, r.Error = api.StopLimit, failure
	default:
		r.Stop, r.Error = api.StopFailed, api.AsError(cause)
	}
	t.settleChoice(&r)
	if coded && agent.Refused(failure.Code) {
		return t.park(ctx, r, failure, ended.Limit)
	}
	return r, nil
}

// sandboxPrompt spares an agent the calls that it would spend on finding this out.
const sandboxPrompt = `

## Sandbox

You run in a sandbox. You can write in your working directory, in $TMPDIR, which is emptied after each turn, and in a private $HOME that has the user's tools and none of their credentials. Package managers work. A check of your work does not get what you install in $HOME, so declare each dependency in the project's files. Do not try to get round the sandbox; if it keeps you from the task, say what you needed.
`
