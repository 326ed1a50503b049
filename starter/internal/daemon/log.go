package daemon

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/worker/config"
)

const maxLogBytes = 4 << 20

// logFile returns where a background engine's output goes.
func logFile(home config.Home) string { return filepath.Join(home.Logs(), "engine.log") }

// openLog opens the log for an engine that is about to start, and returns the
// offset at which its output will begin.
func openLog(home config.Home) (*os.File, int64, error) {
	if err := errors.Join(os.MkdirAll(home.Logs(), 0o700), trimLog(home)); err != nil {
		return nil, 0, err
	}
	f, err := os.OpenFile(logFile(home), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, 0, err
	}
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, end, nil
}

// trimLog moves a full log's contents to engine.log.1. It copies and truncates,
// because the file is the engine's stderr, where a crash must still land.
func trimLog(home config.Home) error {
	path := logFile(home)
	stat, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && stat.Size() < maxLogBytes {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return errors.Join(renameio.WriteFile(path+".1", data, 0o600), os.Truncate(path, 0))
}

// trimLogUntilDone keeps the log small until ctx ends.
func trimLogUntilDone(ctx context.Context, home config.Home, logger *slog.Logger) {
	for retry.Pause(ctx, 10*time.Second) {
		if err := trimLog(home); err != nil {
			logger.Warn("the log could not be trimmed", "error", err)
		}
	}
}

// logSince returns what was logged from offset on. Of much output it keeps both
// ends: a panic names its cause first, and an error comes last.
func logSince(home config.Home, offset int64) string {
	const keep = 1000
	data, err := os.ReadFile(logFile(home))
	if err != nil {
		return err.Error()
	}
	text := strings.TrimSpace(string(data[min(offset, int64(len(data))):]))
	if len(text) > 2*keep {
		text = text[:keep] + "\n…\n" + text[len(text)-keep:]
	}
	return strings.ToValidUTF8(text, "")
}
