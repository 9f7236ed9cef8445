package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
)

func editing() *sqljob.Editing {
	return &sqljob.Editing{
		Describe:     describe,
		Bytewise:     "CAST(CONVERT(%s USING utf8mb4) AS BINARY)",
		Literal:      sqljob.Escape,
		Temporary:    "CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s, PRIMARY KEY (" + sqljob.RowColumn + ")) ENGINE = InnoDB",
		DeleteJoined: "DELETE t FROM %[2]s c STRAIGHT_JOIN %[1]s t ON %[3]s",
		// Reads then lock the keys that they find or miss, and a sort sees all of the longest key.
		Settings: []string{"SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE", "SET SESSION max_sort_length = 4096"},
	}
}

func describe(ctx context.Context, c sqljob.Conn, table sqljob.Name, loaded []bridge.Column) ([]sqljob.Column, error) {
	texts, err := c.Query(ctx, `SELECT column_name, collation_name, 4 * character_maximum_length FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = ? AND collation_name IS NOT NULL`, table.Bare)
	columns := make([]sqljob.Column, len(loaded))
	for i, column := range loaded {
		columns[i] = sqljob.Column{Declared: column.Type, IsNumber: twinKind(column.Type).IsNumber(), IsFloat32: strings.HasPrefix(column.Type, "float")}
		if at := slices.IndexFunc(texts, func(text []string) bool { return text[0] == column.Name }); at >= 0 {
			columns[i] = sqljob.Column{Declared: column.Type + " COLLATE " + texts[at][1], Exact: "varbinary(" + texts[at][2] + ")", IsText: true}
		}
	}
	return columns, err
}
