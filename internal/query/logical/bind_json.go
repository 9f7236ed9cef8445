package logical

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
)

// starredSources finds the sources for which one more column would change the result: stars lead
// from them to the output, or to a comparison of whole rows. A sample of JSON may have missed one.
func starredSources(statement *sql.Query) stars {
	s := stars{}
	s.block(statement)
	for _, q := range statement.Blocks {
		if q.Distinct || q.GroupByAll {
			s.block(q)
		}
		for _, table := range sql.Leaves(q.From) {
			if set, ok := table.(*sql.SetOperation); ok && (!set.All || set.Operator != "UNION") {
				s.table(set)
			}
		}
	}
	return s
}

// stars has the tables of which all columns count.
type stars map[sql.Table]bool

func (s stars) block(q *sql.Query) {
	for _, item := range q.Items {
		if item.Expr == nil && item.Table == nil {
			s.table(q.From)
		} else if item.Expr == nil {
			s.named(q.From, item.Table.Name)
		}
	}
}

func (s stars) named(from sql.Table, name string) {
	if join, ok := from.(*sql.Join); ok {
		s.named(join.Left, name)
		s.named(join.Right, name)
	} else if aliased, ok := from.(*sql.Aliased); !ok || strings.EqualFold(aliased.Name, name) {
		s.table(from)
	}
}

func (s stars) table(t sql.Table) {
	if s[t] {
		return
	}
	s[t] = true
	switch t := t.(type) {
	case *sql.Aliased:
		s.table(t.Table)
	case *sql.Subquery:
		s.block(t.Query)
	case *sql.SetOperation:
		for _, operand := range t.Operands {
			s.block(operand)
		}
	case *sql.Join:
		s.table(t.Left)
		if !slices.Contains([]string{"SEMI", "ANTI"}, t.Kind) {
			s.table(t.Right)
		}
	}
}

// hintAtSample adds that a sample of JSON may be why a name is unknown.
func (b *binder) hintAtSample(err error) error {
	if fault, ok := errors.AsType[*sql.Error](err); ok && sql.IsUnknownName(fault) {
		for _, table := range b.tables {
			if table.Format().Name == "JSON" {
				fault.Message = strings.TrimSuffix(fault.Message, "?") + wording.Of("; if the sample of the JSON has missed it, declare it in --columns")
				break
			}
		}
	}
	return err
}
