package optimize

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
)

// The shares of rows that conditions are taken to keep, where footers do not tell.
const (
	equalShare = 0.1
	otherShare = 0.25
)

// selectivity guesses the share of rows that a condition on some columns keeps.
func (e estimate) selectivity(condition *sql.Expr, columns []logical.Column) float64 {
	share := 1.0
	byColumn := make([][]conjunct, len(columns)) // since the two ends of a range are not independent
	for _, c := range operands("and", condition) {
		ids := logical.ColumnsOf(c)
		if len(ids) != 1 || !e.domainOf(columnOf(columns, ids[0]).Ref()).isBounded {
			share *= e.guess(c, columns)
			continue
		}
		at := logical.Position(columns, ids[0])
		byColumn[at] = append(byColumn[at], conjunct{Expr: c})
	}
	for at, list := range byColumn {
		if list != nil {
			share *= e.domainOf(columns[at].Ref()).share(conjoin(list), columns[at])
		}
	}
	return share
}

func (e estimate) guess(c *sql.Expr, columns []logical.Column) float64 {
	switch {
	case c.Kind != sql.KindCall:
		return otherShare
	case c.Name == "not":
		return 1 - min(e.selectivity(c.Args[0], columns), 1-otherShare)
	case c.Name == "or":
		share := 0.0
		for _, alternative := range c.Args {
			share += (1 - share) * e.selectivity(alternative, columns)
		}
		return share
	case c.Name == "=", c.Name == "in":
		return min(float64(len(c.Args)-1)*max(equalShare, 1/e.domainOf(c).distinct), 1)
	case c.Name == "like", c.Name == "ilike", c.Name == sql.IsNull:
		return equalShare
	case c.Name == "!=", c.Name == sql.IsNotNull, c.Name == sql.IsDistinct:
		return 1 - equalShare
	}
	return otherShare
}

// share takes a column's values to be spread evenly between its bounds, and has the condition
// judge ranges of them as it would a file's pages.
func (d domain) share(condition *sql.Expr, column logical.Column) float64 {
	predicate, _, err := bindCondition(condition, []logical.Column{column})
	if err != nil || predicate.JudgedColumns() == nil || !hasWholeValues(column.Type) {
		return otherShare
	}
	var kept func(low, high int64, depth int) float64
	kept = func(low, high int64, depth int) float64 {
		values := float64(high) - float64(low) + 1
		switch predicate.Judge(func(int) expr.Bounds { return expr.Bounds{Min: low, Max: high, NoNulls: true} }) {
		case expr.KeepsNone:
			return 0
		case expr.KeepsAll:
			return values
		default:
		}
		if low == high || depth == 0 {
			return values / 2
		}
		middle := low + int64(uint64(high-low)/2)
		return kept(low, middle, depth-1) + kept(middle+1, high, depth-1)
	}
	const halvings = 12
	return max(kept(d.low, d.high, halvings)/(float64(d.high)-float64(d.low)+1), 1/d.tableRows)
}

// hasWholeValues reports whether a type's bounds are int64s. A cast may have changed that of a column.
func hasWholeValues(t arrow.DataType) bool {
	_, isTime := t.(arrow.TemporalWithUnit)
	return isTime || arrow.IsSignedInteger(t.ID()) || t.ID() == arrow.DATE32
}
