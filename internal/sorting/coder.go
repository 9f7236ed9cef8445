package sorting

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A coder lets a worker hold a column of few strings as codes, for as long as that comes
// with small dictionaries. Codes are cheaper to move, and as ranks they are cheaper to order.
type coder struct {
	isOff    bool
	strings  hashtable.Strings
	recoding hashtable.Recoding

	dictionary *vector.Dictionary // of the strings, as of the latest run
	ranks      []uint32           // of its entries
	ranked     vector.Buffer
}

// takes reports whether the next rows may be held as codes too.
func (c *coder) takes(v *vector.Vector) bool {
	const mostEntries, mostBytes = 1 << 10, 64 << 10
	if c.isOff || v.Kind != vector.Bytes || v.Dict == nil || c.strings.Len() > 0 && c.strings.Size() > mostBytes {
		return false
	}
	return v.Dict.Values.Len <= mostEntries && len(v.Dict.Values.Data) <= mostBytes
}

// decode views codes as strings.
func (c *coder) decode(codes *vector.Vector, s *sorter) (*vector.Vector, error) {
	if c.dictionary == nil || c.dictionary.Values.Len < c.strings.Len() {
		entries, err := c.strings.Values().Clone()
		if err != nil {
			return nil, err
		}
		c.dictionary, c.ranks = new(vector.Dictionary), mem.Resize(c.ranks, entries.Len)
		c.dictionary.Reset(entries, runRows)
		for rank, entry := range s.order(&keyColumns{[]Key{{}}, []*vector.Vector{entries}}, entries.Len, entries.Len) {
			c.ranks[entry] = uint32(rank)
		}
	}
	t := c.dictionary.Values.Type
	return &vector.Vector{Type: t, Kind: vector.Bytes, Len: codes.Len, Valid: codes.Valid, Dict: c.dictionary, Codes: vector.Values[uint32](codes)}, nil
}

// rank returns numbers that are in the order of what decode has given.
func (c *coder) rank(strings *vector.Vector) *vector.Vector {
	out := c.ranked.Flat(arrow.PrimitiveTypes.Uint32, strings.Len)
	kernel.Gather(vector.Values[uint32](out), c.ranks, strings.Codes)
	out.Valid = strings.Valid
	return out
}
