package temporaldev

import (
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
)

// migrate brings the database at path to the server's schema, after a backup.
// It only reads one that is current, newer or damaged.
func migrate(path string, logger *slog.Logger) error {
	mode := "ro"
	if _, err := os.Stat(path + "-journal"); err == nil {
		mode = "rw" // SQLite must first undo a write that was killed.
	}
	var found versions
	err := withDatabase(path, mode, func(db *sql.DB) (err error) {
		found, err = readVersions(db)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot open the database %s: %w; restore it, or move it away to start with no history", path, err)
	}
	var scripts []string
	for _, name := range []string{mainSchema, visibilitySchema} {
		more, err := scriptsFrom(name, found[name])
		if err != nil {
			return fmt.Errorf("cannot use the database %s: %w", path, err)
		}
		scripts = append(scripts, more...)
	}
	if len(scripts) == 0 {
		return nil
	}

	backup := fmt.Sprintf("%s.schema-%s.bak", path, found[mainSchema])
	logger.Info("migrating the database", "from", found[mainSchema], "to", current[mainSchema], "backup", backup)
	return withDatabase(path, "rw", func(db *sql.DB) error {
		if err := backUp(db, backup); err != nil {
			return fmt.Errorf("cannot back up the database %s before migrating it: %w; make room on its disk for a copy", path, err)
		}
		if err := runAll(db, append(scripts, recordVersions())); err != nil {
			return fmt.Errorf("cannot migrate the database %s from schema %s to %s: %w; it is as it was, and the earlier program can still use it",
				path, found[mainSchema], current[mainSchema], err)
		}
		return nil
	})
}

// backUp writes one file that includes what is still in the write-ahead log.
// The file gets its name only once it is whole and on the disk.
func backUp(db *sql.DB, path string) error {
	partial := path + ".partial"
	defer func() { _ = os.Remove(partial) }()
	// This also empties what a killed process left.
	if err := errors.Join(os.RemoveAll(partial+"-journal"), os.WriteFile(partial, nil, 0o600)); err != nil {
		return err
	}
	if _, err := db.Exec(`VACUUM INTO ?`, partial); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// runAll runs the scripts in one transaction. In SQLite that covers changes of
// the schema, so a kill leaves all of them or none.
func runAll(db *sql.DB, scripts []string) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, script := range scripts {
		if _, err := tx.Exec(script); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// withDatabase uses the driver that the server's plugin registers, but not the
// plugin, which never closes a connection.
func withDatabase(path, mode string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?mode="+mode+"&_pragma=busy_timeout=10000&_pragma=synchronous=full")
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}
