package worker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"github.com/samber/lo/parallel"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/worker"

	"github.com/baton/baton/activities"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
)

// rescanEvery is how soon a worker notices that an agent CLI has come or gone.
const rescanEvery = 2 * time.Second

// agentQueues polls the queue of each backend that the worker has.
type agentQueues struct {
	Options
	activities *activities.Set
	options    worker.Options
	pollers    map[string]worker.Worker // by backend
	leaving    sync.WaitGroup
}

// pollAgentQueues takes turns until stop is called, which drains every queue.
func pollAgentQueues(o Options, a *activities.Set, options worker.Options) (stop func(), _ error) {
	q := &agentQueues{Options: o, activities: a, options: options, pollers: map[string]worker.Worker{}}
	others, err := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{})
	if err != nil {
		return nil, err
	}
	q.options.Tuner, err = worker.NewCompositeTuner(worker.CompositeTunerOptions{
		ActivitySlotSupplier:        &slots{max: o.Settings.Worker.MaxAgents, choose: q.mostUrgent},
		WorkflowSlotSupplier:        others.GetWorkflowTaskSlotSupplier(),
		LocalActivitySlotSupplier:   others.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier:           others.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: others.GetSessionActivitySlotSupplier(),
	})
	if err == nil {
		err = q.rescan()
	}
	if err != nil {
		q.stop()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	if o.Cluster { // The embedded engine's worker has every backend from the start.
		following.Go(func() { q.follow(ctx) })
	}
	return func() {
		cancel()
		following.Wait()
		q.stop()
	}, nil
}

// rescan makes the pollers match the backends.
func (q *agentQueues) rescan() error {
	gone, found := lo.Difference(lo.Keys(q.pollers), q.activities.Backends())
	for _, backend := range gone {
		q.Logger.Warn("no longer taking turns: the backend's program is gone", "backend", backend)
		q.leaving.Go(q.pollers[backend].Stop)
		delete(q.pollers, backend)
	}
	for _, backend := range found {
		options := q.options
		// No workflow runs on these queues. The workflow poller is for [tree.Offered],
		// since a worker stops asking for turns while its slots are full.
		options.DisableWorkflowWorker = backend == api.BackendCommand
		poller := worker.New(q.Client, api.AgentQueueOf(backend), options)
		q.activities.RegisterAgents(poller)
		if err := poller.Start(); err != nil {
			return fmt.Errorf("take turns for the backend %s: %w", backend, err)
		}
		q.pollers[backend] = poller
	}
	return nil
}

// follow rescans until ctx ends.
func (q *agentQueues) follow(ctx context.Context) {
	for retry.Pause(ctx, rescanEvery) {
		if err := q.rescan(); err != nil {
			q.Logger.Warn("cannot take a new backend's turns yet", "error", err)
		}
	}
}

func (q *agentQueues) stop() {
	for _, poller := range q.pollers {
		q.leaving.Go(poller.Stop)
	}
	q.leaving.Wait()
}

// mostUrgent returns the queue whose next turn has the highest priority, and then
// is the oldest. Temporal orders turns only within a queue. If the server does not
// tell, it is the first, which has waited longest for a slot.
func (q *agentQueues) mostUrgent(queues []string) (queue string, backlog bool) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	type head struct {
		queue string
		key   int32 // lower goes first
		age   time.Duration
	}
	heads := parallel.Map(queues, func(queue string, _ int) head {
		described, _ := q.Client.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: q.Namespace, TaskQueue: &taskqueue.TaskQueue{Name: queue, Kind: enums.TASK_QUEUE_KIND_NORMAL},
			TaskQueueType: enums.TASK_QUEUE_TYPE_ACTIVITY, ReportStats: true,
		})
		h := head{queue: queue, key: math.MaxInt32}
		for key, stats := range described.GetStatsByPriorityKey() {
			if stats.GetApproximateBacklogCount() > 0 && key < h.key {
				h.key, h.age = key, stats.GetApproximateBacklogAge().AsDuration()
			}
		}
		return h
	})
	first := slices.MinFunc(heads, func(a, b head) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(b.age, a.age)) })
	return first.queue, first.key != math.MaxInt32
}
