package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/control"
	"github.com/baton/baton/starter"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.holdCommand(true, "pause", "Start no new turn, in any project, until unpause",
		"Paused. Running turns finish, and no other starts until `baton unpause`.")
}

func (a *app) unpauseCommand() *cobra.Command {
	return a.holdCommand(false, "unpause", "Lift the pause and every usage limit", "Nothing is on hold.")
}

func (a *app) holdCommand(paused bool, name, short, confirmation string) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return ask(a, func(c *starter.Client) (holdsView, error) {
				holds, err := c.Pause(cmd.Context(), paused)
				return viewHolds(holds), err
			}, func(w io.Writer, _ holdsView) { fmt.Fprintln(w, confirmation) })
		},
	}
}

// holdsView is what holds work back. Both fields are null when that is not known.
type holdsView struct {
	Paused *bool      `json:"paused"`
	Parked []api.Park `json:"parked"`
}

func viewHolds(h api.Holds) holdsView {
	return holdsView{&h.Paused, lo.Filter(h.Parked, func(p api.Park, _ int) bool { return time.Now().Before(p.Until) })}
}

// readHolds only warns if no worker answers: that is when status is needed most.
func (a *app) readHolds(ctx context.Context, c client.Client) holdsView {
	const patience = 8 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	holds, err := control.Read(ctx, c)
	if err != nil {
		a.warn("no worker says whether work is on hold, and without one no task runs (%v)", err)
		return holdsView{}
	}
	return viewHolds(holds)
}

func (h holdsView) describe(w io.Writer) {
	switch {
	case h.Paused == nil:
		writeField(w, "Paused", "not known")
	case *h.Paused:
		writeField(w, "Paused", "yes, until `baton unpause`")
	}
	for _, p := range h.Parked {
		writeField(w, "On hold", fmt.Sprintf("%s, until its usage limit resets at %s", p.Backend, p.Until.Local().Format(time.DateTime+" MST")))
	}
}
