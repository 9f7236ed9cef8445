package logical

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// A sharedQuery is a WITH that is computed once for all its uses.
type sharedQuery struct {
	relation
	with *sql.With
}

// named binds a use of a WITH. Each use has its own copy of one that only filters and projects
// files, since that gives the same rows each time, and needs no memory.
func (b *binder) named(w *sql.With, parent *scope) (relation, error) {
	id := slices.IndexFunc(b.shared, func(s *sharedQuery) bool { return s.with == w })
	if id < 0 {
		r, err := b.derived(w.Query, w.Columns, nil)
		if err != nil {
			return r, err
		} else if w.Uses == 1 || isRereadable(r.node) {
			r.parent = parent
			return r, nil
		}
		r.node = Transform(r.node, asLookup)
		id, b.shared = len(b.shared), append(b.shared, &sharedQuery{r, w})
	}
	shared := b.shared[id]
	reuse := &Reuse{ID: id, Name: w.Name}
	copyOf := func(column Column) Column {
		own := b.newColumn(column.Name, column.Type)
		reuse.Items = append(reuse.Items, Reused{own, column.ID})
		return own
	}
	var columns []Column
	for _, column := range shared.columns {
		own := copyOf(column)
		for _, other := range b.twins[column.ID] {
			b.twins[own.ID] = append(b.twins[own.ID], copyOf(other))
		}
		columns = append(columns, own)
	}
	return relation{reuse, newScope(columns, parent), plain(form("shared", strconv.Itoa(id)))}, nil
}

func isRereadable(n Node) bool {
	switch n := n.(type) {
	case *Scan:
		return !slices.ContainsFunc(n.Table.Files(), func(file scan.Entry) bool { return file.Size < 0 })
	case *Filter, *Project:
		return isRereadable(n.Inputs()[0])
	default:
		return false
	}
}

func asLookup(n Node) Node {
	s, ok := n.(*Scan)
	if !ok {
		return n
	}
	lookup := *s
	lookup.Main = false
	return &lookup
}

// withShared puts the shared queries above a statement's tree, each above those that may use it.
func (b *binder) withShared(tree Node) Node {
	for id, shared := range slices.Backward(b.shared) {
		tree = &With{Body: tree, Query: shared.node, ID: id, Name: shared.with.Name}
	}
	return tree
}
