package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/tree"
)

const (
	// censusLife is how long an answer is used again, so that no number of scrapers
	// can load the engine.
	censusLife = 5 * time.Second
	// censusTimeout leaves time to answer within Prometheus's default of 10 s.
	censusTimeout = 7 * time.Second
	boardReaders  = 4
)

var (
	tasksDesc      = prometheus.NewDesc("baton_tasks", "Tasks of the namespace that have started and not ended.", []string{"role", "status"}, nil)
	depthDesc      = prometheus.NewDesc("baton_queue_depth", "Open issues that wait for a role, over all boards.", []string{"role"}, nil)
	ageDesc        = prometheus.NewDesc("baton_queue_age_seconds", "Age of the oldest open issue that waits for a role.", []string{"role"}, nil)
	backlogDesc    = prometheus.NewDesc("baton_backlog", "Turns and checks that wait for a slot, as Temporal estimates them.", []string{"task_queue"}, nil)
	backlogAgeDesc = prometheus.NewDesc("baton_backlog_age_seconds", "How long the oldest of the backlog has waited.", []string{"task_queue"}, nil)
	censusDesc     = prometheus.NewDesc("baton_census_ok", "1 if the engine answered for this part, whose metrics are otherwise left out.", []string{"part"}, nil)
)

// census asks the engine how things stand, when it is scraped. No worker could keep
// these numbers itself, as tasks move between workers and outlive them. Every worker
// reports the same ones.
type census struct {
	client    client.Client
	namespace string
	queues    []string
	role      func(string) string
	logger    *slog.Logger

	mu    sync.Mutex
	taken time.Time
	last  []prometheus.Metric
}

// Describe implements [prometheus.Collector].
func (*census) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{tasksDesc, depthDesc, ageDesc, backlogDesc, backlogAgeDesc, censusDesc} {
		out <- desc
	}
}

// Collect implements [prometheus.Collector].
func (c *census) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) > censusLife {
		c.last = c.take()
		c.taken = time.Now()
	}
	for _, m := range c.last {
		out <- m
	}
}

func (c *census) take() []prometheus.Metric {
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	parts := []struct {
		name string
		read func(context.Context) ([]prometheus.Metric, error)
	}{{"tasks", c.tasks}, {"queues", c.boards}, {"backlog", c.backlog}}

	found := make([][]prometheus.Metric, len(parts))
	var reading sync.WaitGroup
	for i, part := range parts {
		reading.Go(func() {
			metrics, err := part.read(ctx)
			if err != nil {
				c.logger.Warn("a part of the metrics is left out", "part", part.name, "error", err)
				metrics = nil // A partial count would pass for a true one.
			}
			found[i] = append(metrics, gauge(censusDesc, lo.Ternary(err == nil, 1.0, 0), part.name))
		})
	}
	reading.Wait()
	return lo.Flatten(found)
}

func (c *census) tasks(ctx context.Context) (metrics []prometheus.Metric, _ error) {
	counts := map[[2]string]float64{}
	err := c.eachOpen(ctx, api.TaskWorkflow, func(run *workflowpb.WorkflowExecutionInfo) {
		switch status := cmp.Or(api.Status(tree.Attribute(run, api.AttrStatus)), api.StatusPending); status {
		case api.StatusPending, api.StatusRunning, api.StatusWaiting:
			counts[[2]string{c.role(tree.Attribute(run, api.AttrRole)), string(status)}]++
		}
	})
	for labels, n := range counts {
		metrics = append(metrics, gauge(tasksDesc, n, labels[:]...))
	}
	return metrics, err
}

func (c *census) boards(ctx context.Context) (metrics []prometheus.Metric, _ error) {
	var ids []string
	if err := c.eachOpen(ctx, api.BoardWorkflow, func(run *workflowpb.WorkflowExecutionInfo) {
		ids = append(ids, run.GetExecution().GetWorkflowId())
	}); err != nil {
		return nil, err
	}
	overviews := make([]api.Overview, len(ids))
	var readers errgroup.Group
	readers.SetLimit(boardReaders)
	for i, id := range ids {
		readers.Go(func() error {
			answer, err := c.client.QueryWorkflow(ctx, id, "", api.OverviewQuery)
			if err != nil {
				return fmt.Errorf("query %s: %w", id, err)
			}
			return answer.Get(&overviews[i])
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	depths, ages := map[string]float64{}, map[string]float64{}
	for _, o := range overviews {
		for _, q := range o.Queues {
			role := c.role(q.Role)
			depths[role] += float64(q.Depth)
			ages[role] = max(ages[role], time.Since(q.Oldest).Seconds())
		}
	}
	for role, depth := range depths {
		metrics = append(metrics, gauge(depthDesc, depth, role), gauge(ageDesc, ages[role], role))
	}
	return metrics, nil
}

func (c *census) backlog(ctx context.Context) (metrics []prometheus.Metric, _ error) {
	for _, queue := range c.queues {
		described, err := c.client.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace: c.namespace, TaskQueue: &taskqueue.TaskQueue{Name: queue}, TaskQueueType: enums.TASK_QUEUE_TYPE_ACTIVITY, ReportStats: true,
		})
		if err != nil {
			return nil, fmt.Errorf("describe the task queue %s: %w", queue, err)
		}
		stats := described.GetStats()
		metrics = append(metrics,
			gauge(backlogDesc, float64(stats.GetApproximateBacklogCount()), queue),
			gauge(backlogAgeDesc, stats.GetApproximateBacklogAge().AsDuration().Seconds(), queue))
	}
	return metrics, nil
}

// eachOpen visits each running workflow of a type once, also one that the list has
// twice because it is just continuing as new.
func (c *census) eachOpen(ctx context.Context, workflowType string, visit func(*workflowpb.WorkflowExecutionInfo)) error {
	seen := map[string]bool{}
	for run, err := range tree.Runs(ctx, c.client, fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running'", workflowType)) {
		if err != nil {
			return fmt.Errorf("list the %s workflows: %w", workflowType, err)
		}
		if id := run.GetExecution().GetWorkflowId(); !seen[id] {
			seen[id] = true
			visit(run)
		}
	}
	return nil
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
