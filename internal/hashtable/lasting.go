package hashtable

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// maxNumberedSize bounds the memory of the values that one key column has numbered.
const maxNumberedSize = 4 << 20

// A lasting replaces the codes of one key column by numbers that mean the same in every
// dictionary, so that a [Direct] array outlives each.
type lasting struct {
	domain     domain // of the entries' values, or of their ids in table
	table      Table  // of the entries so far, unless they are integers
	encoder    Encoder
	ids        vector.Buffer
	dictionary vector.Dictionary // has no entries, but the size and identity of domain

	source uint64   // the ID of the dictionary that digits are for
	digits []uint32 // by entry
	coded  vector.Buffer
}

// recode returns v with lasting codes, or nil if its values are too many.
func (l *lasting) recode(v *vector.Vector) *vector.Vector {
	if v.Dict.ID != l.source && !l.number(v.Dict) {
		return nil
	}
	coded := l.coded.Coded(&l.dictionary, v.Len)
	kernel.Gather(coded.Codes, l.digits, v.Codes)
	coded.Valid = v.Valid
	return coded
}

func (l *lasting) number(dictionary *vector.Dictionary) (ok bool) {
	entries := &dictionary.Values
	if !hasRange(entries.Kind) {
		entries = l.intern(entries)
		if entries == nil {
			return false
		}
	}
	domain, ok := l.domain.covering(entries)
	if !ok {
		return false
	}
	if domain != l.domain {
		l.domain = domain
		l.dictionary.Reset(&vector.Vector{Len: domain.size}, 0)
	}
	l.source, l.digits = dictionary.ID, domain.digits(mem.Resize(l.digits, entries.Len), entries, nil)
	return true
}

// intern returns the ids of some entries, or nil.
func (l *lasting) intern(entries *vector.Vector) *vector.Vector {
	if 8*entries.Len+len(entries.Data) > maxNumberedSize {
		return nil
	}
	if l.table.layout == nil {
		l.table.Reset(fixedLayout([]arrow.DataType{entries.Type}, []bool{false}), entries.Len)
	}
	ids := l.ids.Flat(arrow.PrimitiveTypes.Uint32, entries.Len)
	keys := l.encoder.Encode(l.table.layout, []*vector.Vector{entries})
	if l.table.Intern(vector.Values[uint32](ids), keys) != nil || l.table.Size() > maxNumberedSize {
		return nil
	}
	return ids
}
