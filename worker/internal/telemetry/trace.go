package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"github.com/samber/lo"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
)

// This file fits Temporal's tracing to tasks, which outlive the workers that trace
// them. As it comes, each replay of a run starts a span of its own, and for a root
// that means a new trace.

// tracing is Temporal's interceptor, for tasks only. A board never ends, and its
// trace would take in every tree that it starts.
type tracing struct {
	interceptor.WorkerInterceptorBase
	all interceptor.WorkerInterceptor
	key any // of the current span, in a workflow's context
}

func newTracing(provider trace.TracerProvider) *tracing {
	t := tracer{options: opentelemetry.TracerOptions{
		Tracer: provider.Tracer("baton"), AllowInvalidParentSpans: true,
		DisableSignalTracing: true, DisableQueryTracing: true, DisableUpdateTracing: true,
	}}
	t.Tracer = lo.Must(opentelemetry.NewTracer(t.options)) // It has no way to fail.
	return &tracing{all: interceptor.NewTracingInterceptor(t), key: t.Options().SpanContextKey}
}

func (t *tracing) InterceptActivity(ctx context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	if lo.FromPtr(activity.GetInfo(ctx).WorkflowType).Name != api.TaskWorkflow {
		return next
	}
	return t.all.InterceptActivity(ctx, next)
}

func (t *tracing) InterceptWorkflow(ctx workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	if workflow.GetInfo(ctx).WorkflowType.Name != api.TaskWorkflow {
		return next
	}
	return t.all.InterceptWorkflow(ctx, &updatesInRun{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, key: t.key})
}

// updatesInRun gives Update handlers the span of their run, so that a task which
// queue_task starts is in its caller's trace.
type updatesInRun struct {
	interceptor.WorkflowInboundInterceptorBase
	key, span any
}

func (u *updatesInRun) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	u.span = ctx.Value(u.key)
	return u.Next.ExecuteWorkflow(ctx, in)
}

func (u *updatesInRun) ExecuteUpdate(ctx workflow.Context, in *interceptor.UpdateInput) (any, error) {
	return u.Next.ExecuteUpdate(workflow.WithValue(ctx, u.key, u.span), in)
}

type tracer struct {
	interceptor.Tracer
	options opentelemetry.TracerOptions
}

// StartSpan gives the span of a run the same IDs at each replay.
func (t tracer) StartSpan(o *interceptor.TracerStartSpanOptions) (interceptor.TracerSpan, error) {
	t.options.SpanStarter = func(ctx context.Context, tr trace.Tracer, name string, opts ...trace.SpanStartOption) trace.Span {
		ofRun := o.Operation == "RunWorkflow"
		if ofRun {
			ctx = context.WithValue(ctx, runIDs{}, o.Tags["temporalRunID"])
		}
		_, started := tr.Start(ctx, name, opts...)
		return &span{Span: started, unfinished: ofRun}
	}
	return lo.Must(opentelemetry.NewTracer(t.options)).StartSpan(o)
}

// runIDs makes IDs from the run ID that a context holds under this key, or else at random.
type runIDs struct{}

func (runIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	run, _ := ctx.Value(runIDs{}).(string)
	sum := sha256.Sum256([]byte(cmp.Or(run, rand.Text())))
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

func (r runIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := r.NewIDs(ctx)
	return id
}

// span records an error as its code alone, since a message may hold anything that
// an agent printed.
type span struct {
	trace.Span
	// unfinished keeps back the span of a run that is only leaving this worker's
	// memory, or was only replayed.
	unfinished bool
	judged     bool // its status is settled
}

// finalSpan returns the span of a run that is ending, and lets it be sent.
func finalSpan(ctx workflow.Context) trace.Span {
	current, _ := opentelemetry.SpanFromWorkflowContext(ctx)
	if s, ok := current.(*span); ok {
		s.unfinished = false
	}
	return current
}

// RecordError is the first thing that the interceptor does to end a span.
func (s *span) RecordError(err error, _ ...trace.EventOption) {
	s.judged = true
	if err == nil || workflow.IsContinueAsNewError(err) || temporal.IsCanceledError(err) || errors.Is(err, context.Canceled) {
		return
	}
	code := string(api.CodeInternal)
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		code = cmp.Or(failure.Type(), code)
	}
	s.Span.SetStatus(codes.Error, code)
}

func (s *span) SetStatus(code codes.Code, description string) {
	if !s.judged {
		s.Span.SetStatus(code, description)
	}
}

func (s *span) End(opts ...trace.SpanEndOption) {
	if !s.unfinished {
		s.Span.End(opts...)
	}
}
