package parquet

import "github.com/sluice/sluice/vector"

// A dictionary is a chunk's dictionary page, decoded when first needed.
type dictionary struct {
	page    page
	loaded  bool
	entries vector.Dictionary
	longest int // bytes of the longest string

	content   []byte
	values    valueDecoder
	converted vector.Buffer
}

func (d *dictionary) load(pages *pageReader, l *leaf, chunk *chunkMeta) error {
	if d.loaded || d.page.values == 0 { // a chunk of NULLs has no entry to load
		return nil
	}
	entries, err := d.decode(pages, l)
	if err != nil {
		return d.page.damaged(err)
	}
	d.longest = longestOf(entries)
	d.entries.Reset(entries, chunk.codedRows())
	d.loaded = true
	return nil
}

// longestOf returns the bytes of the longest string.
func longestOf(v *vector.Vector) (longest int) {
	for i, start := range v.Starts {
		longest = max(longest, int(v.Ends[i]-start))
	}
	return longest
}

func (d *dictionary) decode(pages *pageReader, l *leaf) (*vector.Vector, error) {
	_, content, err := pages.body(&d.page, &d.content)
	if err != nil {
		return nil, err
	}
	if pages.decompress == nil { // the reader's window is about to move on
		if err := pages.meter.Hold(&d.content, len(content), "the dictionary"); err != nil {
			return nil, err
		}
		d.content = append(d.content[:0], content...)
		content = d.content
	}
	stored, err := d.values.decode(l, d.page.encoding, content, d.page.values)
	if err != nil {
		return nil, err
	}
	return l.toLogical(stored, &d.converted)
}
