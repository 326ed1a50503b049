package temporaldev

import (
	"database/sql"
	"fmt"
)

// attributeIndexes finds each index of a search attribute, which is a generated column. Every
// search asks for the rows that have no namespace division, so that one is left out.
const attributeIndexes = `SELECT i.name, i.sql, c.name
	FROM sqlite_master i, pragma_index_info(i.name) k, pragma_table_xinfo(i.tbl_name) c
	WHERE i.type = 'index' AND i.tbl_name = 'executions_visibility' AND k.name = c.name
		AND c.hidden > 1 AND c.name != 'TemporalNamespaceDivision'`

// thinIndexes returns the scripts that leave a row out of the index of an attribute that it
// does not have. A workflow has five or six of forty, and each change of one would rewrite all.
// SQLite still uses such an index to search for a value.
func thinIndexes(db *sql.DB) (scripts []string, _ error) {
	rows, err := db.Query(attributeIndexes)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name, create, column string
		if err := rows.Scan(&name, &create, &column); err != nil {
			return nil, err
		}
		scripts = append(scripts, fmt.Sprintf("DROP INDEX %s; %s WHERE %s IS NOT NULL", name, create, column))
	}
	return scripts, rows.Err()
}
