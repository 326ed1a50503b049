package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// rebuildAtSchema08 moves the rows of a stopped engine into the tables that an
// earlier release of the server made. Those that have no table there are dropped.
func (w *world) rebuildAtSchema08() {
	script, err := os.ReadFile(filepath.Join("testdata", "upgrade", "schema-0.8.sql"))
	require.NoError(w.t, err)
	db := w.openDatabase(w.databaseFile())
	defer db.Close()
	const mainTables = `SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'
		AND name NOT LIKE 'sqlite_%' AND name NOT LIKE 'executions_visibility%' AND name != 'schema_version'`
	db.exec(`BEGIN`)
	tables := db.list(mainTables)
	for _, table := range tables {
		db.exec(fmt.Sprintf(`CREATE TEMP TABLE rows_of_%[1]s AS SELECT * FROM %[1]s; DROP TABLE %[1]s`, table))
	}
	db.exec(string(script))
	older := db.list(mainTables)
	require.Less(w.t, len(older), len(tables))
	for _, table := range tables {
		if slices.Contains(older, table) {
			columns := strings.Join(db.list(`SELECT name FROM pragma_table_info(?)`, table), ", ")
			db.exec(fmt.Sprintf(`REPLACE INTO %[1]s SELECT %[2]s FROM rows_of_%[1]s`, table, columns))
		}
	}
	db.exec(`UPDATE schema_version SET curr_version = '0.8' WHERE db_name = 'temporal'; COMMIT`)
}

func TestUpgradeMigratesAnOlderSchemaWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := unpackSite(t, fixtureHome(1))
	s.rebuildAtSchema08()
	backup := s.databaseFile() + ".schema-0.8.bak"
	db := s.openDatabase(s.databaseFile())
	const histories = `SELECT data FROM history_node ORDER BY tree_id, branch_id, node_id, txn_id`
	shape, events := db.shape(), db.list(histories)
	require.NotEmpty(t, events)
	requireOld := func(db database) {
		t.Helper()
		require.Equal(t, "0.8", db.version())
		require.Equal(t, shape, db.shape())
		require.True(t, slices.Equal(events, db.list(histories)))
	}

	// Without a backup it does not begin.
	s.write(filepath.Join(backup, "in the way"), "")
	assert.Contains(t, s.baton("up", "--json").refused(3, api.CodeNoEngine), "cannot back up")
	requireOld(db)
	require.NoError(t, os.RemoveAll(backup))

	// It is killed after the backup, while it waits to write.
	db.exec(`BEGIN IMMEDIATE`)
	engine := s.start("up")
	s.eventually("the backup", func() bool { _, err := os.Stat(backup); return err == nil })
	require.NoError(t, engine.Process.Kill())
	engine.wait()
	db.exec(`ROLLBACK`)
	requireOld(db)

	// The step to 0.11 fails, after those to 0.9 and 0.10 have run.
	db.exec(`CREATE TABLE current_chasm_executions (obstacle)`)
	assert.Contains(t, s.baton("up", "--json").refused(3, api.CodeNoEngine), "cannot migrate")
	db.exec(`DROP TABLE current_chasm_executions`)
	requireOld(db)
	require.NoError(t, db.Close())

	s.write(backup+".partial", "what a kill during the backup left")
	s.finish()
	s.baton("down").ok()
	s.requireCurrentSchema()
	requireOld(s.openDatabase(backup))
	assert.NoFileExists(t, backup+".partial")
}

// contents returns every file and directory under dir.
func (w *world) contents(dir string) map[string]string {
	files := map[string]string{}
	require.NoError(w.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = w.read(path)
		}
		return err
	}))
	return files
}

func TestUpgradeRefusesWhatIsNewerUntouched(t *testing.T) {
	t.Parallel()
	newer := fmt.Sprintf("\ufeff%d\r\n", api.Format+1)
	refusal := fmt.Sprintf("has format %d, and this baton reads up to format %d", api.Format+1, api.Format)

	t.Run("home", func(t *testing.T) {
		t.Parallel()
		s := unpackSite(t, fixtureHome(api.Format))
		defer s.write(filepath.Join(s.home, "format"), string(api.FormatRecord())) // for the last `baton down`
		for record, message := range map[string]string{newer: s.home + " " + refusal, "": "no version", "1.5": "no version"} {
			s.write(filepath.Join(s.home, "format"), record)
			before := s.contents(s.home)
			for _, args := range [][]string{{"up"}, {"run", "Go"}, {"list"}, {"trust"}} {
				assert.Contains(t, s.baton(append(args, "--json")...).refused(2, api.CodeBadFile), message)
			}
			assert.True(t, assert.ObjectsAreEqual(before, s.contents(s.home)))
		}
	})

	t.Run("store", func(t *testing.T) {
		t.Parallel()
		s := unpackSite(t, fixtureHome(api.Format))
		blobs := filepath.Join(s.home, "blobs")
		s.write(filepath.Join(blobs, "format"), newer)
		before := s.contents(blobs)
		for _, args := range [][]string{{"up"}, {"run", "--role", "quick", "Go"}} {
			assert.Contains(t, s.baton(append(args, "--json")...).refused(2, api.CodeBadFile), refusal)
		}
		assert.Equal(t, before, s.contents(blobs))
	})

	t.Run("schema", func(t *testing.T) {
		t.Parallel()
		s := unpackSite(t, fixtureHome(api.Format))
		// An engine that has stopped leaves its last writes in the log.
		db, files := s.openDatabase(s.databaseFile()), map[string]string{}
		db.exec(`PRAGMA journal_mode = wal; UPDATE schema_version SET curr_version = '0.100' WHERE db_name = 'temporal'`)
		for _, path := range []string{s.databaseFile(), s.databaseFile() + "-wal"} {
			files[path] = s.read(path)
		}
		require.NoError(t, db.Close())
		for path, content := range files {
			s.write(path, content)
		}

		message := s.baton("list", "--json").refused(3, api.CodeNoEngine)

		assert.Contains(t, message, "has version 0.100")
		assert.Contains(t, message, "install the newer program again")
		for path, content := range files {
			assert.True(t, content == s.read(path), "%s has changed", path)
		}
	})
}

func TestUpgradeLeavesTheEarlierEngineRunningUntilDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `mark builds "$BATON_BIN"; await finish`)
	id := w.detach("--role", "lead", "Go")
	w.awaitMark("builds")
	earlier := w.engine().PID
	// A byte at its end makes the same program another build.
	upgraded := w.with(t)
	upgraded.bin = filepath.Join(w.dir, "baton")
	copier := w.with(t)
	copier.bin = "/bin/sh"
	copier.baton("-euc", `cp "$0" "$1"; echo >>"$1"`, w.bin, upgraded.bin).ok()

	assert.Contains(t, upgraded.baton("show", id).ok().stderr, "is another build of baton; run `baton down`")
	assert.Equal(t, earlier, upgraded.engine().PID)

	upgraded.baton("down").ok()
	assert.NotContains(t, upgraded.baton("show", id).ok().stderr, "another build")
	builds := w.awaitLines("builds", 2)
	assert.NotEqual(t, builds[0], builds[1])
	w.mark("finish")
	upgraded.wait(id).done()
}
