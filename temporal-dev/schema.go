package temporaldev

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/blang/semver/v4"
	schemas "go.temporal.io/server/schema"
	schema "go.temporal.io/server/schema/sqlite"
)

// The two schemas in the database, by the names of the server's directories.
const (
	mainSchema       = "temporal"
	visibilitySchema = "visibility"
)

// versions has the version of each schema.
type versions map[string]string

var (
	current = versions{mainSchema: schema.Version, visibilitySchema: schema.VisibilityVersion}
	// unrecorded is what a database has if it does not say.
	unrecorded = versions{mainSchema: "0.11", visibilitySchema: "0.1"}
)

// readVersions reads the table that Temporal's tools keep in other databases.
// On SQLite the server neither writes nor checks it.
func readVersions(db *sql.DB) (versions, error) {
	found := maps.Clone(unrecorded)
	var recorded bool
	err := db.QueryRow(`SELECT count(*) FROM sqlite_master WHERE name = 'schema_version'`).Scan(&recorded)
	if err != nil || !recorded {
		return found, err
	}
	for name := range found {
		var version string
		if err := db.QueryRow(`SELECT curr_version FROM schema_version WHERE db_name = ?`, name).Scan(&version); err != nil {
			return nil, fmt.Errorf("reading the version of its %s schema: %w", name, err)
		}
		found[name] = version
	}
	return found, nil
}

// recordVersions returns the script that marks a database as current.
func recordVersions() string {
	return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS schema_version (
		version_partition INT NOT NULL, db_name VARCHAR(255) NOT NULL, creation_time DATETIME(6),
		curr_version VARCHAR(64), min_compatible_version VARCHAR(64), PRIMARY KEY (version_partition, db_name));
	REPLACE INTO schema_version (version_partition, db_name, creation_time, curr_version)
		VALUES (0, '%s', datetime(), '%s'), (0, '%s', datetime(), '%s')`,
		mainSchema, current[mainSchema], visibilitySchema, current[visibilitySchema])
}

// scriptsFrom returns, in order, the server's scripts that make a schema current.
func scriptsFrom(name, version string) (scripts []string, _ error) {
	from, fromErr := semver.ParseTolerant(version)
	to, toErr := semver.ParseTolerant(current[name])
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, fmt.Errorf("its %s schema has the unknown version %q; restore it from a backup", name, version)
	}
	if from.GT(to) {
		return nil, fmt.Errorf("its %s schema has version %s, and this program knows up to %s, so it has changed nothing there; "+
			"install the newer program again, or restore a backup from before the upgrade", name, version, current[name])
	}
	steps, err := stepsOf(name)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		if step.version.GT(from) && step.version.LTE(to) {
			scripts, from = append(scripts, step.scripts...), step.version
		}
	}
	if from.NE(to) {
		return nil, fmt.Errorf("nothing migrates its %s schema from version %s to %s; finish its tasks with the earlier program, then move it away",
			name, version, current[name])
	}
	return scripts, nil
}

// A step leads to a version from the one before.
type step struct {
	version semver.Version
	scripts []string
}

func stepsOf(name string) (steps []step, _ error) {
	manifests, err := fs.Glob(schemas.Assets(), "sqlite/v3/"+name+"/versioned/*/manifest.json")
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		s, err := readStep(manifest)
		if err != nil {
			return nil, fmt.Errorf("reading the server's %s: %w", manifest, err)
		}
		steps = append(steps, s)
	}
	slices.SortFunc(steps, func(a, b step) int { return a.version.Compare(b.version) })
	return steps, nil
}

func readStep(manifestPath string) (s step, _ error) {
	data, err := fs.ReadFile(schemas.Assets(), manifestPath)
	if err != nil {
		return s, err
	}
	var manifest struct {
		Version string   `json:"CurrVersion"`
		Files   []string `json:"SchemaUpdateCqlFiles"`
	}
	if err := json.Unmarshal(data, &manifest); err != nil {
		return s, err
	}
	for _, file := range manifest.Files {
		script, err := fs.ReadFile(schemas.Assets(), path.Join(path.Dir(manifestPath), file))
		if err != nil {
			return s, err
		}
		s.scripts = append(s.scripts, string(script))
	}
	s.version, err = semver.ParseTolerant(manifest.Version)
	return s, err
}
