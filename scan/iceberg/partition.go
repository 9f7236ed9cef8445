package iceberg

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan/internal/lake"
)

// firstPartitionID is where version 1, which need not record the ids, starts to count.
const firstPartitionID = 1000

// A spec says how some of a table's files are partitioned.
type spec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	ID        int64  `json:"field-id"`
	Source    int32  `json:"source-id"`
	Name      string `json:"name"`
	Transform string `json:"transform"`
}

// A part is a field of a spec, ready for use.
type part struct {
	partitionField
	key    string         // in an entry's partition
	source arrow.DataType // nil if it is unknown
	transform
}

// A partition is a spec and its values. Files have the same pointer if those are equal.
type partition struct {
	parts  []part
	values []any // by part: nil for NULL, or unknown
}

// unknown stands for a value that proves nothing, though it may tell partitions apart.
type unknown struct{ stored any }

// partitions are those that a table's manifests have shown so far. They are safe for concurrent use.
type partitions struct {
	specs map[int][]part

	mu    sync.Mutex
	known map[string]*partition
}

// newPartitions takes a function that returns the type of a field, or nil.
func newPartitions(specs []spec, typeOf func(id int32) arrow.DataType) *partitions {
	p := &partitions{specs: map[int][]part{}, known: map[string]*partition{}}
	for _, s := range specs {
		parts := make([]part, len(s.Fields))
		for i, f := range s.Fields {
			parts[i] = part{f, avroName(cmp.Or(f.ID, int64(firstPartitionID+i))), typeOf(f.Source), parseTransform(f.Transform)}
		}
		p.specs[s.ID] = parts
	}
	return p
}

func (p *partitions) find(specID int, recorded map[string]any) (*partition, error) {
	parts, ok := p.specs[specID]
	if !ok {
		return nil, fmt.Errorf("the table has no partition spec %d", specID)
	}
	values := make([]any, len(parts))
	for i := range parts {
		var err error
		if values[i], err = parts[i].valueIn(recorded); err != nil {
			return nil, err
		}
	}
	key := fmt.Sprintf("%d %#v", specID, values)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[key] == nil {
		p.known[key] = &partition{parts, values}
	}
	return p.known[key], nil
}

// valueIn gives the same value before and after a promotion of the source.
func (p *part) valueIn(recorded map[string]any) (any, error) {
	stored, ok := recorded[p.key]
	if !ok { // some writers give these fields no ids
		stored, ok = recorded[p.Name]
	}
	t := p.resultType(p.source)
	if !ok && p.kind != void { // without it, deletes would reach other partitions
		return nil, damaged(fmt.Errorf("an entry lacks the partition field %q", p.Name))
	} else if t == nil {
		return unknown{stored}, nil
	}
	switch value := fromAvro(t, stored); {
	case value != nil || stored == nil:
		return value, nil
	case p.kind == identity:
		return nil, damaged(fmt.Errorf("a value of the partition field %q is not of its type", p.Name))
	default: // such as a decimal that has gained a digit by being rounded down
		return unknown{stored}, nil
	}
}

// isWhole reports whether the spec divides the table at all.
func (p *partition) isWhole() bool {
	return !slices.ContainsFunc(p.parts, func(p part) bool { return p.kind != void })
}

// constant is for [lake.DataFile].
func (p *partition) constant(f *lake.Field) (value any, ok bool) {
	for i, part := range p.parts {
		if _, isUnknown := p.values[i].(unknown); part.Source == f.ID && part.kind == identity && !isUnknown {
			return p.values[i], true
		}
	}
	return nil, false
}

// narrow adds what the partition proves about a column.
func (p *partition) narrow(column int32, b *expr.Bounds) {
	for i, part := range p.parts {
		value := p.values[i]
		if _, isUnknown := value.(unknown); isUnknown || part.Source != column {
			continue
		}
		b.AllNulls, b.NoNulls = value == nil, value != nil
		if value == nil {
			return
		}
		if part.kind == bucket && hasBuckets(part.source) {
			others := b.MayHold
			b.MayHold = func(v any) bool { return part.bucketOf(part.source, v) == value && (others == nil || others(v)) }
		}
		// Statistics, where there are any, are the closer.
		least, greatest := part.extent(part.source, value)
		if b.Min == nil {
			b.Min = least
		}
		if b.Max == nil {
			b.Max = greatest
		}
	}
}
