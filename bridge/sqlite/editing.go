package sqlite

import (
	"context"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

func editing() *sqljob.Editing {
	return &sqljob.Editing{
		Describe:  describe,
		AddedType: addedType,
		Bytewise:  "%s COLLATE BINARY",
		Literal:   sql.Quote,
		SelfCascadeQuery: `SELECT "table" FROM pragma_foreign_key_list(?1)
			WHERE "table" = ?1 COLLATE NOCASE AND on_delete NOT IN ('NO ACTION', 'RESTRICT')`,
		Temporary:    "CREATE TEMP TABLE IF NOT EXISTS %s (%s)",
		DeleteJoined: "DELETE FROM %[1]s WHERE (%[5]s) IN (SELECT %[4]s FROM %[2]s c CROSS JOIN %[1]s t ON %[3]s)",
	}
}

// momentOrder has texts that are timestamps compare as such, however they are spelled,
// since SQLite has no other type for those. Its own functions drop digits of the fraction,
// and know the offset +02:00 but neither +02 nor +0200.
const momentOrder = `coalesce(CASE WHEN %[1]s GLOB '????-??-??*' THEN
	coalesce(datetime(%[1]s), datetime(%[1]s || ':00'), datetime(substr(%[1]s, 1, length(%[1]s) - 2) || ':' || substr(%[1]s, -2)))
	|| printf('%%.9f', CAST('0' || substr(%[1]s, 20) AS REAL)) END, %[1]s)`

// describe allows for text with a collation in any column.
func describe(_ context.Context, _ sqljob.Conn, _ sqljob.Name, loaded []bridge.Column) (columns []sqljob.Column, _ error) {
	for _, column := range loaded {
		a := affinityOf(column.Type)
		declared := [...]string{asNumber: "NUMERIC", asFloat: "REAL", asText: "TEXT", asGiven: "BLOB"}[a]
		columns = append(columns, sqljob.Column{
			Declared: declared, Exact: declared, Order: momentOrder, IsText: a == asText, IsNumber: twinKind(column.Type).IsNumber(),
			IsTime: timeKinds[strings.ToUpper(column.Type)] != twin.Inferred,
		})
	}
	return columns, nil
}

// addedType keeps to the few types that a STRICT table allows.
func addedType(ctx context.Context, c sqljob.Conn, table sqljob.Name, usual string) (string, error) {
	strict, err := c.Query(ctx, "SELECT 1 FROM pragma_table_list(?) WHERE strict", table.Bare)
	switch {
	case len(strict) == 0:
		return usual, err
	case usual == "BOOLEAN":
		return "INTEGER", nil
	case strings.HasPrefix(usual, "DECIMAL"):
		return "REAL", nil
	case affinityOf(usual) == asText:
		return "TEXT", nil
	default:
		return usual, nil
	}
}
