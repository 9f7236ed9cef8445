package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/bridge/sqldb"
)

// unfilledQuery leaves out enums, whose default is their first label. A trigger may fill any column.
const unfilledQuery = `SELECT c.column_name, c.is_nullable = 'NO' AND NOT EXISTS (
		SELECT 1 FROM information_schema.triggers WHERE event_object_schema = DATABASE() AND event_object_table = c.table_name
		AND event_manipulation = 'INSERT' AND action_timing = 'BEFORE')
	FROM information_schema.columns c WHERE c.table_schema = DATABASE() AND c.table_name = ?
	AND (c.column_default IS NULL OR c.column_default = 'NULL' AND c.is_nullable = 'YES' AND VERSION() LIKE '%MariaDB%')
	AND c.data_type <> 'enum' AND c.extra NOT LIKE '%auto_increment%' AND coalesce(c.generation_expression, '') = ''
	AND EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = c.table_name
		AND table_type <> 'VIEW')
	AND (c.is_nullable = 'NO' OR EXISTS (SELECT 1 FROM information_schema.table_constraints
		WHERE table_schema = DATABASE() AND table_name = c.table_name AND constraint_type = 'CHECK'))
	ORDER BY c.ordinal_position`

func check(ctx context.Context, c sqldb.Conn, request bridge.Request, columns []string) error {
	if engine, err := plainEngine(ctx, c, request.Table); err != nil {
		return err
	} else if engine != "" {
		return fmt.Errorf("its engine, %s, has no transactions, so a failure could double rows; use InnoDB", engine)
	}
	rows, err := c.Query(ctx, `SELECT column_name FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = ? AND generation_expression <> ''`, request.Table)
	generated := slices.Concat(rows...)
	for _, name := range generated {
		if slices.Contains(columns, name) {
			return sqljob.Generated(name)
		}
	}
	if err != nil || request.Mode != bridge.Upsert {
		return err
	}
	parts, err := c.Query(ctx, `SELECT index_name, column_name, sub_part FROM information_schema.statistics
		WHERE table_schema = DATABASE() AND table_name = ? AND non_unique = 0`, request.Table)
	if err != nil {
		return err
	}
	return checkIndexes(parts, columns, generated, sqljob.Pick(columns, request.Key))
}

// plainEngine returns the engine of a table, or of one that a view names, if that has no transactions.
func plainEngine(ctx context.Context, c sqldb.Conn, table string) (string, error) {
	const plain = `SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) WHERE transactions <> 'YES' AND `
	view, err := c.Query(ctx, "SELECT view_definition FROM information_schema.views WHERE table_schema = DATABASE() AND table_name = ?", table)
	if err != nil {
		return "", err
	}
	condition, argument := "table_schema = DATABASE() AND table_name = ?", table
	if len(view) > 0 {
		condition, argument = "LOCATE(CONCAT('`', table_schema, '`.`', table_name, '`'), CAST(? AS BINARY))", view[0][0]
	}
	rows, err := c.Query(ctx, plain+condition, argument)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

func mend(ctx context.Context, c sqljob.Conn, table string) error {
	engine, err := plainEngine(ctx, c, table)
	if engine == "" {
		return err
	}
	alter := "ALTER TABLE " + quote(table) + " ENGINE = InnoDB"
	if _, err := c.Exec(ctx, alter); err != nil {
		return fmt.Errorf("the progress table's engine, %s, has no transactions; have its owner run %s: %w", engine, alter, err)
	}
	return nil
}

// complete gives a new table transactions and, if the server demands one, a primary key.
// That is the hidden column which MySQL itself can be set to add.
func complete(ctx context.Context, c sqljob.Conn, create string, hasKey bool) (string, error) {
	demands, err := c.Query(ctx, `SHOW VARIABLES
		WHERE variable_name IN ('sql_require_primary_key', 'innodb_force_primary_key') AND value = 'ON'`)
	if err != nil {
		return "", err
	}
	if len(demands) > 0 && !hasKey {
		create = strings.TrimSuffix(create, ")") + ", my_row_id bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY)"
	}
	plain, err := c.Query(ctx, "SELECT 1 FROM information_schema.engines WHERE engine = @@default_storage_engine AND transactions <> 'YES'")
	if len(plain) > 0 {
		create += " ENGINE = InnoDB"
	}
	return create, err
}

// stamp has the second in which a table was made, and InnoDB's ids of it and its partitions,
// which TRUNCATE changes too. Only a user with PROCESS sees those.
func stamp(ctx context.Context, c sqldb.Conn, table string) (string, error) {
	made, err := c.Query(ctx,
		"SELECT create_time FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?", table)
	if err != nil {
		return "", err
	}
	const idsSQL = `SELECT table_id, HEX(name), CAST(name AS BINARY) = CONCAT(DATABASE(), '/', ?) FROM information_schema.%s
		WHERE CAST(SUBSTRING_INDEX(name, '#', 1) AS BINARY) = CONCAT(DATABASE(), '/', ?) ORDER BY name`
	ids, err := c.Query(ctx, fmt.Sprintf(idsSQL, "innodb_sys_tables"), table, table)
	isMariaDB := !hasNumber(err, 1109) // no such table
	if !isMariaDB {
		ids, err = c.Query(ctx, fmt.Sprintf(idsSQL, "innodb_tables"), table, table)
	}
	if err != nil && !hasNumber(err, 1109, 1227) { // no such privilege
		return "", err
	}
	own, parts := slices.Concat(made...), ""
	for _, id := range ids {
		if isMariaDB && id[2] == "1" { // stored stamps have it in their first line
			own = append(own, id[0])
		} else {
			parts += "\n" + id[1] + "\t" + id[0]
		}
	}
	return strings.Join(own, " ") + parts, nil
}
