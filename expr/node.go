package expr

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// A node is a typed expression: a column, a constant, or a call of other nodes.
// It is immutable, and what changes from batch to batch lives in a [Step].
type node struct {
	kind    sql.Kind
	source  *sql.Expr // for messages
	typ     arrow.DataType
	columns []int // those that it reads, sorted
	value   any   // of a constant, as vector.Vector.Scalar gives it

	// name says what a call does. Calls of one name, type and arguments are taken
	// for the same, so it includes whatever else run depends on.
	name string
	args []*node
	run  func(*Step) *vector.Vector
	// fault says what is wrong with a row that run marks as failed.
	fault func(operands []any) string
	// judge, if set, tells what a boolean call can give for rows within bounds.
	judge func(boundsOf) outcomes
	// set, if set, says that the call tests whether args[0] is a member.
	set *valueSet

	// parts, if set, are what an interval is made of.
	parts []*node

	// path, if set, says that the call finds one value in the JSON of args[0].
	path *jsontext.Path

	// foreign is the type that a column or field has in its schema, if that has a foreign one within it.
	foreign arrow.DataType

	keepsNull bool // it is NULL wherever one of its columns is
	canFail   bool // it or a node below it has a fault
	uuid      bool // its 16 bytes are written as a UUID
	json      bool // its strings are JSON
	costly    bool // it is worth computing only for the rows that need it
	digest    string
}

func constant(source *sql.Expr, t arrow.DataType, value any) *node {
	return &node{kind: sql.KindLiteral, source: source, typ: t, value: value}
}

func (n *node) isConstant() bool { return n.kind == sql.KindLiteral }

func (n *node) isNull() bool { return n.isConstant() && n.value == nil }

// key is equal for nodes that compute the same.
func (n *node) key() string {
	switch n.kind {
	case sql.KindColumn:
		return fmt.Sprint("column ", n.columns[0])
	case sql.KindLiteral:
		if text, ok := n.value.([]byte); ok {
			return fmt.Sprint("text ", n.typ, " ", n.json, " ", string(text))
		}
		return fmt.Sprintf("constant %s %#v", n.typ, n.value)
	default:
		return n.digest
	}
}

// newCall completes a call, and folds it to a constant if it reads no column. A
// constant that fails stays a call, since no row may ever need it.
func newCall(n node) *node {
	n.kind, n.canFail = sql.KindCall, n.fault != nil
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %s", n.name, n.typ)
	for _, arg := range n.args {
		n.columns = append(n.columns, arg.columns...)
		n.canFail = n.canFail || arg.canFail
		key := arg.key()
		_, _ = fmt.Fprintf(hash, " %d %s", len(key), key)
	}
	n.digest = fmt.Sprintf("%x", hash.Sum(nil))
	slices.Sort(n.columns)
	n.columns = slices.Clip(slices.Compact(n.columns))
	if len(n.columns) == 0 {
		return fold(&n)
	}
	return &n
}

func fold(n *node) *node {
	result := newProgram(n).runOne(&vector.Batch{Len: 1})
	switch {
	case result.failed != nil:
		return n
	case !isNested(n) || result.out.IsNull(0):
		folded := constant(n.source, n.typ, result.out.Scalar(0))
		folded.json = n.json
		return folded
	}
	// A nested value becomes a call without arguments, whose rows share its items.
	value := result.flat()
	return &node{kind: sql.KindCall, source: n.source, typ: n.typ, digest: n.digest, run: func(s *Step) *vector.Vector {
		s.picked = mem.Resize(s.picked, s.rows())
		clear(s.picked)
		return s.buffer.Take(value, s.picked)
	}}
}

// callName makes the name of a call that depends on more than its arguments.
func callName(name string, details ...any) string { return fmt.Sprintf("%s %#v", name, details) }

// newScalar completes a call that is NULL wherever an argument is, as most are.
func newScalar(n node, compute Kernel) *node {
	if slices.ContainsFunc(n.args, (*node).isNull) {
		return constant(n.source, n.typ, nil)
	}
	n.keepsNull = !slices.ContainsFunc(n.args, func(arg *node) bool { return len(arg.columns) > 0 && !arg.keepsNull })
	n.run = func(s *Step) *vector.Vector { return s.runScalar(compute) }
	return newCall(n)
}

// vector returns a constant as one row.
func (n *node) vector() *vector.Vector {
	var buffer vector.Buffer
	v := buffer.Nulls(n.typ, 1)
	switch value := n.value.(type) {
	case nil:
		return v
	case []byte:
		v.Data, v.Ends[0] = value, uint32(len(value))
	case float64:
		if v.Kind == vector.Float32 {
			vector.Values[float32](v)[0] = float32(value)
		} else {
			vector.Values[float64](v)[0] = value
		}
	default:
		exact, _ := integerOf(value)
		copy(v.Data, mem.Cast[byte]([]decimal128.Num{exact.Num()}))
	}
	v.Valid = nil
	return v
}
