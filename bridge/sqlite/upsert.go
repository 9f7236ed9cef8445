package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/bridge/sqldb"
)

// unfilledQuery leaves out the column that stands for the rowid.
const unfilledQuery = `SELECT c.name, c."notnull" FROM pragma_table_info(?1) c, sqlite_master t
	WHERE t.type = 'table' AND t.name = ?1 COLLATE NOCASE AND upper(coalesce(c.dflt_value, 'NULL')) = 'NULL'
	AND (c."notnull" OR t.sql LIKE '%CHECK%')
	AND (c.pk = 0 OR EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'))`

// upsert fails for a row that meets one whose key is equal only under a collation. The
// clause can raise no error of its own, so abs overflows then.
func upsert(columns, key []string) string {
	var same []string
	for _, name := range key {
		same = append(same, fmt.Sprintf("%s IS excluded.%[1]s COLLATE BINARY", name))
	}
	return fmt.Sprintf("ON CONFLICT (%s) DO UPDATE SET %s WHERE abs(-9223372036854775807 - (NOT (%s)))",
		strings.Join(key, ", "), sqljob.Assignments(columns, key, "excluded.%s"), strings.Join(same, " AND "))
}

func isOtherKey(err error) bool { return says(err, "integer overflow") }

// insert overrules a table's ON CONFLICT clauses, by which a row would delete another or be
// dropped. Other tables are spared that, since it overrules their triggers' statements too.
func insert(ctx context.Context, c sqljob.Conn, table string) (string, error) {
	rows, err := c.Query(ctx, "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE", table)
	if slices.ContainsFunc(slices.Concat(rows...), regexp.MustCompile(`(?is)\bON\b.*\bCONFLICT\b`).MatchString) {
		return "INSERT OR ABORT", err
	}
	return "INSERT", err
}

// checkKey has SQLite plan an upsert, which it refuses for a key that no index has.
func checkKey(ctx context.Context, c sqldb.Conn, request bridge.Request, columns []string) error {
	if request.Mode != bridge.Upsert {
		return nil
	}
	key := sqljob.Pick(columns, request.Key)
	for i := range key {
		key[i] = quote(key[i])
	}
	_, err := c.Query(ctx, fmt.Sprintf("EXPLAIN INSERT INTO %s (%s) VALUES (NULL) ON CONFLICT (%s) DO NOTHING",
		quote(request.Table), key[0], strings.Join(key, ", ")))
	if err != nil && says(err, "does not match any") {
		return sqljob.NoKey(key)
	}
	return err
}
