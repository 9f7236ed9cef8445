package orc

import (
	"github.com/sluice/sluice/scan/internal/columnar"
)

const (
	// usualRatio is how many times its stored size a stream is taken to hold.
	usualRatio = 4
	// entrySize is what a dictionary's entry takes beside its text: a length and an offset.
	entrySize = 8
)

func (f *file) Bulk(group int, columns []int) int64 {
	if len(columns) == 0 {
		return 0
	}
	return 2 * usualRatio * f.stripes[group].streams.size()
}

func (f *file) Footprint(group, column int) (held, passing int64) {
	l, err := f.layoutOf(group)
	if err != nil {
		return 0, 0
	}
	return f.footprint(l, f.columns[column], f.groups[group].Rows), 0
}

func (f *file) footprint(l *layout, n *node, rows int64) (held int64) {
	column := &l.columns[n.id]
	for kind, at := range column.streams[:indexStream] {
		held += min(at.size(), int64(max(readSize, 2*f.blockSize))) // the window
		if kind == dictionaryStream {
			entries := int64(min(column.dictionarySize, maxDictionarySize))
			held += columnar.DictionaryMemory(f.plainSize(at)+entrySize*entries, entries, rows)
		} else {
			held += min(usualRatio*at.size(), int64(f.blockSize))
		}
	}
	for _, child := range n.children {
		held += f.footprint(l, child, rows)
	}
	return held
}

// plainSize estimates what a stream decompresses to, from its first chunk if it is long.
func (f *file) plainSize(at extent) int64 {
	if f.decompress == nil {
		return at.size()
	}
	var s stream
	s.reset(&f.storage, at)
	if at.size() < readSize || s.need(1) != nil {
		return usualRatio * at.size()
	}
	return int64(float64(at.size()) * float64(len(s.data)) / float64(s.next-at.start))
}
