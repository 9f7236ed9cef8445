package orc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

// kind is the number that the format gives a type.
type kind uint64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
	kindGeometry
	kindGeography
)

// Field numbers of a type.
const (
	typeKind       = 1
	typeChildren   = 2
	typeFieldNames = 3
	typePrecision  = 5
	typeScale      = 6
	typeAttributes = 7

	attributeKey   = 1
	attributeValue = 2
)

// node is a column in the tree of types.
type node struct {
	id       int // its place in pre-order, by which streams and statistics name it
	number   int // among the file's columns, if it is one or a member of one
	kind     kind
	fieldID  string // as Iceberg's attribute spells it
	dataType arrow.DataType
	parent   *node
	children []*node
	narrowed []*node        // a list of structs with each of their fields alone
	clock    columnar.Clock // of a timestamp
	anyScale bool           // whether it is a decimal that declares no precision
}

func (n *node) narrow(field int) *node {
	list, item, t := *n, *n.children[0], nested.Narrow(n.dataType, field)
	list.dataType, list.children = t, []*node{&item}
	item.dataType, item.children = t.Elem(), item.children[field:field+1]
	return &list
}

func (f *file) parseSchema(types [][]byte, clockOf func(column int) columnar.Clock) error {
	if len(types) > maxColumns {
		return fmt.Errorf("%d columns exceed the limit of %d", len(types), maxColumns)
	}
	tree := treeParser{types: types, clockOf: clockOf}
	root, err := tree.parse(nil, 0)
	if err != nil {
		return err
	}
	f.nodes, f.columns = len(types), []*node{root}
	fields := []arrow.Field{{Name: "_col0", Type: root.dataType, Nullable: true}}
	if row, ok := root.dataType.(*arrow.StructType); ok {
		f.columns, fields = root.children, row.Fields()
	}
	if isACID(fields) {
		return errors.New("the file belongs to a Hive ACID (transactional) table, which is not supported")
	}
	f.schema, f.columns = arrow.NewSchema(fields, nil), slices.Clone(f.columns)
	for i := 0; i < len(f.columns); i++ {
		n := f.columns[i]
		n.number = i
		if n.kind == kindStruct {
			f.columns = append(f.columns, n.children...)
		} else if fields := nested.ItemFields(n.dataType); len(fields) > 1 {
			for field := range fields {
				n.narrowed = append(n.narrowed, n.narrow(field))
			}
			f.columns = append(f.columns, n.narrowed...)
		}
	}
	return nil
}

// FieldIDs implements [columnar.Identified].
func (f *file) FieldIDs() []columnar.FieldID { return idsOf(f.columns[:f.schema.NumFields()]) }

func idsOf(nodes []*node) []columnar.FieldID {
	ids := make([]columnar.FieldID, len(nodes))
	for i, n := range nodes {
		id, err := strconv.ParseInt(n.fieldID, 10, 32)
		ids[i] = columnar.FieldID{ID: int32(id), Known: err == nil, Children: idsOf(n.children)}
		if n.kind == kindMap { // whose key and value Arrow puts in a struct
			ids[i].Children = []columnar.FieldID{{Children: ids[i].Children}}
		}
	}
	return ids
}

// isACID reports whether the rows are events that change a table.
func isACID(fields []arrow.Field) bool {
	event := []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}
	return slices.EqualFunc(fields, event, func(f arrow.Field, name string) bool {
		return strings.EqualFold(f.Name, name)
	})
}

// treeParser builds the tree from the list of its types in pre-order.
type treeParser struct {
	parser
	types   [][]byte
	next    int
	clockOf func(column int) columnar.Clock
}

var errNotATree = errors.New("the types do not form a tree")

func (t *treeParser) parse(parent *node, depth int) (*node, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("types are nested more than %d deep", maxNesting)
	}
	if t.next == len(t.types) {
		return nil, errNotATree
	}
	message := t.types[t.next]
	details := t.record(message)
	n := &node{id: t.next, kind: kind(details[typeKind].value), parent: parent}
	n.fieldID = t.attribute(message, "iceberg.id")
	t.next++
	for _, id := range t.appendNumbers(nil, message, typeChildren) {
		if id != uint64(t.next) {
			return nil, errNotATree
		}
		child, err := t.parse(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	switch n.kind {
	case kindList, kindMap, kindStruct, kindUnion:
		n.dataType = n.nestedType(t.messages(message, typeFieldNames))
	case kindDecimal:
		n.anyScale = details[typePrecision].value == 0
		n.dataType = decimalType(details[typePrecision].value, details[typeScale].value)
	case kindTimestamp:
		n.clock = t.clockOf(n.id)
		n.dataType = &arrow.TimestampType{Unit: n.clock.Unit}
	case kindInstant:
		n.clock = t.clockOf(n.id)
		n.dataType = &arrow.TimestampType{Unit: n.clock.Unit, TimeZone: "UTC"}
	default:
		n.dataType = plainType(n.kind)
		if n.kind == kindLong && t.attribute(message, "spark.sql.catalyst.type") == "timestamp_ntz" {
			n.dataType = &arrow.TimestampType{Unit: arrow.Microsecond}
		}
	}
	if n.dataType == nil {
		return nil, fmt.Errorf("type %d (of kind %d) is invalid or not supported", n.id, n.kind)
	}
	return n, t.err
}

// attribute returns what a writer has noted about a type under a key, if anything.
func (t *treeParser) attribute(message []byte, key string) string {
	for _, attribute := range t.messages(message, typeAttributes) {
		if pair := t.record(attribute); string(pair[attributeKey].bytes) == key {
			return string(pair[attributeValue].bytes)
		}
	}
	return ""
}

func plainType(k kind) arrow.DataType {
	switch k {
	case kindBoolean:
		return arrow.FixedWidthTypes.Boolean
	case kindByte:
		return arrow.PrimitiveTypes.Int8
	case kindShort:
		return arrow.PrimitiveTypes.Int16
	case kindInt:
		return arrow.PrimitiveTypes.Int32
	case kindLong:
		return arrow.PrimitiveTypes.Int64
	case kindFloat:
		return arrow.PrimitiveTypes.Float32
	case kindDouble:
		return arrow.PrimitiveTypes.Float64
	case kindDate:
		return arrow.PrimitiveTypes.Date32
	case kindString, kindVarchar, kindChar:
		return arrow.BinaryTypes.String
	case kindBinary, kindGeometry, kindGeography:
		return arrow.BinaryTypes.Binary
	default:
		return format.Foreign(fmt.Sprint("unknown ORC kind ", k), nil, nil)
	}
}

// decimalType returns nil for an impossible precision or scale.
func decimalType(precision, scale uint64) arrow.DataType {
	switch {
	case precision == 0:
		return &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: undeclaredScale}
	case precision > vector.MaxDecimal || scale > precision:
		return nil
	default:
		return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	}
}

// nestedType returns nil if the children do not suit the kind.
func (n *node) nestedType(names [][]byte) arrow.DataType {
	fields := make([]arrow.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = arrow.Field{Type: child.dataType, Nullable: true}
	}
	switch {
	case n.kind == kindList && len(fields) == 1:
		return arrow.ListOf(fields[0].Type)
	case n.kind == kindMap && len(fields) == 2:
		return arrow.MapOf(fields[0].Type, fields[1].Type)
	case n.kind == kindStruct && len(fields) == len(names):
		for i, name := range names {
			fields[i].Name = string(name)
		}
		return arrow.StructOf(fields...)
	case n.kind == kindUnion && len(fields) > 0 && len(fields) <= int(arrow.MaxUnionTypeCode)+1:
		codes := make([]arrow.UnionTypeCode, len(fields))
		for i := range fields {
			fields[i].Name, codes[i] = fmt.Sprint("_union_", i), arrow.UnionTypeCode(i)
		}
		return arrow.SparseUnionOf(fields, codes)
	default:
		return nil
	}
}
