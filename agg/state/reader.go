package state

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg/state/internal/marshal"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/vector"
)

// A keyList has encoded keys and their hashes. A key may come more than once.
type keyList struct {
	hashes []uint64
	ends   []int
	data   []byte
}

func (l *keyList) reset() { l.hashes, l.ends, l.data = l.hashes[:0], l.ends[:0], l.data[:0] }

func (l *keyList) add(hash uint64, key []byte) {
	l.data = append(l.data, key...)
	l.hashes, l.ends = append(l.hashes, hash), append(l.ends, len(l.data))
}

func (l *keyList) key(i int) []byte {
	if i == 0 {
		return l.data[:l.ends[0]]
	}
	return l.data[l.ends[i-1]:l.ends[i]]
}

// A slot is where a reader has listed a key: the index, above the partition's bits.
type slot = uint32

// A chunk is a copy of a batch, sorted by partition.
type chunk struct {
	worker, part int
	starts       [partitions + 1]int32
	slots        []slot
	columns      []vector.Builder
	vectors      []*vector.Vector
}

// A reader copies one worker's share of the input. Its table sees to it that a key
// is converted and hashed once, however many rows it has.
type reader struct {
	*shape
	worker int
	clock  eventClock

	lists  [partitions]keyList
	chunks []*chunk
	used   int // of the chunks; the others wait to be reused

	direct  hashtable.Direct
	encoder hashtable.Encoder
	table   hashtable.Table
	slotOf  []slot // by group
	err     error

	keyType *marshal.Type
	key     reflect.Value
	coder   marshal.Coder
	fresh   hashtable.Keys
	decoder hashtable.Decoder
	encoded []byte

	timely        batches.Mover
	keyVectors    []*vector.Vector
	slots, places []uint32
	router        batches.Router
	sorted        vector.Buffer
}

func (r *reader) reset(worker int, s *shape, keyType *marshal.Type, key reflect.Value) {
	r.worker, r.shape, r.keyType, r.key, r.used = worker, s, keyType, key, 0
	r.clock.cutoff, r.clock.latest, r.clock.late = s.cutoff, 0, 0
	for p := range r.lists {
		r.lists[p].reset()
	}
}

func (r *reader) drain(ctx context.Context, input vector.Stream) error {
	var types []arrow.DataType
	for _, key := range r.keys {
		types = append(types, r.fields[key.index].Type)
	}
	r.encoder, r.keyVectors = hashtable.Encoder{}, make([]*vector.Vector, len(types))
	r.direct.Forget()
	r.restart(hashtable.NewLayout(types, 1))

	cursor := input.Open()
	defer cursor.Close()
	for {
		part, ok, err := cursor.Claim(ctx)
		if !ok || err != nil {
			return err
		}
		if err := vector.DrainPart(ctx, cursor, func(b *vector.Batch) error { return r.add(b, part) }); err != nil {
			return err
		}
	}
}

// restart empties the table. Keys that return are listed again.
func (r *reader) restart(layout *hashtable.Layout) {
	r.table.Reset(layout, 0)
	r.slotOf = r.slotOf[:0]
}

func (r *reader) add(batch *vector.Batch, part int) error {
	batch, err := r.dropLate(batch)
	if err != nil || batch.Len == 0 {
		return err
	}
	for i, key := range r.keys {
		r.keyVectors[i] = batch.Columns[key.index]
	}
	r.slots = mem.Resize(r.slots, batch.Len)
	if r.direct.Fits(r.keyVectors) {
		r.direct.Lookup(r.slots, r.keyVectors, r.intern)
	} else {
		r.intern(r.slots, r.keyVectors)
	}
	if r.err != nil {
		return r.err
	}
	return r.keep(batch, part)
}

func (r *reader) dropLate(batch *vector.Batch) (*vector.Batch, error) {
	if r.eventColumn == none {
		return batch, nil
	}
	timely, err := r.clock.observe(batch.Columns[r.eventColumn])
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", r.fields[r.eventColumn].Name, err)
	}
	if timely == nil {
		return batch, nil
	}
	return r.timely.Select(batch, timely), nil
}

// intern finds the slot of each row's key.
func (r *reader) intern(slots []slot, columns []*vector.Vector) (ok bool) {
	keys := r.encoder.Encode(r.table.Layout(), columns)
	if keys.Layout != r.table.Layout() {
		r.restart(keys.Layout)
	}
	r.places = mem.Resize(r.places, len(slots))
	if r.err = r.table.Intern(r.places, keys); r.err == nil && r.table.Len() > len(r.slotOf) {
		r.err = r.listNewKeys()
	}
	if r.err == nil {
		kernel.Prefetch(r.slotOf, r.places, 1)
		kernel.Gather(slots, r.slotOf, r.places)
	}
	return r.err == nil
}

func (r *reader) listNewKeys() (err error) {
	r.table.Slice(&r.fresh, len(r.slotOf), r.table.Len()-len(r.slotOf))
	columns := r.decoder.Decode(&r.fresh)
	for row := range r.fresh.Len {
		for i, v := range columns {
			if err := r.keys[i].fill(r.key, v, row); err != nil {
				return err
			}
		}
		if r.encoded, err = r.coder.Append(r.encoded[:0], r.keyType, r.key); err != nil {
			return err
		}
		hash := stable.Sum(r.encoded)
		list := &r.lists[partitionOf(hash)]
		if len(list.hashes) == 1<<(31-partitionBits) {
			return errTooLarge
		}
		r.slotOf = append(r.slotOf, slot(len(list.hashes)<<partitionBits|partitionOf(hash)))
		list.add(hash, r.encoded)
	}
	return nil
}

var errTooLarge = errors.New("the input has too many rows for one trigger")

// keep copies the batch into a chunk.
func (r *reader) keep(batch *vector.Batch, part int) error {
	if r.used == len(r.chunks) {
		r.chunks = append(r.chunks, new(chunk))
	}
	c := r.chunks[r.used]
	r.used++
	c.worker, c.part = r.worker, part

	r.places = mem.Resize(r.places, batch.Len)
	places := r.places[:len(r.slots)]
	for row, s := range r.slots {
		places[row] = s % partitions
	}
	r.router.Route(places, partitions)
	order := places[:0]
	for p := range partitions {
		order = append(order, r.router.Rows(p)...)
		c.starts[p+1] = int32(len(order))
	}
	c.slots = mem.Resize(c.slots, batch.Len)
	kernel.Gather(c.slots, r.slots, order)

	c.columns, c.vectors = mem.ExtendTo(c.columns, len(batch.Columns)), c.vectors[:0]
	for i, v := range batch.Columns {
		c.columns[i].Reset(v.Type)
		if err := c.columns[i].Append(r.sorted.Take(v, order)); err != nil {
			return err
		}
		c.vectors = append(c.vectors, c.columns[i].Vector())
	}
	return nil
}
