package scan

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// A key is a column whose values are in the names of folders, such as day=2026-01-31.
type key struct {
	name     string
	typ      arrow.DataType // nil while all values are NULL
	declared bool
	recorded *arrow.Field                  // if the folder's writer has declared it
	judged   bool                          // whether a filter has relied on its type
	values   map[string]*vector.Dictionary // of one entry, by their text
}

// A label is what a folder's name says of the rows in it.
type label struct {
	key    *key
	text   string
	folder string
}

// partitions collects the keys of a table, and rules out folders by their labels.
type partitions struct {
	declared *arrow.Schema
	filter   *sql.Expr
	keys     []*key
	recorded func() ([]arrow.Field, error) // by the writer of the folder that is being listed; may be nil

	testers   map[string]*expr.Tester // by the keys that they take; nil if the filter says nothing of those
	misjudged bool                    // whether a judged key has changed its type
}

// enclosing gives root the labels of the partitions that it is or lies right in,
// and returns the folder above those.
func (p *partitions) enclosing(root *folder, recorded func(folder string) ([]arrow.Field, error)) (top string, err error) {
	var folders []string
	for top = root.path; strings.Index(path.Base(top), "=") > 0; top = parentOf(top) {
		folders = append(folders, top)
	}
	p.recorded = sync.OnceValues(func() ([]arrow.Field, error) {
		fields, err := recorded(top)
		if fields == nil && err == nil && root.path != top { // which may have been written as a folder of its own
			return recorded(root.path)
		}
		return fields, err
	})
	for _, folder := range slices.Backward(folders) {
		if root.labels, err = p.label(root.labels, folder); err != nil {
			return "", err
		}
	}
	return top, nil
}

// label returns the labels of a folder, given those of its parent.
func (p *partitions) label(above []label, folder string) ([]label, error) {
	name, text, ok := strings.Cut(path.Base(folder), "=")
	if !ok || name == "" {
		return above, nil
	}
	name = hive.Unescape(name)
	if err := p.recall(name); err != nil {
		return nil, err
	}
	l := label{p.key(name), hive.Unescape(text), folder}
	if i := slices.IndexFunc(above, func(other label) bool { return other.key == l.key }); i >= 0 {
		if above[i].text != l.text {
			return nil, errorAt(folder, "", fmt.Errorf("the path gives %q two values", l.key.name))
		}
		return above, nil
	}
	if k := l.key; !k.declared && l.text != hive.Null {
		t := typeOfText(l.text)
		if k.typ != nil && k.typ != t {
			t = arrow.BinaryTypes.String
		}
		if t != k.typ {
			k.typ, k.values, p.misjudged = t, nil, p.misjudged || k.judged
			clear(p.testers)
		}
	}
	return append(slices.Clip(above), l), nil
}

// recall gives a new key the type that it was written with, if that is known.
func (p *partitions) recall(name string) error {
	if p.recorded == nil || p.find(name) != nil {
		return nil
	}
	fields, err := p.recorded()
	if i := indexOf(fields, name); i >= 0 {
		p.key(name).record(fields[i])
	}
	return err
}

func (k *key) record(field arrow.Field) {
	if !k.declared && field.Type.ID() != arrow.NULL {
		k.typ, k.declared, k.recorded = field.Type, true, &field
	}
}

func (p *partitions) key(name string) *key {
	if k := p.find(name); k != nil {
		return k
	}
	k := &key{name: name}
	for i := 0; p.declared != nil && i < p.declared.NumFields(); i++ {
		if field := p.declared.Field(i); strings.EqualFold(field.Name, name) && field.Type.ID() != arrow.NULL {
			k.typ, k.declared = field.Type, true
		}
	}
	p.keys = append(p.keys, k)
	return k
}

func (p *partitions) find(name string) *key {
	if i := slices.IndexFunc(p.keys, func(k *key) bool { return strings.EqualFold(k.name, name) }); i >= 0 {
		return p.keys[i]
	}
	return nil
}

// mayChangeBelow reports whether the names below a folder could change a key's type.
func (p *partitions) mayChangeBelow(labels []label) bool {
	return slices.ContainsFunc(p.keys, func(k *key) bool {
		return !k.declared && k.typ != arrow.BinaryTypes.String &&
			!slices.ContainsFunc(labels, func(l label) bool { return l.key == k })
	})
}

// ofFiles returns the declared columns that are no keys, or nil.
func (p *partitions) ofFiles() *arrow.Schema {
	if p.declared == nil {
		return nil
	}
	fields := slices.DeleteFunc(p.declared.Fields(), func(f arrow.Field) bool { return p.find(f.Name) != nil })
	if len(fields) == 0 {
		return nil
	}
	return arrow.NewSchema(fields, nil)
}

// typeOfText returns a type whose value is written as just that text.
func typeOfText(text string) arrow.DataType {
	isTime := func(layout string) bool {
		t, err := time.Parse(layout, text)
		return err == nil && t.Year() > 0 && t.Format(layout) == text
	}
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err == nil && strconv.FormatInt(n, 10) == text:
		return arrow.PrimitiveTypes.Int64
	case isTime(time.DateOnly):
		return arrow.PrimitiveTypes.Date32
	case isTime(time.DateTime):
		return zonelessTimestamp
	default:
		return arrow.BinaryTypes.String
	}
}

var zonelessTimestamp = &arrow.TimestampType{Unit: arrow.Microsecond}

func (k *key) field() arrow.Field {
	if k.typ == nil {
		return arrow.Field{Name: k.name, Type: arrow.BinaryTypes.String, Nullable: true}
	}
	field := arrow.Field{Name: k.name, Type: k.typ, Nullable: true}
	if k.recorded != nil {
		field.Metadata = k.recorded.Metadata // which marks a UUID
	}
	return field
}

// value returns the label's value, or nil for NULL. Only the first call for a
// text writes anything.
func (l label) value() (*vector.Dictionary, error) {
	k := l.key
	if known := k.values[l.text]; known != nil || l.text == hive.Null {
		return known, nil
	}
	cast := expr.Cast(expr.Lit(l.text), k.typ)
	if format.IsUUID(format.TypeOf(k.field())) {
		cast = expr.Call(sql.CastToUUID, expr.Lit(l.text))
	}
	v, err := convert.Evaluate(cast)
	if err != nil && k.recorded != nil {
		return nil, errorAt(l.folder, "", wording.Errorf("%q is not of the type %s that %s gives to %q; give another with --columns",
			l.text, format.TypeName(k.typ), hive.Success, k.name))
	} else if err != nil {
		return nil, errorAt(l.folder, "", wording.Errorf("%q is not of the type %s that --columns gives to %q",
			l.text, format.TypeName(k.typ), k.name))
	}
	if k.values == nil {
		k.values = make(map[string]*vector.Dictionary)
	}
	k.values[l.text] = new(vector.Dictionary)
	k.values[l.text].Reset(v, math.MaxInt32)
	return k.values[l.text], nil
}

func (p *partitions) restart() {
	p.testers, p.misjudged = make(map[string]*expr.Tester), false
	for _, k := range p.keys {
		k.judged = false
	}
}

// rulesOut reports whether the filter keeps no row that has these labels.
func (p *partitions) rulesOut(labels []label) bool {
	if p.filter == nil || len(labels) == 0 {
		return false
	}
	batch, fields, names := vector.Batch{Len: 1}, make([]arrow.Field, len(labels)), ""
	for i, l := range labels {
		value, err := l.value()
		if err != nil {
			return false
		}
		l.key.judged, fields[i], names = true, l.key.field(), names+strconv.Quote(l.key.name)
		v, _ := (&convert.Constant{Type: fields[i].Type, Value: value}).Read(0, 1, nil)
		batch.Columns = append(batch.Columns, v)
	}
	tester, known := p.testers[names]
	if !known {
		schema := arrow.NewSchema(fields, nil)
		if predicate, err := expr.BindPredicate(implied(p.filter, schema), schema); err == nil {
			tester = predicate.NewTester()
		}
		p.testers[names] = tester
	}
	if tester == nil {
		return false
	}
	kept, err := tester.Test(&batch)
	return err == nil && !kept.Get(0)
}

// implied returns a condition on the columns of schema that is TRUE wherever e is.
func implied(e *sql.Expr, schema *arrow.Schema) *sql.Expr {
	if e.Kind == sql.KindCall && (e.Name == "and" || e.Name == "or") {
		operands := make([]*sql.Expr, len(e.Args))
		for i, operand := range e.Args {
			operands[i] = implied(operand, schema)
		}
		return e.WithArgs(operands)
	}
	if _, err := expr.BindPredicate(e, schema); err != nil || usesPositions(e) {
		return sql.Lit(true)
	}
	return e
}

func usesPositions(e *sql.Expr) bool {
	return e.Kind == sql.KindColumn && e.Index >= 0 || slices.ContainsFunc(e.Args, usesPositions)
}
