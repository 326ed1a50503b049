package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/samber/lo"
)

// Snapshot returns a commit of the files as they are now, on top of the task's
// branch and the agent's commits. Unlike any other method it may be called while the agent runs, and from
// another process: it uses an index of its own and moves no ref.
func (t *Tree) Snapshot(ctx context.Context, message string) (commit string, err error) {
	defer classify(&err)
	tip, err := t.git().resolve(ctx, t.ref())
	if err != nil {
		return "", err
	}
	if exists(t.note(setupBegunNote)) {
		return cmp.Or(readLine(t.note(setupBegunNote)), tip), nil
	}
	if exists(t.note(checkingNote)) {
		return tip, nil
	}
	g, done, err := t.spareIndex()
	if err != nil {
		return "", err
	}
	defer done()
	if tip, err = t.glimpse(ctx, g.env, tip); err != nil {
		return "", err
	}
	l, err := t.scan(ctx, scanOptions{g: g, head: tip, live: true})
	if err != nil {
		return "", err
	}
	now, err := l.stage(ctx)
	if err != nil {
		return "", err
	}
	if before, err := g.output(ctx, "rev-parse", tip+"^{tree}"); err != nil || before == now {
		return tip, err
	}
	return g.commitTree(ctx, now, message, tip)
}

// glimpse is [Tree.take] for the index that env names. It returns the agent's last commit if
// that goes on from the branch's tip, and otherwise the tip.
func (t *Tree) glimpse(ctx context.Context, env []string, tip string) (head string, err error) {
	g := repository(t.gitDir)
	g.env, head = env, tip
	was, _ := readNote[loan](t.note(loanNote))
	p, err := t.openPrivate()
	lent := err == nil && was.Tip == tip && !was.Held
	if err == nil {
		defer p.Close()
	}
	if lent {
		own, _ := p.ref("HEAD")
		err := cmp.Or(t.takeCommits(ctx, p, lo.Without([]string{own}, "", tip)), t.takeLarge(p))
		if unlessRefused(err) != nil {
			return "", err
		} else if err == nil && own != tip && History(t.ws.Repo).Contains(ctx, own, tip) {
			head = own
		}
	}
	if head, err = t.withoutLocal(ctx, head); err != nil {
		return "", err
	}
	if err := g.run(ctx, "read-tree", "--reset", head); err != nil || !lent || was.Index != (stamp{}) && p.stance(t.ws.Branch) == was.Seen {
		return head, err
	}
	_, err = t.followIndex(ctx, p, g)
	return head, err
}

// spareIndex returns git with a copy of the index. That is outside the git directory,
// where a save may be clearing locks.
func (t *Tree) spareIndex() (g git, done func(), err error) {
	dir, err := t.scratch()
	if err != nil {
		return g, nil, err
	}
	index := filepath.Join(dir, "index")
	if err := duplicate(t.note("index"), index); err != nil {
		return g, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return t.git().withIndex(index), func() {
		_ = os.RemoveAll(dir)
		_ = os.Remove(t.annex) // It is empty only if the task has ended meanwhile.
	}, nil
}
