package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// cover books what a running agent has used, and finds the money for its next call.
func (t *task) cover(ctx workflow.Context, reading api.Usage) {
	t.signals++
	policy.Spend(&t.State, reading)
	t.raise(ctx, policy.NeedForTurn(&t.State))
	t.covered = max(t.covered, reading.Cost)
}

func (t *task) allowance() (api.Allowance, error) {
	return api.Allowance{Cost: policy.Allowance(&t.State).Cost, Reading: t.covered}, nil
}

// awaitTopUp answers once cover has dealt with a reading, or the attempt that sent it is over.
func (t *task) awaitTopUp(ctx workflow.Context, u api.TopUp, reply api.Reply) api.Reply {
	steady, _ := workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(steady, func() bool { // Fails only on a cancel.
		reply.Refusal = policy.AwaitTopUp(&t.State, u).Refusal
		return t.covered >= u.Reading || reply.Refusal != nil
	})
	return reply
}

// raise asks the task's parent to bring its share up to need, and waits for the
// answer, which may be less. The turn and the scheduler ask one at a time. A parent
// that is gone cancels its children, and that ends the wait too.
func (t *task) raise(ctx workflow.Context, need api.Money) {
	wanted := func() bool { return need > t.Share && policy.MayAsk(&t.State) && !t.Closing }
	if workflow.Await(ctx, func() bool { return !t.raising || !wanted() }) != nil || !wanted() {
		return
	}
	t.raising = true
	defer func() { t.raising = false }()
	if workflow.SignalExternalWorkflow(ctx, t.Parent, "", api.AskSignal, api.Share{Child: t.ID, Amount: need}).Get(ctx, nil) != nil {
		return
	}
	answers := workflow.GetSignalChannel(ctx, api.ShareSignal)
	_ = workflow.Await(ctx, func() bool { return answers.Len() > 0 || t.Closing })
	answer, _ := receive[api.Share](answers)
	t.Share = max(t.Share, answer.Amount)
}

// answer gives a child what it can of the share that it asks for, going to this
// task's own parent first if it has too little.
func (t *task) answer(ctx workflow.Context, ask api.Share) {
	i, ok := t.childIndex(ask.Child)
	if !ok || !t.Children[i].Started || t.Children[i].Queued {
		return
	}
	t.raise(ctx, policy.NeedFor(&t.State, i, ask.Amount))
	t.Children[i].Share = policy.Offer(&t.State, i, ask.Amount)
	workflow.SignalExternalWorkflow(ctx, ask.Child, "", api.ShareSignal, api.Share{Child: ask.Child, Amount: t.Children[i].Share})
}
