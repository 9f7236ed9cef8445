package expr

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/sortkey"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

// searchFunctions compare the items of lists, by their sort keys.
func searchFunctions() table {
	return table{
		"list_contains,list_has,array_contains,array_has": ofList(2, 2, bindListSearch),

		"list_sort,array_sort":         ofList(1, 3, bindListSort),
		"list_distinct,array_distinct": ofList(1, 1, bindListDistinct),
	}
}

// bindListSearch looks among the items of a list, or the keys of a map.
func bindListSearch(e *sql.Expr, args []*node) (*node, error) {
	list := args[0]
	if list.typ.ID() == arrow.MAP {
		list = mapPart(e, list, mapKeys)
	}
	list, sought, err := searchable(e, list, args[1])
	if err != nil {
		return nil, err
	}
	n := node{source: e, name: "list contains", typ: boolean, args: []*node{list, sought}, costly: true}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		keys := stateOf[itemKeys](s)
		return s.test(func(row int) bool { return keys.index(args[0], args[1], row) >= 0 })
	}), nil
}

// searchable gives a list's items and a value that is sought among them one type.
func searchable(e *sql.Expr, list, sought *node) (_, _ *node, err error) {
	item := itemOf(e, list)
	if item.uuid && isTextLiteral(sought) {
		if sought, err = readBeside(sought, item); err != nil {
			return nil, nil, err
		}
		return list, convert(e, sought, item.typ), nil
	}
	both, err := unify(e, []*node{item, sought})
	if err != nil {
		return nil, nil, err
	}
	return mapItems(e, list, both[0], arrow.ListOf(both[0].typ)), both[1], nil
}

// itemKeys holds the sort keys of one list's items at a time.
type itemKeys struct {
	text  []byte
	items []itemKey
}

type itemKey struct {
	row      uint32
	from, to int
}

// index returns the position in a row's list of that row's sought value, from 0, or -1.
func (k *itemKeys) index(lists, sought *vector.Vector, row int) int {
	items, start, end := lists.Children[0], int(lists.Starts[row]), int(lists.Ends[row])
	if items.Kind == sought.Kind && hasOneForm(items.Kind) && !sought.IsNull(row) {
		wanted := storedBytes(sought, row)
		for item := start; item < end; item++ {
			if !items.IsNull(item) && bytes.Equal(storedBytes(items, item), wanted) {
				return item - start
			}
		}
		return -1
	}
	k.text = sortkey.Append(k.text[:0], sought, row)
	size := len(k.text)
	for item := start; item < end; item++ {
		k.text = sortkey.Append(k.text[:size], items, item)
		if bytes.Equal(k.text[:size], k.text[size:]) {
			return item - start
		}
	}
	return -1
}

// hasOneForm reports whether equal values of a kind have the same bytes, and so need no sort keys.
func hasOneForm(kind vector.Kind) bool {
	return kind == vector.Bytes || kind.Width() > 0 && kind != vector.Float32 && kind != vector.Float64
}

func storedBytes(v *vector.Vector, row int) []byte {
	if v.Dict != nil {
		v, row = &v.Dict.Values, int(v.Codes[row])
	}
	if width := v.Kind.Width(); width > 0 {
		return v.Data[row*width:][:width]
	}
	return v.Bytes(row)
}

// sort orders the items of a row's list that are not NULL, and equal ones as they were.
func (k *itemKeys) sort(lists *vector.Vector, row int) []itemKey {
	k.text, k.items = k.text[:0], k.items[:0]
	for item := lists.Starts[row]; item < lists.Ends[row]; item++ {
		if from := len(k.text); !lists.Children[0].IsNull(int(item)) {
			k.text = sortkey.Append(k.text, lists.Children[0], int(item))
			k.items = append(k.items, itemKey{item, from, len(k.text)})
		}
	}
	slices.SortFunc(k.items, func(a, b itemKey) int { return cmp.Or(k.compare(a, b), cmp.Compare(a.row, b.row)) })
	return k.items
}

func (k *itemKeys) compare(a, b itemKey) int {
	return bytes.Compare(k.text[a.from:a.to], k.text[b.from:b.to])
}

// distinct is sort, but keeps only the first of equal items.
func (k *itemKeys) distinct(lists *vector.Vector, row int) []itemKey {
	return slices.CompactFunc(k.sort(lists, row), func(a, b itemKey) bool { return k.compare(a, b) == 0 })
}

func appendItems(rows []uint32, items []itemKey) []uint32 {
	for _, item := range items {
		rows = append(rows, item.row)
	}
	return rows
}

// rearranged makes a call that picks some of each list's items.
func rearranged(e *sql.Expr, name string, list *node, pick func(rows []uint32, k *itemKeys, lists *vector.Vector, row int) []uint32) *node {
	n := node{source: e, name: name, typ: list.typ, args: []*node{list}, costly: true}
	return newScalar(n, func(s *Step, args []*vector.Vector) *vector.Vector {
		m := stateOf[struct {
			gatherer
			itemKeys
		}](s)
		lists := s.pack(&s.view, args[0])
		if lists == nil {
			return s.overflow()
		}
		return m.lists(s, lists.Children[0], func(rows []uint32, row int) []uint32 { return pick(rows, &m.itemKeys, lists, row) })
	})
}

func bindListSort(e *sql.Expr, args []*node) (*node, error) {
	choices := [][]string{{"ASC", "DESC"}, {"NULLS LAST", "NULLS FIRST"}}
	var second [2]bool
	for i, arg := range args[1:] {
		if !isTextLiteral(arg) || !slices.Contains(choices[i], strings.ToUpper(arg.text())) {
			return nil, arg.source.Errorf("expected '%s' or '%s'", choices[i][0], choices[i][1])
		}
		second[i] = strings.EqualFold(arg.text(), choices[i][1])
	}
	descending, nullsFirst := second[0], second[1]
	return rearranged(e, callName("sort", second), args[0], func(rows []uint32, k *itemKeys, lists *vector.Vector, row int) []uint32 {
		sorted := k.sort(lists, row)
		if descending {
			slices.Reverse(sorted)
		}
		if nullsFirst {
			return appendItems(appendNulls(rows, lists, row), sorted)
		}
		return appendNulls(appendItems(rows, sorted), lists, row)
	}), nil
}

func appendNulls(rows []uint32, lists *vector.Vector, row int) []uint32 {
	for item := lists.Starts[row]; item < lists.Ends[row]; item++ {
		if lists.Children[0].IsNull(int(item)) {
			rows = append(rows, item)
		}
	}
	return rows
}

func bindListDistinct(e *sql.Expr, args []*node) (*node, error) {
	return rearranged(e, "distinct", args[0], func(rows []uint32, k *itemKeys, lists *vector.Vector, row int) []uint32 {
		before := len(rows)
		rows = appendItems(rows, k.distinct(lists, row))
		slices.Sort(rows[before:])
		return rows
	}), nil
}
