package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/jsontype"
	_ "github.com/sluice/sluice/scan/json" // for jsontype.NewDocuments
)

const (
	sampleBytes = 1 << 20 // at the starts of all ranges together, and again at their ends
	// mostShapeText stops a shape from growing for ever where the names of fields are data.
	mostShapeText = 64 << 10
)

// sample widens a shape by the oldest and the newest values of each range.
func (f *feed) sample(ctx context.Context, ranges []*offsetRange, known *arrow.StructType) (*arrow.StructType, error) {
	const atOnce = 8
	samples := make([][]*kgo.Record, len(ranges))
	group, fetching := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, r := range ranges {
		group.Go(func() (err error) {
			samples[i], err = r.sample(fetching, sampleBytes/len(ranges)+1)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	records := slices.Concat(samples...)
	shape, fault, err := f.shapeOf(ctx, records, known)
	switch {
	case err != nil:
		return nil, err
	case len(known.Fields()) > 0 && len(shape.String()) > mostShapeText:
		return known, nil
	case f.options.KeepsTypes && len(known.Fields()) > 0:
		return jsontype.Fill(known, shape).(*arrow.StructType), nil
	case len(shape.Fields()) > 0 || f.options.File.Columns != nil:
		return shape, nil
	case fault != nil:
		return nil, fault
	default:
		return nil, wording.Errorf("%w; --columns can declare them", scan.ErrEmpty)
	}
}

// sample returns about so many bytes of values from the range's start, and as many from its end.
func (r *offsetRange) sample(ctx context.Context, bytes int) ([]*kgo.Record, error) {
	head, reached, err := r.take(ctx, r.first, bytes)
	if err != nil || reached >= r.next {
		return head, err
	}
	const marker = 1
	tail, _, err := r.take(ctx, max(reached, r.next-marker-int64(len(head))), 2*bytes)
	return append(head, tail...), err
}

// take returns copies of the records that have values, from an offset on, and where it has stopped.
func (r *offsetRange) take(ctx context.Context, offset int64, bytes int) (taken []*kgo.Record, reached int64, _ error) {
	for size := bytes; offset < r.next && bytes > 0; size *= 2 { // since many records may be aborted
		size = min(size, mostFetchBytes)
		got, err := r.fetch(ctx, offset, size)
		if err != nil {
			return nil, 0, err
		}
		for _, record := range got.within(offset, r.next) {
			if bytes <= 0 {
				return taken, record.Offset, nil
			} else if record.Value != nil {
				taken = append(taken, &kgo.Record{Partition: r.partition, Offset: record.Offset, Value: slices.Clone(record.Value)})
				bytes -= len(record.Value) + 1
			}
		}
		offset = got.to
	}
	return taken, offset, nil
}

// shapeOf goes by the schemas of Avro, and by the text of JSON. Bad records have no say.
// The fault is what is wrong with one, if that leaves no JSON.
func (f *feed) shapeOf(ctx context.Context, records []*kgo.Record, shape *arrow.StructType) (_ *arrow.StructType, fault, _ error) {
	e := encoder{feed: f}
	e.reset()
	seen := map[*schema]bool{}
	var others []*kgo.Record
	for _, r := range records {
		if isFramed(r.Value) && f.registry != nil {
			s, err := f.registry.schema(ctx, binary.BigEndian.Uint32(r.Value[1:]))
			if err != nil {
				return nil, nil, err
			} else if fields := s.fields(); fields != nil {
				if !seen[s] {
					shape, seen[s] = widen(shape, fields), true
				}
				continue
			}
		}
		if err := e.add(ctx, r); err != nil {
			return nil, nil, err
		}
		others = append(others, r)
	}
	fresh, cause := jsontype.NewDocuments().Sample(e.text, e.ends)
	if cause != nil {
		fault = errors.Unwrap(e.fault(others[0], 0, cause))
	}
	return widen(shape, fresh), fault, nil
}

// fields returns nil unless the schema is of an Avro record.
func (s *schema) fields() *arrow.StructType {
	if s.avro == nil {
		return nil
	}
	fields, _ := s.avro.shape.(*arrow.StructType)
	return fields
}
