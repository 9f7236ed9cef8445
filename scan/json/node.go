package json

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/jsontext"
	"github.com/sluice/sluice/scan/internal/jsontype"
)

// A node collects where the values of one field lie in a batch. Each value has a slot: its row, or
// inside a list or a map the number of its item. NULLs and absent fields get no cell. For
//
//	{"id":7,"tags":["a",null]}
//	{"tags":["b"]}
//
// id has the cell {0, `7`}. tags has two cells, with the items [0, 2) and [2, 3), and its item has
// the cells {0, `"a"`} and {2, `"b"`}.
//
// In a sample, nodes have evidence in place of a field and cells, and the tree grows with the rows.
type node struct {
	field    *jsontype.Field
	evidence *evidence
	opener   byte // the bracket that its values must start with, if anything inside them is wanted

	cells  []cell
	filled uint32 // one more than the latest slot that had a value, if only null

	// Of a struct:
	members  []*node // by the field's children; nil for those that are not wanted
	isWhole  bool    // whether the query would miss a key that the field lacks
	keys     map[string]*key
	firstKey *key // of the latest object

	// Of a list or a map:
	item, entryKeys *node
	items           []span // for each cell
	itemCount       uint32
}

type cell struct {
	slot uint32
	span
}

// A key is one as it is written, with its quotes, escapes and spaces.
type key struct {
	written string
	node    *node // nil if it is not wanted
	next    *key  // that followed it last time
	head    head
}

// key is for one that was not expected.
func (n *node) key(written []byte) (k *key, isKnown bool) {
	k = n.keys[string(written)]
	if k != nil {
		return k, true
	}
	k = &key{written: string(written)}
	if name := nameOf(written); n.evidence != nil {
		k.node = n.evidence.member(name)
	} else if at := n.field.Names.Find(name); at >= 0 {
		k.node = n.members[at]
	} else if n.isWhole {
		return k, false
	}
	k.head = headOf(k)
	const spareKeys = 1 << 10 // so that data in the place of keys cannot fill the memory
	if n.keys == nil || n.evidence == nil && len(n.keys) > len(n.members)+spareKeys {
		n.keys, n.firstKey = map[string]*key{}, nil
	}
	if n.evidence == nil || k.node != nil {
		n.keys[k.written] = k
	}
	return k, true
}

func nameOf(key []byte) string {
	inside := trim(key, 0, len(key))
	name, _ := jsontext.Unescape(nil, key[inside.start+1:inside.end-1])
	return string(name)
}

func (n *node) nextItem() (slot uint32) {
	n.itemCount++
	return n.itemCount - 1
}

// within returns n if it takes what is inside a value that starts with a bracket, and else nil.
func (n *node) within(opener byte) *node {
	if n == nil || n.opener == opener {
		return n
	} else if n.evidence != nil {
		return n.descend(opener)
	}
	return nil
}

// A tree has a node for each wanted field, and for those that it lies in.
type tree map[*jsontype.Field]*node

func (t tree) node(f *jsontype.Field) *node {
	if f.TwinOf != nil {
		f = f.TwinOf
	}
	if t[f] != nil {
		return t[f]
	}
	n := &node{field: f}
	t[f] = n
	switch f.Type.ID() {
	case arrow.STRUCT:
		n.opener, n.members = '{', make([]*node, len(f.Children))
	case arrow.MAP:
		n.opener, n.entryKeys, n.item = '{', t.node(f.Children[0]), t.node(f.Children[1])
	case arrow.LIST:
		n.opener, n.item = '[', t.node(f.Children[0])
	}
	if f.Parent != nil && f.Parent.Type.ID() == arrow.STRUCT {
		t.node(f.Parent).members[f.Parent.Names.Find(f.Name)] = n
	}
	return n
}

func (t tree) clear() {
	for _, n := range t {
		n.cells, n.items, n.filled, n.itemCount = n.cells[:0], n.items[:0], 0, 0
	}
}
