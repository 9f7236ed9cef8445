package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/scan/internal/columnar"
	"github.com/sluice/sluice/vector"
)

// A node is a column at any depth, as Arrow has it: a leaf, which has a chunk in
// each row group, a struct, or a list or map with its item as the one child.
//
// A chunk has an entry for each value, and for each NULL or empty list above the
// leaf. An entry's definition level counts the optional and repeated elements on
// the path that are there. Its repetition level says which list it continues, or
// is 0 at the start of a row.
type node struct {
	field    arrow.Field
	leaf     *leaf
	children []*node
	defined  uint8   // the least definition level at which the node is not NULL
	lists    uint8   // those around the node, which is its greatest repetition level
	narrowed []*node // a list of structs with each of their fields alone
	repeated bool    // whether it is a list that no annotation has claimed
	id       columnar.FieldID
	number   int // among the file's columns, if it is one or a member of one
	// inNullable is set below a struct that may be NULL. Writers differ on whether
	// their counts of NULLs include the struct's.
	inNullable bool
	index      *columnar.RangeIndex // that the column counts through, if it is not stored
}

func (n *node) isFlat() bool {
	return n.leaf != nil && vector.KindOf(n.field.Type) != vector.Unsupported
}

func (n *node) isStruct() bool { return n.field.Type.ID() == arrow.STRUCT }

func (n *node) fields() []arrow.Field {
	fields := make([]arrow.Field, len(n.children))
	for i, child := range n.children {
		fields[i] = child.field
	}
	return fields
}

// FieldIDs implements [columnar.Identified].
func (f *file) FieldIDs() []columnar.FieldID { return idsOf(f.columns[:f.schema.NumFields()]) }

func idsOf(nodes []*node) []columnar.FieldID {
	ids := make([]columnar.FieldID, len(nodes))
	for i, n := range nodes {
		ids[i] = n.id
		ids[i].Children = idsOf(n.children)
	}
	return ids
}

// columnsOf numbers the top-level columns, and after them the members of structs and the narrowed lists.
func columnsOf(root *node) []*node {
	columns := slices.Clone(root.children)
	for i := 0; i < len(columns); i++ {
		n := columns[i]
		n.number, n.field.Nullable = i, n.defined > 0
		if n.isStruct() {
			for _, member := range n.children {
				member.inNullable = n.defined > 0
			}
			columns = append(columns, n.children...)
		} else if fields := nested.ItemFields(n.field.Type); len(fields) > 1 {
			for field := range fields {
				n.narrowed = append(n.narrowed, n.narrow(field))
			}
			columns = append(columns, n.narrowed...)
		}
	}
	return columns
}

func (n *node) narrow(field int) *node {
	list, item, t := *n, *n.children[0], nested.Narrow(n.field.Type, field)
	list.field.Type, list.children = t, []*node{&item}
	item.field.Type, item.children = t.Elem(), item.children[field:field+1]
	return &list
}

// A schemaReader rebuilds the tree from the footer's depth-first list.
type schemaReader struct {
	elements []format.SchemaElement // those not yet read
	times    timeRules
	foreign  foreignRules
	leaves   int
}

// read takes the node's parent, which for the root is an empty one.
func (r *schemaReader) read(parent *node, depth int) (*node, error) {
	if len(r.elements) == 0 {
		return nil, errors.New("a group has fewer columns than it claims")
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("columns are nested more than %d deep", maxDepth)
	}
	element := &r.elements[0]
	r.elements = r.elements[1:]
	repetition, _ := element.RepetitionType.Get()
	if depth == 0 {
		repetition = format.Required
	}
	if depth == 1 {
		r.foreign.enter(element.Name)
	}
	optional, repeated := repetition == format.Optional, repetition == format.Repeated
	n := &node{
		field:   arrow.Field{Name: element.Name, Nullable: optional},
		id:      columnar.FieldID{ID: element.FieldID, Known: element.FieldID >= 0},
		defined: parent.defined + uint8(kernel.Bit(optional || repeated)),
		lists:   parent.lists + uint8(kernel.Bit(repeated)),
	}
	if err := r.readContent(n, element, depth); err != nil || !repeated {
		return n, err
	}
	list := &node{field: n.field, id: n.id, defined: parent.defined, lists: parent.lists, repeated: true}
	list.field.Metadata = arrow.Metadata{}
	list.setItem(n)
	return list, nil
}

func (r *schemaReader) readContent(n *node, element *format.SchemaElement, depth int) (err error) {
	children, _ := element.NumChildren.Get()
	if _, typed := element.Type.Get(); typed && children == 0 && depth > 0 {
		if n.leaf, err = newLeaf(element, r.leaves, &r.times); err != nil {
			return fmt.Errorf("column %q: %w", element.Name, err)
		}
		r.leaves++
		r.describeLeaf(n, element)
		return nil
	}
	for range children {
		child, err := r.read(n, depth+1)
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	if depth == 0 { // the root is no column
		return nil
	}
	n.field.Type = arrow.StructOf(n.fields()...)
	if children == 1 && n.children[0].repeated {
		n.annotateGroup(annotationOf(element))
	}
	if t := r.foreign.ofGroup(n.field.Type, annotationOf(element)); t != nil {
		n.field.Type = t
	}
	return nil
}

func (r *schemaReader) describeLeaf(n *node, element *format.SchemaElement) {
	l, annotation := n.leaf, element.LogicalType.Value
	if _, isUUID := annotation.(*format.UUIDType); isUUID && l.physical == format.FixedLenByteArray && l.width == 16 {
		n.field.Metadata = text.UUIDMetadata()
	}
	foreign := r.foreign.ofLeaf(l, annotationOf(element))
	n.field.Type = l.logical
	if foreign != nil {
		n.field.Type = foreign
		l.makeForeign(foreign)
	}
}

func (n *node) setItem(item *node) {
	item.field.Name = "item"
	n.children, n.field.Type = []*node{item}, arrow.ListOfField(item.field)
}

// annotateGroup applies the format's rules for lists and maps, old and new, to a
// group of one repeated element.
func (n *node) annotateGroup(annotation format.LogicalTypeValue) {
	name, entry := n.children[0].field.Name, n.children[0].children[0]
	_, isMap := annotation.(*format.MapType)
	_, isList := annotation.(*format.ListType)
	switch {
	case isMap && entry.isStruct() && len(entry.children) == 2:
		key, value := entry.children[0].field, entry.children[1].field
		t := arrow.MapOfWithMetadata(key.Type, key.Metadata, value.Type, value.Metadata)
		t.SetItemNullable(value.Nullable)
		n.children, n.field.Type, entry.field.Type = []*node{entry}, t, t.Elem()
	case !isMap && !isList:
	case entry.isStruct() && len(entry.children) == 1 && !entry.children[0].repeated &&
		name != "array" && name != n.field.Name+"_tuple":
		n.setItem(entry.children[0])
	default:
		n.setItem(entry)
	}
}

// annotationOf returns the element's logical type, or the one that stands for its
// older "converted" type, or nil.
func annotationOf(element *format.SchemaElement) format.LogicalTypeValue {
	converted, ok := element.ConvertedType.Get()
	if _, isUnknown := element.LogicalType.Value.(*unknownType); !ok || element.LogicalType.Value != nil && !isUnknown {
		return element.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch converted {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V, Precision: element.Precision.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	case deprecated.Bson:
		return &format.BsonType{}
	case deprecated.Interval:
		return &intervalType{}
	default:
		return &unknownType{}
	}
}
