package sqljob

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/wording"
)

// DeletedName returns the bare name of the table that has a table's deleted keys, each with
// the version of its deletion.
func DeletedName(bare string) string {
	const prefix, longest = "sluice_deleted_", 63
	if len(prefix+bare) > longest {
		return prefix + hash(bare)
	}
	return prefix + bare
}

func (j *Job) blameDeleted(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the table of deleted keys, %s: %w", j.Deleted.Quoted, err)
}

// ForgetDeleted implements the loader's editor.
func (j *Job) ForgetDeleted(ctx context.Context) error {
	if j.Builtin.Editing == nil {
		return nil
	} else if err := j.Begin(ctx); err != nil {
		return err
	}
	ok, err := j.Exists(ctx, j.Deleted)
	if ok {
		_, err = j.Exec(ctx, "DELETE FROM "+j.Deleted.Quoted)
	}
	return j.blameDeleted(err)
}

// ensureDeleted makes the table of deleted keys if the load adds any, and sees that one which exists suits it.
func (c *Changes) ensureDeleted(ctx context.Context) error {
	j, version := c.job, c.job.Edits.Version
	if !j.Edits.HasVersion {
		return nil
	}
	key := strings.Join(Pick(c.Names, c.key), ", ")
	if j.Edits.Deletes {
		columns := c.list(", ", func(column Column, name string) string {
			if column.Exact != "" {
				return name + " " + column.Exact + " NOT NULL"
			}
			return name + " " + column.Declared + " NOT NULL"
		})
		create := fmt.Sprintf("CREATE TABLE %s (%s, %s %s NULL, PRIMARY KEY (%s))",
			j.Deleted.Quoted, columns, c.Names[version], c.columns[version].Declared, key)
		if err := j.Ensure(ctx, j.Deleted, create, true); err != nil && !j.Transient(err) {
			return j.blameDeleted(fmt.Errorf("%w; have the owner run `%s` and grant SELECT, INSERT and DELETE on it", err, create))
		} else if err != nil {
			return err
		}
	} else if ok, err := j.Exists(ctx, j.Deleted); !ok || err != nil {
		return err
	}
	_, err := j.Query(ctx, fmt.Sprintf("SELECT %s, d.%s FROM %s d WHERE 1 = 0", c.exactKey("d"), c.Names[version], j.Deleted.Quoted))
	if err != nil && !j.Transient(err) {
		err = wording.Errorf("%w; if it is of another --key or --newest-by, drop it", err)
	}
	return j.blameDeleted(err)
}

// hasDeleted asks for each packet, since another job may make the table of deleted keys at any time.
func (c *Changes) hasDeleted(ctx context.Context) (bool, error) {
	if !c.job.Edits.HasVersion {
		return false, nil
	}
	return c.job.Exists(ctx, c.job.Deleted)
}

// isDeleted is the condition that a row of the deleted keys has the key of c.
func (c *Changes) isDeleted(row string) string {
	return c.list(" AND ", func(column Column, name string) string {
		return row + "." + name + " = " + c.job.exact(column, "c."+name)
	})
}

// noteDeleted has the deleted keys follow the winners. A newer deletion may have committed since those
// were chosen. That stays, for [Job.TakeTurn] or the primary key to find.
func (c *Changes) noteDeleted(ctx context.Context) error {
	j, version := c.job, c.Names[c.job.Edits.Version]
	outdated := fmt.Sprintf("c.%s IN (0, 1) AND %s AND %s IS NOT TRUE", deletesColumn, c.isDeleted("t"), c.IsNewer("t", "c"))
	_, err := j.Exec(ctx, c.deleteJoined(j.Deleted, c.winners, outdated))
	if err == nil && j.Edits.Deletes {
		_, err = j.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, c.%[3]s FROM %[5]s c WHERE c.%s = 1",
			j.Deleted.Quoted, strings.Join(Pick(c.Names, c.key), ", "), version, c.exactKey("c"), c.winners, deletesColumn))
	}
	return j.blameDeleted(err)
}
