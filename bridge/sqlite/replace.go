package sqlite

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/bridge/sqldb"
)

// swap has foreign keys wait for the commit.
func swap(ctx context.Context, j *sqljob.Job, empty, fill func() error) error {
	if _, err := j.Exec(ctx, "PRAGMA defer_foreign_keys = ON"); err != nil {
		return err
	}
	return sqljob.InOrder(empty, fill)
}

// The parts of a table's definition, as regular expressions.
const (
	quoted  = `(?:"[^"]*")+|(?:'[^']*')+|(?:` + "`[^`]*`" + `)+|\[[^]]*]`
	comment = `--[^\n]*|/\*.*?\*/`
	gap     = `(?:\s|` + comment + `)*`
	list    = `\((?:` + quoted + `|[^)])*\)`
	action  = `ON` + gap + `\w+` + gap + `(?:(?:SET|NO)\b` + gap + `)?\w+`
	timing  = `(?:NOT` + gap + `)?DEFERRABLE|INITIALLY` + gap + `\w+`
	// reference captures the parent's name.
	reference = `(?:\bFOREIGN` + gap + `KEY` + gap + list + gap + `)?\bREFERENCES\b` + gap + `(` + quoted + `|[\w$[:^ascii:]]+)` +
		`(?:` + gap + `(?:` + list + `|` + action + `|MATCH\s+\w+|` + timing + `))*`
)

// withoutSelfReferences blanks a table's foreign keys to itself, which in a stage would refer
// to the old rows. A check that always holds can stand wherever such a key does.
func withoutSelfReferences(definition, table string) string {
	parts := regexp.MustCompile(`(?is)` + reference + `|` + quoted + `|` + comment)
	return parts.ReplaceAllStringFunc(definition, func(part string) string {
		if fold(unquote(parts.FindStringSubmatch(part)[1])) == fold(table) {
			return "CHECK (1)"
		}
		return part
	})
}

func unquote(name string) string {
	if name == "" || !strings.ContainsAny(name[:1], "\"'`[") {
		return name
	}
	last := name[len(name)-1:]
	return strings.ReplaceAll(name[1:len(name)-1], last+last, last)
}

// clone repeats the definitions of a table and its unique indexes under other names.
func clone(ctx context.Context, c sqldb.Conn, from, to string) error {
	definitions, err := c.Query(ctx, `SELECT type, sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE
		AND (sql LIKE 'CREATE TABLE%' OR sql LIKE 'CREATE UNIQUE INDEX%') ORDER BY type DESC`, from)
	if err == nil && len(definitions) == 0 {
		return errors.New("only an ordinary table can be replaced")
	}
	names := regexp.MustCompile("^(?:\"[^\"]*\"|'[^']*'|`[^`]*`|\\[[^]]*]|[^(])*") // all before the list of columns
	for i := 0; i < len(definitions) && err == nil; i++ {
		start := "CREATE TABLE " + quote(to)
		if i > 0 {
			start = fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s", quote(fmt.Sprint(to, "_", i)), quote(to))
		}
		_, err = c.Exec(ctx, names.ReplaceAllLiteralString(withoutSelfReferences(definitions[i][1], from), start))
	}
	return err
}
