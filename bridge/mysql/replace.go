package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/bridge/internal/sqljob"
)

const cascadeQuery = `SELECT table_name FROM information_schema.referential_constraints
	WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = ? AND delete_rule NOT IN ('NO ACTION', 'RESTRICT')
	AND NOT (BINARY table_name = referenced_table_name AND BINARY constraint_schema = unique_constraint_schema)`

// A foreignKey has its tables and conditions as SQL, for a child c and a parent p.
type foreignKey struct {
	name, child, parent string
	present, matches    []string
	isInbound           bool // whether the parent is the table that is replaced
}

// foreignKeys lists those from and to a table that the user can see.
func foreignKeys(ctx context.Context, c sqljob.Conn, table string) (keys []foreignKey, err error) {
	rows, err := c.Query(ctx, `SELECT constraint_name, table_schema, table_name, column_name,
		referenced_table_schema, referenced_table_name, referenced_column_name, ordinal_position,
		referenced_table_schema = DATABASE() AND referenced_table_name = ?
		FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
		AND (table_schema = DATABASE() AND table_name = ? OR referenced_table_schema = DATABASE() AND referenced_table_name = ?)
		ORDER BY table_schema, table_name, constraint_name, ordinal_position`, table, table, table)
	for _, row := range rows {
		if row[7] == "1" || keys == nil {
			child, parent := quote(row[1])+"."+quote(row[2]), quote(row[4])+"."+quote(row[5])
			keys = append(keys, foreignKey{name: row[0], child: child, parent: parent, isInbound: row[8] == "1"})
		}
		key := &keys[len(keys)-1]
		key.present = append(key.present, "c."+quote(row[3])+" IS NOT NULL")
		key.matches = append(key.matches, "c."+quote(row[3])+" = p."+quote(row[6]))
	}
	return keys, err
}

// swap changes the rows while the server ignores foreign keys, and then checks those itself.
// The server would judge each row alone, and cascade into tables that the user cannot see.
func swap(ctx context.Context, j *sqljob.Job, empty, fill func() error) error {
	keys, err := foreignKeys(ctx, j, j.Table.Bare)
	if err != nil {
		return err
	}
	if err := spareHiddenChildren(ctx, j, keys); err != nil {
		return err
	}
	if err := unchecked(ctx, j, empty, fill); err != nil {
		return err
	}
	for _, key := range keys {
		orphans, err := j.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s c LEFT JOIN %s p ON %s WHERE %s AND (%s) IS NULL LIMIT 1 LOCK IN SHARE MODE",
			key.child, key.parent, strings.Join(key.matches, " AND "), strings.Join(key.present, " AND "), key.matches[0]))
		if err != nil {
			return fmt.Errorf("checking the foreign key %q: %w", key.name, err)
		} else if len(orphans) > 0 {
			return fmt.Errorf("a row of %s would refer to none of %s, against the foreign key %q", key.child, key.parent, key.name)
		}
	}
	return nil
}

// unchecked runs steps while the server ignores foreign keys.
func unchecked(ctx context.Context, c sqljob.Conn, steps ...func() error) error {
	if _, err := c.Exec(ctx, "SET foreign_key_checks = 0"); err != nil {
		return err
	}
	err := sqljob.InOrder(steps...)
	_, failed := c.Exec(ctx, "SET foreign_key_checks = 1")
	return cmp.Or(err, failed)
}
