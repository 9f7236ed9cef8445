package logical

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/twin"
)

// A stack is a column of a set operation: the column that each branch has for it, or nil.
type stack struct {
	name    string
	columns []*Column
}

func (b *binder) setOperation(t *sql.SetOperation, parent *scope) (relation, error) {
	isMain, isUnionAll := b.main, t.Operator == "UNION" && t.All
	var branches []relation
	var meanings []meaning
	for i, operand := range t.Operands {
		b.main = isMain && (i == 0 || isUnionAll)
		branch, err := b.subquery(operand, parent)
		if err != nil {
			return branch, err
		}
		branches, meanings = append(branches, branch), append(meanings, compose("query", branch.meaning))
	}
	stacks, err := stacksOf(t, branches)
	if err != nil {
		return relation{}, err
	}
	u := b.newUnion(branches)
	for _, s := range stacks {
		if _, err := u.add(t.At, s); err != nil {
			return relation{}, err
		}
	}
	r := relation{u.Union, newScope(u.Output, parent), compose(describeSetOperator(t), meanings...)}
	if err := b.refuseLostTwins(t, stacks); err != nil {
		return r, err
	}
	keys := IDs(u.Output)
	u.addTwins(t.At, stacks, !isUnionAll)
	if isUnionAll {
		return r, nil
	}
	a := &Aggregate{Input: u.Union, Keys: keys}
	for _, key := range keys {
		for _, other := range b.twins[key] {
			b.rideAlong(a, key, other)
		}
	}
	r.node = a
	if t.Operator != "UNION" {
		r.node, err = u.compare(t, a)
	}
	return r, err
}

func describeSetOperator(t *sql.SetOperation) string {
	head := strings.ToLower(t.Operator)
	if t.All {
		head += " all"
	}
	if t.ByName {
		head += " by-name"
	}
	return head
}

// stacksOf matches the branches' columns, by position or by name.
func stacksOf(t *sql.SetOperation, branches []relation) (stacks []stack, _ error) {
	for i, branch := range branches {
		if first := len(branches[0].columns); !t.ByName && len(branch.columns) != first {
			return nil, t.At.Errorf("the queries of this %s select %d and %d columns; they need the same number", t.Operator, first, len(branch.columns))
		}
		for at, column := range branch.columns {
			if t.ByName {
				at = slices.IndexFunc(stacks, func(s stack) bool { return strings.EqualFold(s.name, column.Name) })
			}
			if at < 0 || at == len(stacks) {
				at, stacks = len(stacks), append(stacks, stack{column.Name, make([]*Column, len(branches))})
			} else if stacks[at].columns[i] != nil {
				return nil, t.At.Errorf("a query of this UNION BY NAME selects two columns called %q", column.Name)
			}
			stacks[at].columns[i] = &column
		}
	}
	return stacks, nil
}

// A unionBuilder makes a [Union] of projections that bring the branches to one type.
type unionBuilder struct {
	*binder
	*Union
	projections []*projection
	converted   []ColumnID // the twins for which some branch gives a value of another type
}

func (b *binder) newUnion(branches []relation) *unionBuilder {
	u := &unionBuilder{binder: b, Union: &Union{Sources: make([][]ColumnID, len(branches))}}
	for _, branch := range branches {
		p := b.newProjection(branch.node)
		u.projections, u.Branches = append(u.projections, p), append(u.Branches, &p.Project)
	}
	return u
}

// unionType is [commonType], but takes text for text and anything else.
func unionType(a, b arrow.DataType) arrow.DataType {
	if t := commonType(a, b); t != nil {
		return t
	} else if arrow.IsNested(a.ID()) || arrow.IsNested(b.ID()) {
		return nil
	} else if a.ID() == arrow.STRING || b.ID() == arrow.STRING {
		return arrow.BinaryTypes.String
	}
	return comparedAs(a, b)
}

func (u *unionBuilder) add(at *sql.Expr, s stack) (Column, error) {
	var t arrow.DataType = arrow.Null
	for _, column := range s.columns {
		if column == nil {
			continue
		}
		next := unionType(t, column.Type)
		if next == nil {
			return Column{}, at.Errorf("column %q is %s in one query and %s in another, and no type holds both; cast one",
				s.name, format.TypeName(t), format.TypeName(column.Type))
		}
		t = next
	}
	exprs := make([]*sql.Expr, len(s.columns))
	for i, column := range s.columns {
		if column == nil || column.Type.ID() == arrow.NULL {
			exprs[i] = sql.Constant(t, nil)
		} else {
			exprs[i] = castTo(column.Ref(), column.Type, t)
		}
	}
	return u.put(s.name, t, exprs...), nil
}

// put adds a column, with an expression for each branch.
func (u *unionBuilder) put(name string, t arrow.DataType, exprs ...*sql.Expr) Column {
	for i, p := range u.projections {
		u.Sources[i] = append(u.Sources[i], p.put(name, exprs[i], t).ID)
	}
	column := u.newColumn(name, t)
	u.Output = append(slices.Clip(u.Output), column)
	return column
}

// twinStacks has each twin that a column has in some branch. The other branches give their own column for it.
func (b *binder) twinStacks(own stack, areKeys bool) (twins []stack) {
	for branch, column := range own.columns {
		if column == nil {
			continue
		}
		for _, other := range b.twins[column.ID] {
			t, _ := twin.Parse(other.Name)
			if prefersOwn(t.Kind, column.Type, areKeys) || areKeys && arrow.IsNested(column.Type.ID()) {
				continue
			}
			name := twin.Twin{Of: own.name, Into: t.Into, Kind: t.Kind}.Name()
			place := slices.IndexFunc(twins, func(s stack) bool { return s.name == name })
			if place < 0 {
				place, twins = len(twins), append(twins, stack{name, slices.Clone(own.columns)})
			}
			twins[place].columns[branch] = &other
		}
	}
	return twins
}

// addTwins adds the twins of the union's columns.
func (u *unionBuilder) addTwins(at *sql.Expr, stacks []stack, areKeys bool) {
	for i, own := range stacks {
		for _, s := range u.twinStacks(own, areKeys) {
			column, err := u.add(at, s)
			if err != nil {
				continue
			}
			u.twins[u.Output[i].ID] = append(u.twins[u.Output[i].ID], column)
			if slices.ContainsFunc(s.columns, func(c *Column) bool { return c != nil && !arrow.TypeEqual(c.Type, column.Type) }) {
				u.converted = append(u.converted, column.ID)
			}
		}
	}
}

// compare makes EXCEPT or INTERSECT of the groups of a union of two: it counts how often each side has a row.
func (u *unionBuilder) compare(t *sql.SetOperation, a *Aggregate) (Node, error) {
	columns := a.Columns()
	var counts []*sql.Expr
	for side, name := range []string{"on the left", "on the right"} {
		flag := u.put(name, arrow.FixedWidthTypes.Boolean, sql.Lit(side == 0), sql.Lit(side == 1))
		count := u.newColumn("rows "+name, arrow.PrimitiveTypes.Int64)
		a.Calls, counts = append(a.Calls, Call{Column: count, Function: "count", Filter: &flag.ID}), append(counts, count.Ref())
	}
	for i, call := range a.Calls {
		if slices.Contains(u.converted, call.ID) { // the text 2.50 would not match a Parquet file's 2.5
			a.Calls[i].Filter = a.Calls[len(a.Calls)-2].Filter // that of the left's count
			delete(u.standsFor, call.ID)
		}
	}
	a.Intersects = t.Operator == "INTERSECT" && !t.All && len(a.Calls) == len(counts)
	times := sql.Call("least", counts...)
	switch {
	case t.Operator == "EXCEPT" && t.All:
		times = sql.Call("-", counts...)
	case t.Operator == "EXCEPT":
		return u.filter(a, sql.Call("=", counts[1], sql.Lit(0)))
	}
	kept, err := u.filter(a, sql.Call(">", times, sql.Lit(0)))
	if err != nil || !t.All {
		return kept, err
	}
	count := Item{u.newColumn("times", arrow.PrimitiveTypes.Int64), times}
	return &Repeat{&Project{Input: kept, Items: append(Keep(columns...), count)}, count.ID}, nil
}
