package hashtable

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Recoding gives the batches of a column the numbers that one [Strings] has for them. It
// looks the entries of a small dictionary up once. The zero Recoding is ready for use.
type Recoding struct {
	dictionary uint64
	entries    []uint32
	codes      vector.Buffer
}

// Recode returns the numbers as a vector of uint32 with v's NULLs, until its next call.
func (r *Recoding) Recode(v *vector.Vector, strings *Strings) (*vector.Vector, error) {
	out := r.codes.Flat(arrow.PrimitiveTypes.Uint32, v.Len)
	out.Valid = v.Valid
	codes := vector.Values[uint32](out)
	if v.Dict == nil || v.Dict.Values.Len > vector.BatchRows {
		return out, strings.Intern(codes, v)
	}
	if r.dictionary != v.Dict.ID {
		r.dictionary, r.entries = v.Dict.ID, mem.Resize(r.entries, v.Dict.Values.Len)
		if err := strings.Intern(r.entries, &v.Dict.Values); err != nil {
			return nil, err
		}
	}
	kernel.Gather(codes, r.entries, v.Codes)
	return out, nil
}
