package starter

import (
	"context"

	"github.com/baton/baton/api"
)

// Logs calls visit with each event of a task's transcript, in order. With follow
// it goes on until the task has ended, and outlasts the engine as [Client.Wait]
// does. An error from visit ends it.
func (c *Client) Logs(ctx context.Context, id string, follow bool, visit func(api.Event) error) error {
	var key, cursor string
	read := func(ctx context.Context, conn *connection) (err error) {
		if key == "" {
			s, err := conn.State(ctx, id)
			// A task that has not begun has no transcript yet.
			if key = s.Key; err != nil || key == "" {
				return err
			}
		}
		cursor, err = c.store.ReadLog(ctx, key, cursor, visit)
		return err
	}
	if !follow {
		return c.once(ctx, func(conn *connection) error { return read(ctx, conn) })
	}
	return c.persist(ctx, func(conn *connection) error {
		if err := conn.follow(ctx, id, func(ctx context.Context) error { return read(ctx, conn) }); err != nil {
			return err
		}
		return read(ctx, conn)
	})
}
