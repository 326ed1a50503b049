package agent

import (
	"errors"
	"fmt"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/renewal"
)

// lend returns where Claude Code is to find a saved login, until end is called. Outside
// Baton's sandbox that is where it is.
func lend(turn Turn, l renewal.Login) (path string, end func(), err error) {
	if !turn.Confined || existing(l.Path) == nil {
		return l.Path, func() {}, nil
	}
	switch path, end, err = l.Lend(turn.Scratch); {
	case errors.Is(err, renewal.ErrNoLinks):
		turn.step(api.EventNote, "", fmt.Sprintf("agents that renew the login in %s at the same time may end it, because %v; "+
			"keep it in a directory that you can write, on a file system with hard links", l.Path, err))
		return l.Path, func() {}, nil
	case err != nil:
		return "", nil, api.Errorf(api.CodeNoSandbox, "the login in %s cannot be shown in the sandbox: %v", l.Path, err)
	}
	return path, end, nil
}
