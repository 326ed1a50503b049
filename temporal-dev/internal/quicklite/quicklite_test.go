package quicklite

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"
)

// A disk keeps, for a power cut, the log as it was last synced.
type disk struct {
	*sql.DB
	t      *testing.T
	path   string
	synced []byte
	syncs  int
	fault  error
	failed []byte // the log when a sync last failed
	hole   int    // from where that sync should have written
}

func (d *disk) Driver() driver.Driver {
	return wrapper{&sqlite.Driver{}, func(log *os.File) error {
		d.syncs++
		data, err := os.ReadFile(log.Name())
		if err != nil {
			return err
		}
		if d.fault != nil {
			d.failed, d.hole = data, len(d.synced)
			return d.fault
		}
		// Linux takes the pages of a failed sync for written, so no later sync writes them.
		if len(d.failed) > d.hole && bytes.HasPrefix(data, d.failed) {
			clear(data[d.hole:len(d.failed)])
		}
		d.synced = data
		return syncData(log)
	}}
}

func (d *disk) Connect(context.Context) (driver.Conn, error) {
	return d.Driver().Open("file:" + (&url.URL{Path: d.path}).EscapedPath() + "?_pragma=" + url.QueryEscape("journal_mode=wal"))
}

func newDisk(t *testing.T) *disk {
	d := &disk{t: t, path: filepath.Join(t.TempDir(), "a b?.db")}
	d.DB = sql.OpenDB(d)
	d.SetMaxOpenConns(1)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	d.exec("CREATE TABLE executions (n UNIQUE); CREATE TABLE history_node (n); CREATE TABLE executions_visibility (n)")
	d.syncs = 0
	return d
}

func (d *disk) exec(text string, args ...any) {
	d.t.Helper()
	_, err := d.ExecContext(d.t.Context(), text, args...)
	require.NoError(d.t, err)
}

// afterPowerCut counts the rows of a table that would be left.
func (d *disk) afterPowerCut(table string) (n int) {
	d.t.Helper()
	data, err := os.ReadFile(d.path)
	require.NoError(d.t, err)
	path := filepath.Join(d.t.TempDir(), "left.db")
	require.NoError(d.t, os.WriteFile(path, data, 0o600))
	require.NoError(d.t, os.WriteFile(path+"-wal", d.synced, 0o600))
	db, err := sql.Open("sqlite", path)
	require.NoError(d.t, err)
	defer db.Close()
	require.NoError(d.t, db.QueryRow("SELECT count(*) FROM "+table).Scan(&n))
	return n
}

func TestAWorkflowsStateOutlastsAPowerCutWithAllThatCameBefore(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	d.exec("REPLACE INTO history_node (n) VALUES (1)")
	d.exec("INSERT INTO executions_visibility (n) VALUES (1)")
	assert.Zero(t, d.syncs)

	tx, err := d.Begin()
	require.NoError(t, err)
	for n := range 2 {
		_, err = tx.Exec("INSERT INTO executions (n) VALUES (?)", n)
		require.NoError(t, err)
	}
	require.NoError(t, tx.Commit())
	assert.Equal(t, 1, d.syncs)
	assert.Equal(t, []int{2, 1, 1}, []int{d.afterPowerCut("executions"), d.afterPowerCut("history_node"), d.afterPowerCut("executions_visibility")})

	d.exec("DELETE FROM history_node")
	assert.Zero(t, d.afterPowerCut("history_node"), "outside a transaction")
	require.NoError(t, d.QueryRow("INSERT INTO executions (n) VALUES (7) RETURNING n").Scan(new(int)))
	assert.Equal(t, 3, d.afterPowerCut("executions"), "as a query")
}

func TestARepeatableTransactionIsSyncedWithTheNext(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	for n, c := range []struct {
		ctx  context.Context
		left int
	}{{Repeatable(t.Context()), 0}, {t.Context(), 2}, {Repeatable(t.Context()), 2}} {
		tx, err := d.BeginTx(c.ctx, nil)
		require.NoError(t, err)
		_, err = tx.Exec("INSERT INTO executions (n) VALUES (?)", n)
		require.NoError(t, err)
		require.NoError(t, tx.Commit())
		assert.Equal(t, c.left, d.afterPowerCut("executions"))
	}
}

func TestAWriteThatCannotBeSyncedFails(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	d.fault = syscall.EIO
	_, err := d.Exec("INSERT INTO executions (n) VALUES (1)")
	require.ErrorIs(t, err, syscall.EIO)
	require.ErrorIs(t, d.QueryRow("SELECT n FROM executions").Scan(new(int)), syscall.EIO, "nobody hears of the write")
	_, err = d.Begin()
	require.ErrorIs(t, err, syscall.EIO, "the sync is still owed")
}

func TestAWriteAfterAFailedSyncOutlastsAPowerCut(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	d.fault = syscall.ENOSPC
	_, err := d.Exec("INSERT INTO executions (n) VALUES (1)")
	require.ErrorIs(t, err, syscall.ENOSPC)
	d.fault = nil
	d.exec("INSERT INTO executions (n) VALUES (2)")
	assert.Equal(t, 1, d.afterPowerCut("executions WHERE n = 2"))
}

func TestADatabaseMayBeALink(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	d.SetMaxIdleConns(0)
	link := filepath.Join(t.TempDir(), "link.db")
	require.NoError(t, os.Symlink(d.path, link))
	d.path = link
	d.exec("INSERT INTO executions (n) VALUES (1)")
	assert.Equal(t, 1, d.syncs)
}

func TestAKeptStatementIsAsGoodAsNew(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	const insert, above = "INSERT INTO executions (n) VALUES (?)", "SELECT n FROM executions WHERE n > ? ORDER BY n"
	d.exec(insert, 1)
	_, err := d.Exec(insert, 1)
	require.ErrorAs(t, err, new(*sqlite.Error), "by which the server knows a duplicate")
	d.exec(insert, 2)

	tx, err := d.Begin()
	require.NoError(t, err)
	rows, err := tx.Query(above, 0)
	require.NoError(t, err)
	defer rows.Close()
	var seen []int
	for rows.Next() {
		var outer, inner int
		require.NoError(t, rows.Scan(&outer))
		require.NoError(t, tx.QueryRow(above, 1).Scan(&inner))
		seen = append(seen, outer, inner)
	}
	require.NoError(t, rows.Err())
	require.NoError(t, tx.Rollback())
	assert.Equal(t, []int{1, 2, 2, 2}, seen, "in use twice at once")

	for want := range 2 * maxStatements {
		var got int
		require.NoError(t, d.QueryRow(fmt.Sprint("SELECT ", want)).Scan(&got))
		require.Equal(t, want, got)
	}
	c, err := d.Conn(t.Context())
	require.NoError(t, err)
	defer c.Close()
	require.NoError(t, c.Raw(func(raw any) error {
		assert.NotEmpty(t, raw.(*conn).idle)
		assert.LessOrEqual(t, len(raw.(*conn).idle), maxStatements)
		return nil
	}))
}
