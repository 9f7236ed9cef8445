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
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// A part is a condition that is bound to the loaded columns. The server gets it as SQL, to
// find the old rows. sluice tests the new rows itself, so that it can name the bad ones.
type part struct {
	op       string
	operands []*part
	column   int
	read     func(v *vector.Vector, row int) scalar
	values   []scalar // sorted
	sql      string
}

// BindPart readies the condition of a partial replacement, if the load is one.
func (j *Job) BindPart(ctx context.Context, request bridge.Request, loaded []bridge.Column) error {
	if j.Edits.Part == nil {
		return nil
	}
	columns, err := j.Builtin.Editing.Describe(ctx, j.Conn, j.Table, loaded)
	if err != nil {
		return err
	}
	if j.part, err = j.bindCondition(j.Edits.Part, request.Schema, columns); err != nil {
		return wording.Errorf("--replace-where: %w", err)
	}
	return nil
}

// Replaced returns the condition, as SQL, that a row of the table is one of those to replace.
func (j *Job) Replaced() string {
	if j.part == nil {
		return "1 = 1"
	}
	return j.part.sql
}

func (j *Job) bindCondition(c *edit.Condition, schema *arrow.Schema, columns []Column) (*part, error) {
	p := &part{op: c.Op}
	var operands []string
	for _, operand := range c.Operands {
		bound, err := j.bindCondition(operand, schema, columns)
		if err != nil {
			return nil, err
		}
		p.operands, operands = append(p.operands, bound), append(operands, bound.sql)
	}
	switch c.Op {
	case edit.Not:
		p.sql = "(NOT " + operands[0] + ")"
		return p, nil
	case edit.And, edit.Or:
		p.sql = "(" + strings.Join(operands, " "+c.Op+" ") + ")"
		return p, nil
	}
	var err error
	if p.column, err = value.FindField(c.Column, schema); err != nil {
		return nil, fmt.Errorf("the result %w", err)
	}
	field := schema.Field(p.column)
	if err := j.bindComparison(p, c.Values, format.TypeOf(field), columns[p.column]); err != nil {
		return nil, fmt.Errorf("column %q %w", field.Name, err)
	}
	return p, nil
}

// bindComparison gives the constants the column's type, since a server may convert the column to theirs.
// Its error lacks a subject.
func (j *Job) bindComparison(p *part, constants []edit.Constant, t arrow.DataType, column Column) error {
	name := j.Names[p.column]
	if p.op == edit.IsNull {
		p.sql = "(" + name + " IS NULL)"
		return nil
	} else if column.IsText && value.IsNumeric(t) && p.op != edit.In {
		return errors.New("holds numbers as text, which has another order; only =, <> and IN can compare it")
	}
	read, convert := j.comparerFor(t, column)
	if read == nil {
		return fmt.Errorf("is %s, which the condition cannot compare", format.TypeName(t))
	}
	var literals []string
	for _, constant := range constants {
		s, literal, err := convert(constant)
		if err != nil {
			return err
		}
		p.values, literals = append(p.values, s), append(literals, literal)
	}
	p.read = read
	slices.SortFunc(p.values, scalar.compare)
	isSpelled := t.ID() == arrow.TIMESTAMP && column.Order != ""
	if isSpelled {
		name = fmt.Sprintf(column.Order, name)
		for i, literal := range literals {
			literals[i] = fmt.Sprintf(column.Order, literal)
		}
	}
	test := " " + p.op + " (" + strings.Join(literals, ", ") + ")"
	p.sql = "(" + j.exact(column, name) + test + ")"
	if p.op == edit.In && column.Exact != "" && !isSpelled { // for an index to serve
		p.sql = "(" + name + test + " AND " + p.sql + ")"
	}
	return nil
}

// A truth is of three values, in which AND takes the least and OR the greatest.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

// test judges a row of flat columns. It also returns a column that has decided that.
func (p *part) test(columns []*vector.Vector, row int) (t truth, column int) {
	for i, operand := range p.operands {
		own, at := operand.test(columns, row)
		switch {
		case p.op == edit.Not:
			return -own, at
		case i == 0 || p.op == edit.And && own < t || p.op == edit.Or && own > t:
			t, column = own, at
		}
	}
	if p.operands != nil {
		return t, column
	}
	v := columns[p.column]
	holds := v.IsNull(row)
	switch {
	case p.op == edit.IsNull:
	case v.IsNull(row):
		return unknown, p.column
	case p.op == edit.In:
		_, holds = slices.BinarySearchFunc(p.values, p.read(v, row), scalar.compare)
	default: // an operator has the signs for which it holds
		holds = strings.IndexByte(p.op, "<=>"[1+p.read(v, row).compare(p.values[0])]) >= 0
	}
	if holds {
		return yes, p.column
	}
	return no, p.column
}

var errOutside = wording.New("is outside the condition of --replace-where")

// A partEncoder refuses the rows that are not of the part.
type partEncoder struct {
	bridge.Encoder
	part   *part
	schema *arrow.Schema
	mover  batches.Mover
}

func (e *partEncoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	columns := e.mover.Flatten(batch.Columns, batch.Len).Columns
	for row := range batch.Len {
		if t, column := e.part.test(columns, row); t != yes {
			return bridge.NewRowError(e.schema.Field(column).Name, columns[column], row, errOutside)
		}
	}
	return e.Encoder.Encode(p, batch)
}
