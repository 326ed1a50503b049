package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// Histories hold a project's path, and IDs made from it, in fields whose lengths
// are encoded. So a site always lies at a path of this length, and moving it is a
// replacement of bytes by as many others.
const sitePathLength = 160

// nowhere is where a site lies while it is in an archive.
var nowhere = padded("/fixture")

func padded(path string) string { return path + strings.Repeat("_", sitePathLength-len(path)) }

// A site is a world whose home, project and marks lie in one directory, which can
// be archived and unpacked in another place.
type site struct {
	*world
	root string
}

func newSite(t *testing.T) site {
	t.Helper()
	root := filepath.Join(suiteDir, rand.Text())
	require.Less(t, len(root), sitePathLength, "set TMPDIR to a shorter path")
	root = padded(root)
	w := newWorldIn(t, root)
	require.NoError(t, config.Distrust(config.Home{ConfigDir: w.home, DataDir: w.home}, w.project)) // It lies elsewhere.
	w = w.at(filepath.Join(root, "project"))
	w.dir, w.marks = root, filepath.Join(root, "marks")
	require.NoError(t, os.Mkdir(w.marks, 0o700))
	return site{w, root}
}

func (w *world) databaseFile() string { return filepath.Join(w.home, "engine", "temporal.db") }

// renames returns what changes when a site moves, as pairs of old and new.
func renames(from, to string) []string {
	derived := func(root string) []string {
		project := filepath.Join(root, "project")
		seenEvent := api.Listener{Project: project, Name: "feed"}.ScheduleID() + "\nbefore"
		return []string{
			root, api.SafeName(project),
			fmt.Sprintf("%x", sha256.Sum256([]byte(project))), // its trust record
			fmt.Sprintf("%.16x", sha256.Sum256([]byte(seenEvent))),
		}
	}
	return lo.Interleave(derived(from), derived(to))
}

// archive returns a stopped site as a .tar.gz, without the engine's key and this
// machine's paths and name. The site is of no use afterwards.
func (s site) archive() []byte {
	host, err := os.Hostname()
	require.NoError(s.t, err)
	nameless := strings.Repeat("x", len(host))
	move := strings.NewReplacer(append(renames(s.root, nowhere),
		api.Title(s.root), api.Title(nowhere), // the start of the path, in the board's summary
		"@"+host+"@", "@"+nameless+"@", host+":", nameless+":")...)
	s.rewriteDatabase(move)

	var packed bytes.Buffer
	zip, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(s.t, err)
	files := tar.NewWriter(zip)
	require.NoError(s.t, fs.WalkDir(os.DirFS(s.root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(s.root, name)
		switch {
		case err != nil || name == ".":
			return err
		case filepath.Dir(path) == filepath.Dir(s.databaseFile()) && path != s.databaseFile(),
			filepath.Dir(path) == s.root && !slices.Contains([]string{s.home, s.project, s.marks}, path),
			path == filepath.Join(s.home, "logs"):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return files.WriteHeader(&tar.Header{Name: move.Replace(name) + "/", Typeflag: tar.TypeDir, Mode: 0o700})
		}
		content := s.read(path)
		if path != s.databaseFile() {
			content = move.Replace(content)
		}
		for _, private := range []string{suiteDir, filepath.Base(suiteDir), "PRIVATE KEY"} {
			before, after, found := strings.Cut(content, private)
			require.False(s.t, found, "%s holds %q", name, before[max(0, len(before)-80):]+private+after[:min(80, len(after))])
		}
		if err := files.WriteHeader(&tar.Header{Name: move.Replace(name), Size: int64(len(content)), Mode: 0o600}); err != nil {
			return err
		}
		_, err = io.WriteString(files, content)
		return err
	}))
	require.NoError(s.t, errors.Join(files.Close(), zip.Close()))
	return packed.Bytes()
}

// unpackSite returns the site in an archive. Its engine has not been started.
func unpackSite(t *testing.T, archive string) site {
	t.Helper()
	s := newSite(t)
	packed, err := os.ReadFile(archive)
	require.NoError(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	move := strings.NewReplacer(renames(nowhere, s.root)...)
	for files := tar.NewReader(zip); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		content, err := io.ReadAll(files)
		require.NoError(t, err)
		switch path := filepath.Join(s.root, move.Replace(header.Name)); {
		case header.Typeflag == tar.TypeDir:
			require.NoError(t, os.MkdirAll(path, 0o700))
		case path == s.databaseFile():
			s.write(path, string(content))
		default:
			s.write(path, move.Replace(string(content)))
		}
	}
	s.rewriteDatabase(move)
	return s
}

// rewriteDatabase goes value by value, since the file splits long ones over pages
// and keeps its indexes sorted.
func (w *world) rewriteDatabase(move *strings.Replacer) {
	db := w.openDatabase(w.databaseFile())
	defer db.Close()
	db.exec(`BEGIN`)
	for _, table := range db.list(`SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite_%'`) {
		for _, column := range db.list(`SELECT name FROM pragma_table_info(?)`, table) {
			for _, kind := range []string{"text", "blob"} {
				for _, value := range db.list(fmt.Sprintf(`SELECT DISTINCT CAST(%[2]q AS BLOB) FROM %[1]q WHERE typeof(%[2]q) = ?`, table, column), kind) {
					if moved := move.Replace(value); moved != value {
						db.exec(fmt.Sprintf(`UPDATE %[1]q SET %[2]q = CAST(? AS %[3]s) WHERE %[2]q = CAST(? AS %[3]s)`, table, column, kind), []byte(moved), []byte(value))
					}
				}
			}
		}
	}
	db.exec(`COMMIT; VACUUM`) // Free pages still have the old values.
}

// A database is one connection to an SQLite file.
type database struct {
	*sql.DB
	t testing.TB
}

func (w *world) openDatabase(path string) database {
	db, err := sql.Open("sqlite", path)
	require.NoError(w.t, err)
	db.SetMaxOpenConns(1)
	w.t.Cleanup(func() { _ = db.Close() })
	return database{db, w.t}
}

func (db database) exec(script string, args ...any) {
	db.t.Helper()
	_, err := db.Exec(script, args...)
	require.NoError(db.t, err, "%.200s", script)
}

// list returns the values that a query of one column finds.
func (db database) list(query string, args ...any) (values []string) {
	db.t.Helper()
	rows, err := db.Query(query, args...)
	require.NoError(db.t, err, query)
	defer rows.Close()
	for rows.Next() {
		var value string
		require.NoError(db.t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(db.t, rows.Err())
	return values
}

// shape lists the tables, indexes and triggers, and the tables' columns.
func (db database) shape() []string {
	return db.list(`SELECT lower(m.name || coalesce('.' || c.name || ' ' || c.type, ''))
		FROM sqlite_master m LEFT JOIN pragma_table_xinfo(m.name) c ORDER BY 1`)
}

func (db database) version() string {
	return db.list(`SELECT curr_version FROM schema_version WHERE db_name = 'temporal'`)[0]
}
