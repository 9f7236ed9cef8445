package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/wording"
)

var errHiddenChild = wording.New("the new rows lack keys of the old, and a deletion reaches a table whose foreign keys this " +
	"user cannot see; use --mode upsert, or let sluice check those with GRANT SELECT, REFERENCES ON *.*")

// seesAllQuery gives a row to a user who can see the constraints even of the server's own tables.
const seesAllQuery = `SELECT 1 FROM information_schema.table_constraints WHERE table_schema = 'mysql' AND table_name = 'db'`

// selfCascadeQuery gives a row if deleting a table's rows changes others of the same table.
const selfCascadeQuery = `SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
	AND unique_constraint_schema = DATABASE() AND table_name = ? AND referenced_table_name = table_name
	AND delete_rule NOT IN ('NO ACTION', 'RESTRICT') LIMIT 1`

// spareHiddenChildren fails if a replacement may orphan rows of a table that the server hides from the user.
func spareHiddenChildren(ctx context.Context, j *sqljob.Job, keys []foreignKey) error {
	if seesAll, err := j.Query(ctx, seesAllQuery); len(seesAll) > 0 || err != nil {
		return err
	}
	indexes, err := indexesOf(ctx, j)
	if len(indexes) == 0 || err != nil { // nothing can refer to a table without one
		return err
	}
	inbound := slices.DeleteFunc(slices.Clone(keys), func(key foreignKey) bool { return !key.isInbound })
	switch reaches, err := reachesHidden(ctx, j, inbound); {
	case err != nil:
		return err
	case reaches:
		lost, err := j.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE %s AND (%s) LIMIT 1 FOR UPDATE", j.Table.Quoted, j.Replaced(), losesAny(indexes)))
		if len(lost) > 0 {
			return errHiddenChild
		}
		return err
	default:
		return tryDeleting(ctx, j, indexes, inbound)
	}
}

// An index has conditions on an old row, as SQL.
type index struct {
	isUnique         bool
	present, matches []string // that it has a key, and that a staged row s has the same
	staged           string   // the stage's name
}

// indexesOf lists those that a foreign key can refer to.
func indexesOf(ctx context.Context, j *sqljob.Job) (indexes []index, err error) {
	parts, err := j.Query(ctx, `SELECT index_name, column_name, non_unique FROM information_schema.statistics
		WHERE table_schema = DATABASE() AND table_name = ? AND index_type = 'BTREE' AND column_name IS NOT NULL
		ORDER BY index_name, seq_in_index`, j.Table.Bare)
	for i, part := range parts {
		if i == 0 || part[0] != parts[i-1][0] {
			indexes = append(indexes, index{isUnique: part[2] == "0", staged: j.Staged.Quoted})
		}
		x, column, match := &indexes[len(indexes)-1], quote(part[1]), "FALSE"
		if slices.Contains(j.Names, column) {
			match = "s." + column + " = " + j.Table.Quoted + "." + column
		}
		x.present = append(x.present, column+" IS NOT NULL")
		x.matches = append(x.matches, match)
	}
	return indexes, err
}

func (x index) unstaged() string {
	return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s s WHERE %s)", x.staged, strings.Join(x.matches, " AND "))
}

// losesAny is the condition that an old row has a key which no new row has.
func losesAny(indexes []index) string {
	var terms []string
	for _, x := range indexes {
		terms = append(terms, strings.Join(x.present, " AND ")+" AND "+x.unstaged())
	}
	return strings.Join(terms, " OR ")
}

// losesAll is the condition that no new row has any of an old row's keys.
func losesAll(indexes []index) string {
	var terms []string
	for _, x := range indexes {
		terms = append(terms, x.unstaged())
	}
	return strings.Join(terms, " AND ")
}

// reachesHidden reports whether a DELETE opens more tables than the visible keys explain.
// MySQL, from 9.6, opens every child while it checks keys. MariaDB always opens the children
// that it would change and the tables of triggers, which the stage does not have.
func reachesHidden(ctx context.Context, j *sqljob.Job, inbound []foreignKey) (bool, error) {
	opened, err := openedByDeleting(ctx, j, j.Table)
	if err != nil {
		return false, err
	}
	version, err := j.Query(ctx, "SELECT VERSION()")
	if err != nil {
		return false, err
	}
	var explained int64
	if strings.Contains(version[0][0], "MariaDB") {
		itself, err := j.Query(ctx, selfCascadeQuery, j.Table.Bare)
		if err != nil {
			return false, err
		}
		explained, err = openedByDeleting(ctx, j, j.Staged)
		return opened > explained+int64(len(itself)), err
	}
	err = unchecked(ctx, j, func() (err error) {
		explained, err = openedByDeleting(ctx, j, j.Table)
		return err
	})
	children := slices.DeleteFunc(slices.Clone(inbound), foreignKey.isToItself)
	return opened > explained+int64(len(children)), err
}

func (key foreignKey) isToItself() bool { return key.child == key.parent }

// openedByDeleting counts the tables that the server opens to delete no row, and to tell the count.
func openedByDeleting(ctx context.Context, c sqljob.Conn, table sqljob.Name) (int64, error) {
	var counts [2]int64 // the first DELETE may also open the server's statistics
	for i := range counts {
		_, err := c.Exec(ctx, "DELETE FROM "+table.Quoted+" WHERE FALSE")
		if err == nil {
			counts[i], err = sumOf(ctx, c, "Table_open_cache_hits", "Table_open_cache_misses")
		}
		if err != nil {
			return 0, err
		}
	}
	return counts[1] - counts[0], nil
}

// sumOf adds two of the server's counters. One that it lacks is 0.
func sumOf(ctx context.Context, c sqljob.Conn, a, b string) (sum int64, err error) {
	rows, err := c.Query(ctx, "SHOW SESSION STATUS WHERE variable_name IN (?, ?)", a, b)
	for _, row := range rows {
		n, _ := strconv.ParseInt(row[1], 10, 64)
		sum += n
	}
	return sum, err
}

// tryDeleting deletes the rows that lose a unique key, and undoes that. So a hidden foreign
// key that restricts gets to forbid it. A visible one would forbid more than it has to.
//
// Where InnoDB cascades by itself, as before MySQL 9.6, only its count of changed rows shows that.
// The count is the whole server's, so it proves a cascade if it repeats, and is less without the checks.
func tryDeleting(ctx context.Context, j *sqljob.Job, indexes []index, inbound []foreignKey) error {
	unique := slices.DeleteFunc(indexes, func(x index) bool { return !x.isUnique })
	if len(unique) == 0 || slices.ContainsFunc(inbound, foreignKey.isToItself) {
		return nil
	}
	loses := losesAny
	if len(inbound) > 0 {
		loses = losesAll
	}
	statement := "DELETE FROM " + j.Table.Quoted + " WHERE " + j.Replaced() + " AND (" + loses(unique) + ")"
	first, err := changedBeside(ctx, j, statement)
	if err != nil || first <= 0 {
		return err
	}
	if again, err := changedBeside(ctx, j, statement); err != nil || again != first {
		return err
	}
	return unchecked(ctx, j, func() error {
		byTriggers, err := changedBeside(ctx, j, statement)
		if err == nil && byTriggers < first {
			return errHiddenChild
		}
		return err
	})
}

// changedBeside runs a statement and undoes it. It returns how many other rows InnoDB changed meanwhile.
func changedBeside(ctx context.Context, c sqljob.Conn, statement string) (int64, error) {
	if _, err := c.Exec(ctx, "SAVEPOINT sluice"); err != nil {
		return 0, err
	}
	before, err := sumOf(ctx, c, "Innodb_rows_deleted", "Innodb_rows_updated")
	if err != nil {
		return 0, err
	}
	own, err := c.Exec(ctx, statement)
	if err != nil {
		return 0, err
	}
	after, err := sumOf(ctx, c, "Innodb_rows_deleted", "Innodb_rows_updated")
	if err != nil {
		return 0, err
	}
	_, err = c.Exec(ctx, "ROLLBACK TO SAVEPOINT sluice")
	return after - before - own, err
}
