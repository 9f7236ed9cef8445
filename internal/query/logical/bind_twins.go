package logical

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

// useTwins has each selected column that is passed on unchanged come from its twin, if the
// table has one. A key of the groups goes with it, so that 1.1 and 1.10 stay two texts.
func (b *binder) useTwins(q *block, in *scope) {
	if len(b.twins) == 0 {
		return
	}
	var pairs [][2]*sql.Expr // of a key and its twin
	for i, item := range q.items[:q.selected] {
		own := cmp.Or(passedOn(item), argumentOf(item, "sum", "min", "max"))
		if own == nil {
			continue
		}
		t, found, ok := findTwin(b.twins[ColumnID(own.Index)], q.names[i])
		if !ok {
			continue
		}
		ownType, isKey := in.typeOf(ColumnID(own.Index)), item == own && (q.distinct || q.aggregates())
		if prefersOwn(t.Kind, ownType, isKey) || t.Kind == twin.Amount && found.Type.ID() != arrow.DECIMAL128 {
			continue
		}
		isOwn := func(e *sql.Expr) bool { return e.Kind == sql.KindColumn && e.Index == own.Index }
		column := columnAt(own, own.Name, int(found.ID))
		switch {
		case argumentOf(item, "min", "max") != nil: // the inferred values choose, and the text is taken
			if ownType.ID() != arrow.STRING {
				q.items[i] = item.WithArgs([]*sql.Expr{column, own})
				q.items[i].Name, q.items[i].Distinct = "arg_"+item.Name, false
			}
			continue
		case item != own:
			q.items[i] = item.WithArgs(slices.Concat([]*sql.Expr{column}, item.Args[1:]))
			continue
		case slices.ContainsFunc(q.keys, isOwn):
			pairs = append(pairs, [2]*sql.Expr{own, column})
		}
		if isKey && ownType.ID() != arrow.NULL && !arrow.TypeEqual(ownType, found.Type) {
			q.retypedKeys = append(q.retypedKeys, fmt.Sprintf("%d.%s", i, t.Kind))
		}
		q.items[i] = column
		for j := q.selected; j < len(q.items) && !t.Kind.IsText(); j++ { // numbers and dates sort as what they are
			if isOwn(q.items[j]) {
				q.items[j] = column
			}
		}
	}
	q.settleKeys(pairs)
}

// computeWithTwins has the whole query read the twins that are numbers, truths or times, so that
// "WHERE n > 8" works on 007. It reports whether there are any.
func (b *binder) computeWithTwins(q *block, in *scope) (found bool) {
	replace := func(e *sql.Expr) *sql.Expr {
		return MapColumns(e, func(column *sql.Expr) *sql.Expr {
			for _, other := range b.twins[ColumnID(column.Index)] {
				if t, _ := twin.Parse(other.Name); !t.Kind.IsText() && !prefersOwn(t.Kind, in.typeOf(ColumnID(column.Index)), true) {
					found = true
					return columnAt(column, column.Name, int(other.ID))
				}
			}
			return column
		})
	}
	q.rewrite(replace)
	if q.where != nil {
		q.where = replace(q.where)
	}
	return found
}

// settleKeys puts each twin in its key's place. A column stays a key, after all others, only if
// the groups' other expressions need it.
func (q *block) settleKeys(pairs [][2]*sql.Expr) {
	var implied []*sql.Expr
	for _, pair := range pairs {
		own, column := pair[0], pair[1]
		if !slices.ContainsFunc(q.keys, func(key *sql.Expr) bool { return key.Kind == sql.KindColumn && key.Index == own.Index }) {
			q.keys = append(q.keys, column) // it has another twin too
			continue
		}
		for i, key := range q.keys { // it may be written twice
			if key.Kind == sql.KindColumn && key.Index == own.Index {
				q.keys[i] = column
			}
		}
		needs := func(e *sql.Expr) bool { return usesOutsideAggregates(e, own.Index) }
		if needs(q.having) || slices.ContainsFunc(q.items, needs) {
			implied = append(implied, own)
		}
	}
	q.keys, q.impliedKeys = append(q.keys, implied...), len(implied)
}

func usesOutsideAggregates(e *sql.Expr, column int) bool {
	if e == nil || isAggregate(e) {
		return false
	}
	return e.Kind == sql.KindColumn && e.Index == column ||
		slices.ContainsFunc(e.Args, func(arg *sql.Expr) bool { return usesOutsideAggregates(arg, column) })
}

// findTwin returns the one of a column's twins that is for an output.
func findTwin(twins []Column, output string) (found twin.Twin, column Column, ok bool) {
	for _, other := range twins {
		if t, _ := twin.Parse(other.Name); t.Into == output || !ok && strings.EqualFold(t.Into, output) {
			found, column, ok = t, other, true
		}
	}
	return found, column, ok
}

// noteTwins ties the twins among a scan's columns to the others, and returns those.
func (b *binder) noteTwins(all []Column) []Column {
	columns := slices.DeleteFunc(slices.Clone(all), func(c Column) bool { return twin.Is(c.Field) })
	for _, other := range all {
		t, ok := twin.Parse(other.Name)
		if !ok || t.Names() != nil {
			continue
		}
		for _, column := range columns {
			if strings.EqualFold(column.Name, t.Of) {
				b.twins[column.ID] = append(b.twins[column.ID], other)
			}
		}
	}
	return columns
}

// passTwins has the twins go along with the columns that a subquery passes on.
func (p *projection) passTwins(areKeys bool) {
	for _, item := range p.Items {
		if item.Expr.Kind != sql.KindColumn {
			p.computeTwins(item)
			continue
		} else if Position(p.outer, item.ID) >= 0 && Position(p.Input.Columns(), item.ID) < 0 {
			continue
		}
		own := Column{ColumnID(item.Expr.Index), item.Field}
		twins := p.twins[own.ID]
		if areKeys {
			twins = p.keyTwins(own)
		}
		var passed []Column
		for _, other := range twins {
			if p.take(other) {
				passed = append(passed, other)
			}
		}
		if passed != nil {
			p.twins[item.ID] = passed
		} else {
			delete(p.twins, item.ID)
		}
	}
}

// refuseLostTwins is for a column that a star puts below one of another name. Twins are asked for
// by name before any file is opened, so it has none, and its 1.10 would reach a text column as 1.1.
func (b *binder) refuseLostTwins(t *sql.SetOperation, stacks []stack) error {
	if t.ByName || t.Operator != "UNION" || !slices.ContainsFunc(t.Operands, hasStar) {
		return nil
	}
	for _, own := range stacks {
		isLost := func(c *Column) bool {
			o := b.origins[c.ID]
			return o != nil && !twin.Is(c.Field) && o.scan.Table.Format().GuessesTypes && !strings.EqualFold(c.Name, own.name) &&
				!slices.Contains([]arrow.Type{arrow.STRING, arrow.INT64, arrow.NULL}, c.Type.ID())
		}
		for _, s := range b.twinStacks(own, false) {
			asked, _ := twin.Parse(s.name)
			if at := slices.IndexFunc(s.columns, isLost); at >= 0 && asked.Kind == twin.Text {
				return t.At.Errorf("column %q goes into the text column %q by its position, and would not stay as it is written; "+
					"list the columns in place of *, or declare it as text with --columns", s.columns[at].Name, asked.Into)
			}
		}
	}
	return nil
}

// mergeTwins gives the column that a full join's USING makes of a pair the twins of either.
func (p *projection) mergeTwins(merged Column, pair usingPair) {
	for _, s := range p.twinStacks(stack{merged.Name, []*Column{&pair.left, &pair.right}}, false) {
		left, right := s.columns[0], s.columns[1]
		if t := unionType(left.Type, right.Type); t != nil {
			either := sql.Call("coalesce", castTo(left.Ref(), left.Type, t), castTo(right.Ref(), right.Type, t))
			p.twins[merged.ID] = append(p.twins[merged.ID], p.put(s.name, either, t))
		}
	}
}

// prefersOwn reports whether a column is better loaded with its inferred type. A target
// judges such values exactly, and can tell of a missing zone before the first row.
func prefersOwn(kind twin.Kind, own arrow.DataType, isKey bool) bool {
	switch id := own.ID(); kind {
	case twin.Amount:
		return id != arrow.FLOAT64
	case twin.Integer, twin.Unpadded, twin.Flag:
		return id == arrow.BOOL || id == arrow.FLOAT64 || id == arrow.DECIMAL128
	case twin.Double:
		return id == arrow.BOOL || id == arrow.DECIMAL128
	case twin.Dated:
		return id == arrow.DATE32 || id == arrow.TIME64 || id == arrow.TIMESTAMP
	case twin.ISO:
		return isKey || id == arrow.BOOL || id == arrow.INT64 || id == arrow.FLOAT64
	case twin.Numeral, twin.Decimal: // as texts, 1.5 and 1.50 would be two groups
		return isKey || id == arrow.BOOL || kind == twin.Decimal && id == arrow.DECIMAL128
	case twin.Time, twin.Timestamp, twin.Instant:
		return id == arrow.DATE32 && kind == twin.Instant ||
			(id == arrow.TIMESTAMP || id == arrow.TIME64) && !arrow.TypeEqual(own, kind.Type())
	default:
		return false
	}
}
