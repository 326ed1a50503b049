package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/steer"
	"github.com/baton/baton/internal/tools"
)

// Propose implements [tools.Host].
func (t *attempt) Propose(ctx context.Context, pull api.Pull) (p tools.Proposed, err error) {
	before, taken := t.Pull, t.Holding()
	s := shipment{task: t.Task, work: t.Work.Workspace, pull: pull, merge: t.mergePushed}
	if s.branch, s.issue, err = t.headOf(ctx, t.Task, taken, before); err != nil {
		return p, err
	}
	if before.Branch == s.branch {
		pull.URL, pull.Number, pull.Branch = before.URL, before.Number, before.Branch
	}
	// The record also shows that this attempt is still the task's.
	if err := t.recordPull(ctx, pull); err != nil {
		return p, err
	}
	if t.desk.merging() || len(t.desk.merge.Files) > 0 {
		err = api.Errorf(api.CodeMergeConflict, "nothing is pushed in a turn that resolves conflicts")
	} else if s.work.Commit, err = t.Save(ctx); err == nil {
		p, err = t.publish(ctx, s)
	}
	if err != nil {
		if api.AsError(err).Code == api.CodeBadArgument {
			return p, errors.Join(err, t.recordPull(ctx, before))
		}
		return p, fmt.Errorf("%w. Your work is safe, and Baton tries again when your task ends done; you may end your turn", err)
	}
	if p.Warning != "" {
		t.desk.warn(p.Warning)
	}
	pull.URL, pull.Number, pull.Branch = p.URL, p.Number, s.branch
	if err := t.attach(ctx, t.Task, taken, s.issue, p.URL); err != nil {
		return p, err
	}
	return p, t.recordPull(ctx, pull)
}

func (d *desk) warn(warning string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.warnings = append(d.warnings, warning)
}

func (t *attempt) mergePushed(ctx context.Context, pushed api.Source) (string, error) {
	if err := t.visit.send(ctx, pushed.Commit); err != nil {
		return "", err
	}
	if _, err := t.Adopt(ctx, []api.Source{pushed}); err != nil {
		return "", err
	}
	return t.Save(ctx)
}

func (t *attempt) recordPull(ctx context.Context, pull api.Pull) error {
	pull.Attempt = t.Attempt
	_, err := steer.Update(ctx, t.opts.Client, t.thisRun(), api.PullUpdate, pull)
	if err == nil {
		t.Pull = pull
	} else if api.AsError(err).Code == api.CodeStaleAttempt {
		t.Abandon()
	}
	return err
}
