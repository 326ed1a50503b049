package step

import (
	"context"
	"sync"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/retry"
)

const (
	// leeway is how late a heartbeat may be: five seconds for its answer, three between
	// SIGTERM and SIGKILL, and one to spare. So a worker that is cut off has stopped
	// its agent before the attempt counts as lost.
	leeway = 9 * time.Second
	// glance is how often a pulse looks whether a heartbeat is due. An activity that ends
	// sooner costs the server nothing.
	glance = time.Second
	// brief is how long an activity with no Heed leaves the history unread, and sends a heartbeat at each
	// glance. A few of those cost less than the history of a board or a large plan, read for every step.
	brief = 5 * time.Second
	// fresh is an age at which an attempt is far from its heartbeat time-out. The server's
	// clock gives its start, so a worker whose own clock is off takes none for fresh.
	fresh = time.Second
)

// A Pulse sends an activity's heartbeats, as seldom as their time-out allows, because
// each is a write to the server's database. Only the answer to one cancels an activity, so the
// pulse also follows the workflow's history, and sends one as soon as that has news for it.
type Pulse struct {
	// Progress is what a heartbeat says. A change of its Waiting is sent at once.
	Progress func() api.Progress
	// Urgent, if set, is asked once a second whether a heartbeat should go now.
	Urgent func() bool
	// Answered, if set, is told when a heartbeat was sent whose answer did not end the activity.
	Answered func(sent time.Time)
	// Heed, if set, is given each event of the history, perhaps more than once, and nil
	// whenever no more can be read.
	Heed func(*history.HistoryEvent)
}

// Start keeps the activity alive until stop is called, also after ctx has ended, since
// a cancelled attempt still saves its work.
func (p Pulse) Start(ctx context.Context) (stop func()) {
	info := activity.GetInfo(ctx)
	if info.HeartbeatTimeout == 0 {
		return func() {}
	}
	return p.start(ctx, info,
		func(progress api.Progress) { activity.RecordHeartbeat(context.WithoutCancel(ctx), progress) },
		func(ctx context.Context) client.HistoryEventIterator {
			run := info.WorkflowExecution
			return activity.GetClient(ctx).GetWorkflowHistory(ctx, run.ID, run.RunID, true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		})
}

func (p Pulse) start(ctx context.Context, info activity.Info, send func(api.Progress), read func(context.Context) client.HistoryEventIterator) (stop func()) {
	interval, sent, waiting := info.HeartbeatTimeout-leeway, time.Now(), ""
	began, followAfter := sent, lo.Ternary(p.Heed == nil, brief, glance)
	glances := time.NewTicker(glance)
	beat := func() {
		glances.Reset(glance)
		progress := p.Progress()
		sent, waiting = time.Now(), progress.Waiting
		if send(progress); p.Answered != nil && ctx.Err() == nil {
			p.Answered(sent)
		}
	}
	due := func() bool {
		return p.Urgent != nil && p.Urgent() || time.Since(began) < followAfter || clock.Since(sent) > interval-glance/2 || p.Progress().Waiting != waiting
	}
	if time.Since(info.StartedTime).Abs() > fresh {
		beat() // It ends ctx at once if the workflow gave up on the attempt before it got here.
	}

	ctx, unfollow := context.WithCancel(ctx)
	news, quit := make(chan struct{}, 1), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for wait := followAfter; retry.Pause(ctx, wait); wait = glance {
			p.follow(ctx, read(ctx), info.ActivityID, news)
		}
	})
	running.Go(func() {
		for {
			select {
			case <-glances.C:
				if due() {
					beat()
				}
			case <-news:
				beat()
			case <-quit:
				return
			}
		}
	})
	return func() {
		close(quit)
		unfollow()
		running.Wait()
	}
}

// follow reads a run's history from its start. It gives news when that cancels or ends the
// activity, and when there is no more to read, as after a termination.
func (p Pulse) follow(ctx context.Context, events client.HistoryEventIterator, activityID string, news chan<- struct{}) {
	heed := p.Heed
	if heed == nil {
		heed = func(*history.HistoryEvent) {}
	}
	tell := func() {
		select {
		case news <- struct{}{}:
		default:
		}
	}
	var scheduled int64
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			break
		}
		heed(event)
		if event.GetActivityTaskScheduledEventAttributes().GetActivityId() == activityID {
			scheduled = event.GetEventId()
		} else if scheduled != 0 && stopped(event) == scheduled {
			tell()
		}
	}
	if ctx.Err() == nil {
		heed(nil)
		tell()
	}
}

// stopped returns the event that scheduled the activity which e cancels or ends, or zero.
func stopped(e *history.HistoryEvent) int64 {
	return max(
		e.GetActivityTaskCancelRequestedEventAttributes().GetScheduledEventId(),
		e.GetActivityTaskCanceledEventAttributes().GetScheduledEventId(),
		e.GetActivityTaskTimedOutEventAttributes().GetScheduledEventId(),
		e.GetActivityTaskFailedEventAttributes().GetScheduledEventId(),
		e.GetActivityTaskCompletedEventAttributes().GetScheduledEventId(),
	)
}
