package openmldb

import (
	"strconv"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// What a key has for a NULL and for an empty string.
const (
	nullToken  = "!N@U#L$L%"
	emptyToken = "!@#$%"
)

// texts is a list of strings.
type texts struct {
	data         []byte
	starts, ends []int
}

func (t *texts) at(i int) []byte { return t.data[t.starts[i]:t.ends[i]] }

func (t *texts) resize(n int) { t.starts, t.ends = mem.Resize(t.starts, n), mem.Resize(t.ends, n) }

// print makes the texts those of a flat column in a key.
func (t *texts) print(v *vector.Vector, of Type) {
	t.resize(v.Len)
	data := t.data[:0]
	for row := range v.Len {
		switch t.starts[row] = len(data); {
		case v.IsNull(row):
			data = append(data, nullToken...)
		case of == Bool:
			data = strconv.AppendBool(data, v.Data[row] != 0)
		case !of.isString():
			data = format.Int(data, value.Stored(v, row))
		case v.Starts[row] == v.Ends[row]:
			data = append(data, emptyToken...)
		default:
			data = append(data, v.Bytes(row)...)
		}
		t.ends[row] = len(data)
	}
	t.data = data
}

// join makes each text those of several columns, with bars between them.
func (t *texts) join(columns []texts) {
	t.resize(len(columns[0].starts))
	data := t.data[:0]
	for row := range t.starts {
		t.starts[row], data = len(data), append(data, columns[0].at(row)...)
		for i := 1; i < len(columns); i++ {
			data = append(append(data, '|'), columns[i].at(row)...)
		}
		t.ends[row] = len(data)
	}
	t.data = data
}

// keys are texts with their places in a table.
type keys struct {
	texts
	partitions, segments []uint32
}

func (k *keys) resizePlaces(n int) {
	k.partitions, k.segments = mem.Resize(k.partitions, n), mem.Resize(k.segments, n)
}

func (k *keys) place(t *Table) {
	k.resizePlaces(len(k.starts))
	partitions, segments := uint64(t.Partitions), uint32(t.segments())
	for i := range k.partitions {
		key := k.at(i)
		k.partitions[i], k.segments[i] = uint32(partitionHash(key)%partitions), segmentHash(key)%segments
	}
}

// gather makes the keys those that codes pick from others, whose memory they then share.
func (k *keys) gather(from *keys, codes []uint32) {
	k.data = from.data
	k.resize(len(codes))
	k.resizePlaces(len(codes))
	kernel.Gather(k.starts, from.starts, codes)
	kernel.Gather(k.ends, from.ends, codes)
	kernel.Gather(k.partitions, from.partitions, codes)
	kernel.Gather(k.segments, from.segments, codes)
}

// A keyer makes one index's keys for each batch.
type keyer struct {
	liveIndex
	*keys // of the batch

	byRow, byCode keys
	parts         []texts
	entries       keys   // of a dictionary, and then of NULL
	entriesOf     uint64 // its ID
	codes         []uint32
}

func (k *keyer) load(t *Table, columns []column) {
	first := &columns[k.key[0]]
	switch k.keys = &k.byRow; {
	case len(k.key) > 1:
		k.parts = mem.ExtendTo(k.parts, len(k.key))
		for i, c := range k.key {
			k.parts[i].print(columns[c].flat, columns[c].Type)
		}
		k.join(k.parts)
	case first.stored.Dict != nil:
		k.loadCoded(t, first.stored, first.Type)
		return
	default:
		k.print(first.flat, first.Type)
	}
	k.place(t)
}

// loadCoded prints and hashes each entry of a dictionary once.
func (k *keyer) loadCoded(t *Table, v *vector.Vector, of Type) {
	if e := &k.entries; k.entriesOf != v.Dict.ID {
		e.print(&v.Dict.Values, of)
		e.starts, e.data = append(e.starts, len(e.data)), append(e.data, nullToken...)
		e.ends, k.entriesOf = append(e.ends, len(e.data)), v.Dict.ID
		e.place(t)
	}
	codes := v.Codes
	if v.Nulls() > 0 {
		k.codes = append(k.codes[:0], codes...)
		codes = k.codes
		for row := range codes {
			if v.IsNull(row) {
				codes[row] = uint32(v.Dict.Values.Len)
			}
		}
	}
	k.keys = &k.byCode
	k.gather(&k.entries, codes)
}
