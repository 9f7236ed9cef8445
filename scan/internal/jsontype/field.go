package jsontype

import (
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/vector"
)

// Origin is where a field's type comes from, which decides the values that it takes.
type Origin uint8

// The origins.
const (
	Inferred Origin = iota // takes the values that would have given its type
	Unseen                 // had no value in any sample, and takes strings
	Verbatim               // takes any value, as JSON text
	Declared               // takes all that its type holds exactly
)

// A Field is the row, a column, or a part of one. It does not change once it is settled.
type Field struct {
	Name   string // empty for the row, and inside a list or a map
	Type   arrow.DataType
	Origin Origin
	// Number is what a chunk calls the field. A column's is its position.
	Number int

	Parent   *Field
	Children []*Field // a struct's fields, a list's item, or a map's key and value
	Names    Names    // of a struct's fields
	TwinOf   *Field   // the column that it reads a second time; or nil
}

// Sequence is an open JSON file.
type Sequence interface {
	// Shape samples the file, before any of it is read.
	Shape() (*arrow.StructType, error)
}

// Chunk is one of a JSON file. It is told before each batch what will be read.
type Chunk interface{ Want(*Request) }

// A Request is what a scan reads of each row.
type Request struct {
	Row    *Field
	Fields []*Field // columns, or fields inside their structs
	// IsStar means that the query asks for whatever columns there are, and so must not miss one.
	IsStar bool
}

// RequestAll is for a caller other than the scan, which gets all the fields of a shape.
func RequestAll(shape *arrow.StructType, declared *arrow.Schema) (*Request, error) {
	row, err := Settle(shape, declared, nil)
	if err != nil {
		return nil, err
	}
	return &Request{Row: row, Fields: row.Children, IsStar: true}, nil
}

// Schema lists the columns of the row. A nil request has none.
func (r *Request) Schema() *arrow.Schema {
	if r == nil {
		return arrow.NewSchema(nil, nil)
	}
	return arrow.NewSchema(r.Row.Type.(*arrow.StructType).Fields(), nil)
}

// Settle returns the row of a table. The columns that are only declared follow those of the shape,
// and then come the twins that are text.
func Settle(shape *arrow.StructType, declared *arrow.Schema, twins []string) (*Field, error) {
	row := newField(nil, "", shape, Inferred)
	for i := 0; declared != nil && i < declared.NumFields(); i++ {
		field := declared.Field(i)
		if err := checkReadable(field.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		row.declare(field.Name, field.Type)
	}
	for _, name := range twins {
		row.addTwin(name)
	}
	row.finish(new(int))
	return row, nil
}

func checkReadable(t arrow.DataType) error {
	switch t.ID() {
	case arrow.STRUCT, arrow.LIST, arrow.MAP:
		for _, field := range t.(arrow.NestedType).Fields() {
			if err := checkReadable(field.Type); err != nil {
				return err
			}
		}
	case arrow.NULL, arrow.STRING, arrow.BINARY, arrow.BOOL, arrow.FLOAT32, arrow.FLOAT64, arrow.DECIMAL128,
		arrow.DATE32, arrow.TIMESTAMP, arrow.TIME32, arrow.TIME64, arrow.INTERVAL_MONTH_DAY_NANO:
	default:
		if !arrow.IsInteger(t.ID()) {
			return fmt.Errorf("JSON cannot be read as %s; declare it as text", format.TypeName(t))
		}
	}
	return nil
}

func newField(parent *Field, name string, t arrow.DataType, origin Origin) *Field {
	f := &Field{Name: name, Type: t, Origin: origin, Parent: parent}
	switch t := t.(type) {
	case *arrow.StructType:
		for _, field := range t.Fields() {
			f.add(newField(f, field.Name, field.Type, origin))
		}
	case *arrow.MapType:
		f.Children = []*Field{newField(f, "", t.KeyType(), origin), newField(f, "", t.ItemType(), origin)}
	case *arrow.ListType:
		f.Children = []*Field{newField(f, "", t.Elem(), origin)}
	case *arrow.NullType:
		f.Type, f.Origin = arrow.BinaryTypes.String, Unseen
	case *arrow.LargeStringType:
		f.Type, f.Origin = arrow.BinaryTypes.String, Verbatim
	}
	return f
}

func (f *Field) add(child *Field) {
	f.Children = append(f.Children, child)
	f.Names.add(child.Name)
}

// declare takes a name such as a.b for a field inside a, unless a struct has it as it is.
// That makes a struct of an a that has had no value.
func (f *Field) declare(name string, t arrow.DataType) {
	if at := f.Names.Find(name); at >= 0 {
		if t.ID() != arrow.NULL {
			f.Children[at] = newField(f, f.Children[at].Name, t, Declared)
		}
		return
	}
	for _, child := range f.Children {
		inner, prefix := child, child.Name+"."
		for inner.Type.ID() == arrow.LIST || inner.Type.ID() == arrow.MAP {
			inner = inner.Children[len(inner.Children)-1]
		}
		if len(name) <= len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
			continue
		} else if inner.Origin == Unseen {
			inner.Type, inner.Origin = arrow.StructOf(), Inferred
		}
		if inner.Type.ID() == arrow.STRUCT {
			inner.declare(name[len(prefix):], t)
			return
		}
	}
	f.add(newField(f, name, t, Declared))
}

// addTwin lets a table's column of text get a date or a number as it is written, and one of decimals all the digits.
func (f *Field) addTwin(name string) {
	t, _ := twin.Parse(name)
	at := f.Names.Find(t.Of)
	if at < 0 || f.Names.Find(name) >= 0 {
		return
	}
	of := f.Children[at]
	isText, isNumeral := t.Kind == twin.Text || t.Kind == twin.Dated, t.Kind == twin.Numeral || t.Kind == twin.Decimal
	if isText && of.Origin != Verbatim && len(of.Children) == 0 || isNumeral && vector.KindOf(of.Type) == vector.Float64 {
		f.add(&Field{Name: name, Type: arrow.BinaryTypes.String, Origin: Declared, Parent: f, TwinOf: of})
	}
}

// finish numbers the fields inside f, and makes its type from theirs.
func (f *Field) finish(next *int) {
	for _, child := range f.Children {
		child.Number = *next
		*next++
	}
	fields := make([]arrow.Field, len(f.Children))
	for i, child := range f.Children {
		child.finish(next)
		fields[i] = child.Described(child.Name)
	}
	switch id := f.Type.ID(); {
	case id == arrow.LIST:
		f.Type = arrow.ListOfField(f.Children[0].Described("item"))
	case id == arrow.MAP:
		f.Type = arrow.MapOfWithMetadata(fields[0].Type, arrow.Metadata{}, fields[1].Type, fields[1].Metadata)
	case id == arrow.STRUCT && len(fields) == 0 && f.Parent != nil: // which few outputs could hold
		f.Type, f.Origin = arrow.BinaryTypes.String, Verbatim
	case id == arrow.STRUCT:
		f.Type = arrow.StructOf(fields...)
	}
}

// Described returns an Arrow field of f's type, which tells JSON text from other strings.
func (f *Field) Described(name string) arrow.Field {
	if f.Origin == Verbatim {
		return format.JSONField(name)
	}
	return arrow.Field{Name: name, Type: f.Type, Nullable: true}
}

// Narrowed returns a second reading of a list of structs, with only one of their fields. It goes by that field's number.
func (f *Field) Narrowed(field int) *Field {
	t, item := nested.Narrow(f.Type, field), f.Children[0]
	only := &Field{Type: t.Elem(), Origin: Declared, Children: item.Children[field : field+1], TwinOf: item}
	return &Field{Type: t, Origin: Declared, Number: item.Children[field].Number, Children: []*Field{only}, TwinOf: f}
}

// Path returns the name by which the field, or the list or the map that it is an item of, is declared.
func (f *Field) Path() string {
	switch {
	case f.TwinOf != nil:
		return f.TwinOf.Name
	case f.Parent == nil || f.Parent.Parent == nil:
		return f.Name
	case f.Parent.Type.ID() != arrow.STRUCT:
		return f.Parent.Path()
	default:
		return f.Parent.Path() + "." + f.Name
	}
}
