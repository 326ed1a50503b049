package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// MoveTrust has the trust in a project follow it to another directory, if it had any.
// The caller must be sure that it is the same project.
func MoveTrust(home Home, from, to string) error {
	err := os.Rename(home.trustRecord(from), home.trustRecord(to))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("record that %s is trusted, as it was at %s: %w", to, from, err)
	}
	return Trust(home, to)
}
