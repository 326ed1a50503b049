package temporaldev

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/server/api/historyservice/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives/timestamp"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/grpc"

	"github.com/baton/baton/temporal-dev/internal/quicklite"
)

const (
	databaseFile  = "temporal.db"
	retentionDays = 30
)

// openDatabase returns the settings for the database in dir, which it creates
// on first use and migrates after an upgrade.
func openDatabase(dir string, searchAttributes []string, logger *slog.Logger) (*config.SQL, error) {
	quicklite.Install()
	path := filepath.Join(dir, databaseFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(path, searchAttributes); err != nil {
			return nil, fmt.Errorf("cannot create the database %s: %w; check that its disk has room and is writable", path, err)
		}
	}
	// The server would find a damaged file too, and bury that under pages about
	// its own wiring.
	if err := migrate(path, logger); err != nil {
		return nil, err
	}
	return sqliteFile(path, map[string]string{
		"journal_mode": "wal", "busy_timeout": "10000",
		// Each row of the index would otherwise make a temporary file, to undo its triggers from.
		"temp_store": "memory",
		// In pages of 4 KiB. A checkpoint holds up every call, and at 1,000 each task meets one.
		"wal_autocheckpoint": "4000",
	}), nil
}

// createDatabase builds the file aside and then renames it, so that a crash
// cannot leave half a schema for the next start to trust.
func createDatabase(path string, searchAttributes []string) error {
	// SQLite would replay a deleted database's log into the new one.
	if err := errors.Join(os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
		return err
	}
	aside, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer func() { _ = aside.Cleanup() }()

	keywords := map[string]enums.IndexedValueType{}
	for _, name := range searchAttributes {
		keywords[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	ns, err := schema.NewNamespaceConfig(clusterName, namespace, false, keywords)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = timestamp.DurationFromDays(retentionDays)

	// The file is synced once, before the rename, and not after each statement.
	db := sqliteFile(aside.Name(), map[string]string{"journal_mode": "memory", "synchronous": "off"})
	if err := schema.SetupSchema(db); err != nil {
		return err
	}
	if err := schema.CreateNamespaces(db, ns); err != nil {
		return err
	}
	err = withDatabase(aside.Name(), "rw", func(db *sql.DB) error {
		scripts, err := thinIndexes(db)
		if err != nil {
			return err
		}
		return runAll(db, append(scripts, recordVersions()))
	})
	if err != nil {
		return err
	}
	return aside.CloseAtomicallyReplace()
}

// markRepeatable spares two kinds of call the wait for the disk. Without the first, a workflow task is
// handed out again, as after a time-out. Without the second, a workflow keeps the ID of a signal that it has had.
func markRepeatable(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	switch request.(type) {
	case *historyservice.RecordWorkflowTaskStartedRequest, *historyservice.RemoveSignalMutableStateRequest:
		ctx = quicklite.Repeatable(ctx)
	}
	return handler(ctx, request)
}

func sqliteFile(path string, pragmas map[string]string) *config.SQL {
	return &config.SQL{
		PluginName: sqlite.PluginName,
		// The plugin puts the name in a URI as it is.
		DatabaseName:      (&url.URL{Path: path}).EscapedPath(),
		ConnectAttributes: pragmas,
	}
}
