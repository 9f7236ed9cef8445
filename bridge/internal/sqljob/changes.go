package sqljob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/wording"
)

// The columns that follow the loaded ones in a packet of changes.
const (
	RowColumn = "sluice_row" // rises from row to row
	// deletesColumn is 1 or 0. Planners expect few rows to equal a number, so they look each
	// up by the table's index, and never scan that.
	deletesColumn = "sluice_deletes"
)

// Changes applies packets whose rows have versions, or delete their keys. The server does all
// comparing, since only it knows which values of a column are equal. A packet is sent to
// a temporary table, and a second one takes the winners: for each key the newest change,
// unless the table or the table of deleted keys has a newer version.
//
//	table      deleted keys   packet          winners         table      deleted keys
//	a at 5     c at 7         a at 4                          a at 5     b at 6
//	b at 5                    b at 6, delete  b at 6, delete  d at 2     c at 7
//	                          c at 6
//	                          d at 2          d at 2
//	                          d at 1
//
// In its statements, c is a change, t a row of the table and d a deleted key.
type Changes struct {
	job     *Job
	columns []Column // that are loaded
	key     []int
	// Packet is the table that takes a packet, and Names are its columns, quoted.
	Packet  Name
	Names   []string
	winners string
}

// BindChanges sets j.Changes if the rows are such, and makes the table of deleted keys if they need it.
func (j *Job) BindChanges(ctx context.Context, request bridge.Request, loaded []bridge.Column) error {
	if !j.Edits.HasChanges() {
		return nil
	}
	editing := j.Builtin.Editing
	columns, err := editing.Describe(ctx, j.Conn, j.Table, loaded)
	if err != nil {
		return err
	}
	if v := j.Edits.Version; j.Edits.HasVersion && columns[v].IsText && value.IsNumeric(request.Schema.Field(v).Type) {
		return wording.Errorf("--newest-by: column %q holds text, in which 10 would be older than 9; "+
			"load the versions into a column of numbers", loaded[v].Name)
	}
	c := &Changes{job: j, columns: columns, key: request.Key, Names: append(slices.Clone(j.Names), RowColumn, deletesColumn)}
	suffix := hash(c.definition()) // a caller's connection may have served another table
	c.Packet, c.winners = Name{"sluice_changes_" + suffix, "sluice_changes_" + suffix}, "sluice_winners_"+suffix
	j.Changes = c
	if v := j.Edits.Version; j.Edits.HasVersion && columns[v].IsText && !columns[v].IsTime && request.Schema.Field(v).Type.ID() == arrow.STRING {
		j.lengths = &versionLengths{column: loaded[v].Name, ordersTimes: columns[v].Order != ""}
	}
	if request.DryRun {
		return nil
	}
	for _, setting := range editing.Settings {
		if _, err := j.Exec(ctx, setting); err != nil {
			return err
		}
	}
	if err := c.ensureDeleted(ctx); err != nil || j.lengths == nil {
		return err
	}
	return c.recallLength(ctx)
}

// Overlaps implements the loader's editor.
func (j *Job) Overlaps() bool { return j.Changes == nil || j.Builtin.Editing.Lock != nil }

// TakeTurn implements the loader's editor. Two transactions that change one row wait for each other. So
// a packet can only have missed the insertion of a key that it deletes, or the deletion of one that it upserts.
func (j *Job) TakeTurn(ctx context.Context, hasSent bool) (holds bool, _ error) {
	c, lock := j.Changes, j.Builtin.Editing.Lock
	if lock == nil {
		return true, nil
	} else if err := lock(ctx); err != nil || !hasSent {
		return err == nil, err
	}
	if j.Edits.Deletes {
		if left, err := c.findUndeleted(ctx); left != "" || err != nil {
			return false, err
		}
	}
	if ok, err := c.hasDeleted(ctx); !ok || err != nil {
		return err == nil, err
	}
	missed, err := j.Query(ctx, "SELECT count(*) "+c.Upserts(fmt.Sprintf("JOIN %s d ON %s", j.Deleted.Quoted, c.isDeleted("d"))))
	return err == nil && missed[0][0] == "0", err
}

func (c *Changes) definition() string {
	var parts []string
	for i, column := range c.columns {
		parts = append(parts, c.Names[i]+" "+column.Declared+" NULL")
	}
	return strings.Join(append(parts, RowColumn+" bigint NOT NULL", deletesColumn+" bigint NOT NULL"), ", ")
}

// Upserts returns the FROM and WHERE of the winners that are to be upserted, as c.
// joined, which may be empty, comes between them.
func (c *Changes) Upserts(joined string) string {
	return fmt.Sprintf("FROM %s c %s WHERE c.%s = 0", c.winners, joined, deletesColumn)
}

// Current is [Changes.Upserts] without the rows that are older than the table's. It is for a database
// with [Editing.Lock]. A row that is looked up just before it is written costs little more.
func (c *Changes) Current() string {
	if !c.job.Edits.HasVersion {
		return c.Upserts("")
	}
	return fmt.Sprintf("%s AND %s IS NOT TRUE", c.Upserts("LEFT JOIN "+c.job.Table.Quoted+" t ON "+c.sameKey()), c.IsNewer("t", "c"))
}

// Upserted counts some of the winners that an upsert was given.
type Upserted struct {
	Older   int64 // than the table's rows
	Dropped int64 // by a trigger or a rule
}

// Apply applies a packet within the transaction. fill puts the rows into c.Packet, and counts
// them. upsert takes so many rows of [Changes.Upserts]. The result counts the rows that are accounted for.
func (c *Changes) Apply(ctx context.Context, fill func() (int64, error), upsert func(rows int64) (Upserted, error)) (int64, error) {
	j := c.job
	var rows, winners, deletions int64
	var upserted Upserted
	var hasDeleted bool
	run := func(count *int64, sql string) func() error {
		return func() (err error) {
			*count, err = j.Exec(ctx, sql)
			return err
		}
	}
	j.outcome = edit.Outcome{}
	err := InOrder(
		func() error { return c.clear(ctx) },
		func() (err error) {
			rows, err = fill()
			return err
		},
		func() (err error) {
			hasDeleted, err = c.hasDeleted(ctx)
			return err
		},
		func() error { return run(&winners, c.winnersSQL(hasDeleted))() },
		// A deletion that a later row of the packet undoes still resets the columns that are not loaded.
		when(j.Edits.Deletes, run(&j.outcome.Deleted, c.deleteSQL())),
		func() error { return when(hasDeleted, func() error { return c.noteDeleted(ctx) })() },
		when(j.Edits.Deletes, func() (err error) {
			deletions, err = j.count(ctx, c.winners+" WHERE "+deletesColumn+" = 1")
			return err
		}),
		func() (err error) {
			upserted, err = upsert(winners - deletions)
			return err
		},
		func() error { return when(deletions > 0, func() error { return c.checkDeleted(ctx) })() },
	)
	j.outcome.Superseded = rows - winners + upserted.Older
	return rows - upserted.Dropped, err
}

func when(condition bool, step func() error) func() error {
	if condition {
		return step
	}
	return func() error { return nil }
}

// clear leaves both temporary tables made and empty.
func (c *Changes) clear(ctx context.Context) error {
	for _, table := range []string{c.Packet.Quoted, c.winners} {
		for _, sql := range []string{fmt.Sprintf(c.job.Builtin.Editing.Temporary, table, c.definition()), "DELETE FROM " + table} {
			if _, err := c.job.Exec(ctx, sql); err != nil {
				return err
			}
		}
	}
	return nil
}

// list returns what spell makes of each column of the key.
func (c *Changes) list(separator string, spell func(column Column, name string) string) string {
	var parts []string
	for _, i := range c.key {
		parts = append(parts, spell(c.columns[i], c.Names[i]))
	}
	return strings.Join(parts, separator)
}

func (c *Changes) exactKey(row string) string {
	return c.list(", ", func(column Column, name string) string { return c.job.exact(column, row+"."+name) })
}

// Meets is the condition that the table takes the key of c for that of t.
func (c *Changes) Meets() string {
	return c.list(" AND ", func(_ Column, name string) string { return "t." + name + " = c." + name })
}

// sameKey is the condition that c and t have the very same key.
func (c *Changes) sameKey() string {
	condition := c.Meets() // which the index serves
	for _, i := range c.key {
		if column := c.columns[i]; column.Exact != "" {
			condition += " AND " + c.job.exact(column, "t."+c.Names[i]) + " = " + c.job.exact(column, "c."+c.Names[i])
		}
	}
	return condition
}

func (c *Changes) version(row string) string {
	column, value := c.columns[c.job.Edits.Version], row+"."+c.Names[c.job.Edits.Version]
	if column.Order != "" {
		value = fmt.Sprintf(column.Order, value)
	}
	return c.job.exact(column, value)
}

// IsNewer is the condition that one row has a later version than another. One without a version has not.
func (c *Changes) IsNewer(row, other string) string {
	return "(" + c.version(row) + " > " + c.version(other) + ")"
}

func (c *Changes) winnersSQL(hasDeleted bool) string {
	order, joins, conditions := "c."+RowColumn+" DESC", "", "c.sluice_rank = 1"
	if c.job.Edits.HasVersion {
		order = c.version("c") + " DESC, " + order
		isOlder := fmt.Sprintf("(SELECT %s FROM %s t WHERE %s)", c.IsNewer("t", "c"), c.job.Table.Quoted, c.sameKey())
		if c.job.Builtin.Editing.Lock != nil { // its upsert asks that of the others
			isOlder = fmt.Sprintf("CASE WHEN c.%s = 1 THEN %s END", deletesColumn, isOlder)
		}
		conditions += " AND " + isOlder + " IS NOT TRUE"
	}
	if hasDeleted {
		joins = fmt.Sprintf("LEFT JOIN %s d ON %s", c.job.Deleted.Quoted, c.isDeleted("d"))
		conditions += " AND " + c.IsNewer("d", "c") + " IS NOT TRUE"
	}
	return fmt.Sprintf(`INSERT INTO %s SELECT c.%s
		FROM (SELECT c.*, row_number() OVER (PARTITION BY %s ORDER BY %s) AS sluice_rank FROM %s c) c %s WHERE %s`,
		c.winners, strings.Join(c.Names, ", c."), c.exactKey("c"), order, c.Packet.Quoted, joins, conditions)
}

func (c *Changes) deleteSQL() string {
	condition := "c." + deletesColumn + " = 1 AND " + c.sameKey()
	if c.job.Edits.HasVersion {
		condition += " AND " + c.IsNewer("t", "c") + " IS NOT TRUE"
	}
	return c.deleteJoined(c.job.Table, c.Packet.Quoted, condition)
}

func (c *Changes) deleteJoined(table Name, other, condition string) string {
	key := Pick(c.Names, c.key)
	return fmt.Sprintf(c.job.Builtin.Editing.DeleteJoined, table.Quoted, other, condition, "t."+strings.Join(key, ", t."), strings.Join(key, ", "))
}

// findUndeleted returns "1" if a key that was to be deleted has a row, "0" if it only meets one of another key, and else "".
func (c *Changes) findUndeleted(ctx context.Context) (string, error) {
	rows, err := c.job.Query(ctx, fmt.Sprintf(
		"SELECT max((SELECT CASE WHEN %s THEN 1 ELSE 0 END FROM %s t WHERE %s LIMIT 1)) FROM %s c WHERE c.%s = 1",
		c.sameKey(), c.job.Table.Quoted, c.Meets(), c.winners, deletesColumn))
	if err != nil {
		return "", err
	}
	return rows[0][0], nil
}

func (c *Changes) checkDeleted(ctx context.Context) error {
	switch left, err := c.findUndeleted(ctx); {
	case err != nil || left == "":
		return err
	case left == "0":
		return &bridge.RowError{Err: ErrOtherKey}
	default:
		return errors.New("a row is still there after DELETE; a trigger, a rule or a policy may keep it")
	}
}
