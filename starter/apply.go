package starter

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/apply"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/transfer"
	"github.com/baton/baton/worker/machine"
)

// Apply makes the engine follow a project's members, dispatchers, limits and
// listeners, and reports what that changed. If a file is broken, nothing does.
func (c *Client) Apply(ctx context.Context, project string) (report api.Applied, err error) {
	dir, project, err := c.settle(ctx, project)
	if err != nil {
		return report, err
	}
	setup, err := machine.ReadSetup(c.home, dir)
	if err != nil {
		return report, err
	}
	if refusal := intentOf(ctx).Check("a file of the project", setup.Board.Digest); refusal != nil {
		return report, refusal
	}
	if err := transfer.Introduce(ctx, c.store, project); err != nil {
		return report, err
	}
	err = c.once(ctx, func(conn *connection) error {
		b := board.Client{Temporal: conn.Client, Store: c.store, Project: project}
		revived, err := b.Revive(ctx)
		if err != nil {
			return err
		}
		if _, err := b.Overview(ctx); errors.Is(err, board.ErrNoBoard) {
			c.warnOfStrandedBoards(ctx, conn)
		}
		report, err = setup.Apply(ctx, b)
		if report.Project = dir; revived {
			report.Changes = append(report.Changes, api.AppliedChange{
				Action: "revived", Kind: "board", Name: dir, Detail: "it had been terminated or cancelled in Temporal, and is back with its issues",
			})
		}
		return err
	})
	return report, err
}

// withBoard runs f with a trusted project's board, which is made if a call finds none.
// Files that have changed or broken since are only a warning: the board goes on
// as it was last applied. If the engine is lost, f runs again.
func (c *Client) withBoard(ctx context.Context, project string, f func(board.Client) error) error {
	dir, project, err := c.settle(ctx, project)
	if err != nil {
		return err
	}
	setup, broken := machine.ReadSetup(c.home, dir)
	if api.IsCode(broken, api.CodeUntrustedProject) {
		return broken
	}
	return c.persist(ctx, func(conn *connection) error {
		plain := board.Client{Temporal: conn.Client, Store: c.store, Project: project}
		b, applied := plain, ""
		b.Follows = func(digest string) { applied = digest }
		b.Apply = func(ctx context.Context) error {
			if broken != nil {
				return broken
			}
			return c.makeBoard(ctx, conn, plain, setup)
		}
		err := f(b)
		if applied == "" && !lost(err) {
			config, _ := plain.Config(ctx) // It is only for a warning.
			applied = config.Digest
		}
		switch {
		case applied == "":
		case broken != nil:
			c.warn(fmt.Sprintf("the project's files no longer load, so the engine goes on as last applied; mend them and run `baton apply`: %v", broken))
		case applied != setup.Board.Digest:
			c.warn("the project's files differ from what the engine follows; run `baton apply`")
		}
		return err
	})
}

func (c *Client) makeBoard(ctx context.Context, conn *connection, b board.Client, setup *apply.Setup) error {
	c.warnOfStrandedBoards(ctx, conn)
	if err := transfer.Introduce(ctx, c.store, b.Project); err != nil {
		return err
	}
	report, err := setup.Apply(ctx, b)
	for _, warning := range report.Warnings {
		c.warn(warning)
	}
	return err
}
