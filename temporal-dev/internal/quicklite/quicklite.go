// Package quicklite stands between Temporal's server and SQLite's driver, and spares
// it two kinds of work. It keeps compiled statements, where the server would have each
// compiled anew for every use. And it does not wait for the disk after a write that
// nobody is told of.
package quicklite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	_ "unsafe" // for go:linkname

	_ "modernc.org/sqlite" // It registers the driver that is wrapped.
)

// The server names its driver in a constant, and a name cannot be registered twice. Go
// promises that this variable stays as it is (go.dev/issue/67401).
//
//go:linkname drivers database/sql.drivers
var drivers map[string]driver.Driver

// Install takes the place of the driver "sqlite". Call it before any database is opened.
// It changes only the connections that ask for a write-ahead log, and a database must
// have one of those at a time: a second could read what is not yet synced.
func Install() { install() }

var install = sync.OnceFunc(func() { drivers["sqlite"] = wrapper{drivers["sqlite"], syncData} })

type repeatableKey struct{}

// Repeatable marks a context whose transactions need no sync of their own, because
// they are made again if a power cut takes them.
func Repeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

type wrapper struct {
	driver.Driver
	sync func(*os.File) error
}

func (w wrapper) Open(name string) (driver.Conn, error) {
	file, query, _ := strings.Cut(strings.TrimPrefix(name, "file:"), "?")
	path, err := url.PathUnescape(file)
	if err != nil || !strings.Contains(query, url.QueryEscape("journal_mode=wal")) {
		return w.Driver.Open(name)
	}
	// SQLite then syncs only around checkpoints, and leaves commits to [conn.settle].
	inner, err := w.Driver.Open(name + "&_pragma=synchronous=normal")
	if err != nil {
		return nil, err
	}
	// SQLite keeps the log beside the file that a link leads to.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	return &conn{sqliteConn: inner.(sqliteConn), idle: map[string]*statement{}, logPath: path + "-wal", sync: w.sync}, nil
}

// sqliteConn leaves out the calls that take a text, so database/sql prepares every statement.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

// A conn needs no lock, because database/sql makes one call at a time.
type conn struct {
	sqliteConn
	idle map[string]*statement // by their text

	logPath string
	log     *os.File // open from the first sync
	sync    func(*os.File) error
	inTx    bool
	owed    bool // a write has been made that must be synced before anybody hears of it
	torn    bool // the last sync failed
}

// settle syncs the log, if that is owed and no transaction is open.
func (c *conn) settle() (err error) {
	if !c.owed || c.inTx {
		return nil
	}
	if c.log == nil {
		// SQLite holds no lock on this file, which closing it would drop.
		if c.log, err = os.OpenFile(c.logPath, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	// What a failed sync dropped, no later one writes, and after a power cut SQLite
	// would read the log only up to that hole.
	if c.torn {
		if err := c.emptyLog(); err != nil {
			return err
		}
	}
	err = c.sync(c.log)
	c.owed, c.torn = err != nil, err != nil
	return err
}

// emptyLog moves all of the log into the database, and syncs that.
func (c *conn) emptyLog() error {
	if _, err := c.sqliteConn.(driver.ExecerContext).ExecContext(context.Background(), "PRAGMA wal_checkpoint(TRUNCATE)", nil); err != nil {
		return err
	}
	info, err := c.log.Stat()
	if err == nil && info.Size() > 0 {
		return fmt.Errorf("cannot empty %s after a failed sync: another program is reading the database; close that program", c.logPath)
	}
	return err
}

func (c *conn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	if err := c.settle(); err != nil {
		return nil, err
	}
	tx, err := c.sqliteConn.BeginTx(context.WithoutCancel(ctx), o)
	if err != nil {
		return nil, err
	}
	c.inTx = true
	return transaction{tx, c, ctx.Value(repeatableKey{}) != nil}, nil
}

func (c *conn) Close() error {
	err := errors.Join(c.forget(), c.sqliteConn.Close())
	if c.log != nil {
		err = errors.Join(err, c.log.Close())
	}
	return err
}

type transaction struct {
	driver.Tx
	conn       *conn
	repeatable bool
}

func (t transaction) Commit() error {
	t.conn.inTx, t.conn.owed = false, t.conn.owed && !t.repeatable
	if err := t.Tx.Commit(); err != nil {
		return err
	}
	return t.conn.settle()
}

func (t transaction) Rollback() error {
	t.conn.inTx, t.conn.owed = false, false
	return t.Tx.Rollback()
}
