package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/wording"
)

// cascadeSQL lists the other tables whose rows change when a table's are deleted. A view
// may show only some of a table's rows, so there the table's keys to itself count too.
const cascadeSQL = familySQL + `SELECT conrelid::regclass FROM pg_catalog.pg_constraint
	WHERE confrelid IN (TABLE family) AND confdeltype IN ('c', 'n', 'd') AND (conrelid NOT IN (TABLE family)
		OR (SELECT relkind FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1)) = 'v')`

const heirsSQL = familySQL + `SELECT oid::regclass FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class ON oid = inhrelid
	WHERE inhparent IN (TABLE family) AND NOT relispartition`

// policiesSQL knows that a view reads as its owner, and that a partition's own policies do not apply.
const policiesSQL = familySQL + `SELECT c.oid::regclass FROM pg_catalog.pg_class c, pg_catalog.pg_class root
	WHERE root.oid = pg_catalog.to_regclass($1) AND c.oid IN (TABLE family) AND c.relrowsecurity
	AND (root.relkind = 'v' OR c.oid = root.oid AND pg_catalog.row_security_active(c.oid))`

// checkReplace fails if deleting the table's rows would take more than those, or fewer.
func (s *session) checkReplace(ctx context.Context) error {
	for _, check := range [][2]string{
		{heirsSQL, wording.Of("to replace its rows would delete those of table %q, which inherits from it; use --mode upsert")},
		{policiesSQL, wording.Of("the row-level security of table %q may hide old rows, which would stay; use --mode upsert, or a role that bypasses it")},
	} {
		if table, err := s.value(ctx, check[0], s.Table.Quoted); err != nil {
			return err
		} else if table != "" {
			return fmt.Errorf(check[1], table)
		}
	}
	return s.RefuseCascade(ctx, cascadeSQL, s.Table.Quoted)
}

// swap keeps other writers out, and has the constraints that can wait do so for the new rows.
func (s *session) swap(ctx context.Context, empty, fill func() error) error {
	run := func(sql string) func() error { return func() error { return s.pg.Exec(ctx, sql).Close() } }
	err := sqljob.InOrder(run("SAVEPOINT sluice"), run("LOCK TABLE "+s.Table.Quoted+" IN EXCLUSIVE MODE"))
	if state(err) == "0A000" { // YugabyteDB has no such locks by default
		err = run("ROLLBACK TO SAVEPOINT sluice")()
	}
	if err != nil {
		return err
	}
	return sqljob.InOrder(run("RELEASE SAVEPOINT sluice"), func() error { return s.checkReplace(ctx) },
		run("SET CONSTRAINTS ALL DEFERRED"), empty, fill, run("SET CONSTRAINTS ALL IMMEDIATE"))
}

// boundsSQL gives the condition on which a row has a partition, if the table is or has any.
const boundsSQL = `SELECT coalesce(string_agg('(' || coalesce(pg_catalog.pg_get_partition_constraintdef(relid), 'true') || ')', ' OR ')
	FILTER (WHERE isleaf), 'false') FROM pg_catalog.pg_partition_tree($1::text::regclass) HAVING count(*) > 0`

// Clone leaves out the indexes, unless one of them can refuse a row.
func (c conn) Clone(ctx context.Context, from, to sqljob.Name) error {
	indexes, indexErr := c.value(ctx, `SELECT 'INCLUDING INDEXES' FROM pg_catalog.pg_index
		WHERE indrelid = $1::text::regclass AND (indisunique OR indisexclusion)`, from.Quoted)
	bounds, boundsErr := c.value(ctx, boundsSQL, from.Quoted)
	if err := errors.Join(indexErr, boundsErr); err != nil {
		return err
	} else if bounds != "" {
		bounds = `, CONSTRAINT "the row has a partition" CHECK (` + bounds + ")"
	}
	_, err := c.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (LIKE %s INCLUDING CONSTRAINTS INCLUDING DEFAULTS "+
		"INCLUDING IDENTITY INCLUDING GENERATED %s%s)", to.Quoted, from.Quoted, indexes, bounds))
	if err != nil {
		return err
	}
	// A subscriber would stop at the rows of a table that it lacks. Other stages are logged, to outlast a crash.
	publication, err := c.publication(ctx, to.Quoted)
	if publication != "" {
		_, err = c.Exec(ctx, "ALTER TABLE "+to.Quoted+" SET UNLOGGED")
	}
	return err
}
