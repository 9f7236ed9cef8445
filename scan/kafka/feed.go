package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/jsontype"
)

// A feed is a topic.
type feed struct {
	address
	cluster  *cluster
	registry *registry // nil if none is set
	options  scan.FeedOptions

	closing sync.Once
	closed  context.Context
	cancel  context.CancelFunc
}

func open(ctx context.Context, at address, config Config, options scan.FeedOptions) (_ scan.Feed, err error) {
	if options.At != nil {
		return nil, &scan.Error{Path: at.name, Err: errors.New("a topic has no numbered versions for AT; filter by its offsets or timestamps")}
	}
	f := &feed{address: at, options: options}
	if config.Registry = cmp.Or(at.registry, config.Registry); config.Registry != "" {
		if f.registry, err = newRegistry(config); err != nil {
			return nil, &scan.Error{Path: at.name, Err: err}
		}
	}
	if f.cluster, err = connect(ctx, at, config); err != nil {
		return nil, err
	}
	f.closed, f.cancel = context.WithCancel(context.Background())
	return f, nil
}

func (f *feed) ID() string { return "kafka:" + f.cluster.metadata.Load().id }

func (f *feed) Close() error {
	f.closing.Do(func() {
		f.cancel()
		f.cluster.client.Close()
		if f.registry != nil {
			f.registry.client.CloseIdleConnections()
		}
	})
	return nil
}

func (f *feed) Read(ctx context.Context, from, to string) (*scan.Snapshot, error) {
	start, err := f.parse(from)
	if err != nil {
		return nil, err
	}
	end, err := f.parse(to)
	if err != nil {
		return nil, err
	}
	now, isHeld, err := f.cluster.extents(ctx)
	if err == nil {
		err = f.checkContinues(ctx, start, now)
	}
	if err == nil && to == "" {
		end.partitions, err = f.advance(start, now)
	}
	if err != nil {
		return nil, err
	} else if notify := f.options.File.Notify; notify != nil && isHeld && to == "" {
		notify(f.name + ": an open transaction holds back the latest records, which are left for a later run")
	}
	ranges := f.between(start, end)
	end.shape = widen(widen(f.earlierShape(), start.shape), end.shape)
	if to == "" {
		if end.shape, err = f.sample(ctx, ranges, end.shape); err != nil {
			return nil, err
		}
		to = from
		if !slices.Equal(start.partitions, end.partitions) {
			to = end.String()
		}
	}
	snapshot := &scan.Snapshot{Version: to, Schema: f.schemaOf(end.shape), Expires: true}
	for _, r := range ranges {
		snapshot.Files = append(snapshot.Files, r.file(snapshot.Schema))
	}
	return snapshot, nil
}

// parse takes only this topic's versions.
func (f *feed) parse(text string) (version, error) {
	v, err := parseVersion(text)
	m := f.cluster.metadata.Load()
	if err == nil && text != "" && (v.id != m.id || len(v.partitions) > len(m.leaders)) {
		err = errMadeAnew
	}
	v.id = m.id
	return v, err
}

// checkContinues makes sure that the partitions are those of a version, with records added or expired.
func (f *feed) checkContinues(ctx context.Context, v version, now []extent) error {
	for p, had := range v.partitions {
		if now[p].next < had.next {
			return truncated(int32(p), now[p].next, had.next)
		} else if now[p].first >= had.next {
			continue
		}
		if err := f.cluster.ask(ctx, func(m *metadata) error { return f.cluster.verify(ctx, m, int32(p), had) }); err != nil {
			return err
		}
	}
	return nil
}

// advance returns the extents of the version after from. It finds lost records before any row is read,
// which cannot be done for a run that resumes, since that may have had them.
func (f *feed) advance(from version, now []extent) ([]extent, error) {
	for p := 0; from.partitions != nil && p < len(now); p++ {
		had := from.extent(p)
		if now[p].first > had.next && !f.skipsLost {
			return nil, lost(int32(p), had.next, now[p].first)
		}
		now[p].first = had.first
		if now[p].next == had.next {
			now[p] = had
		}
	}
	return now, nil
}

// extent gives an empty one at offset 0 for a partition that was added later.
func (v version) extent(partition int) extent {
	if partition < len(v.partitions) {
		return v.partitions[partition]
	}
	return extent{epoch: -1}
}

// between returns the offsets that the partitions have gained.
func (f *feed) between(from, to version) (ranges []*offsetRange) {
	for p, e := range to.partitions {
		if from.partitions != nil {
			e.first = from.extent(p).next
		}
		if e.first < e.next {
			ranges = append(ranges, &offsetRange{feed: f, partition: int32(p), extent: e})
		}
	}
	return ranges
}

func widen(known, fresh *arrow.StructType) *arrow.StructType {
	return jsontype.Widen(known, fresh).(*arrow.StructType)
}

func (f *feed) earlierShape() *arrow.StructType {
	if f.options.Earlier == nil {
		return arrow.StructOf()
	}
	isAdded := func(field arrow.Field) bool { return twin.Is(field) || f.ownColumn(field.Name) != nil }
	return arrow.StructOf(slices.DeleteFunc(f.options.Earlier.Fields(), isAdded)...)
}

// schemaOf puts a record's own columns after the fields of its value.
func (f *feed) schemaOf(shape *arrow.StructType) *arrow.Schema {
	fields := slices.DeleteFunc(shape.Fields(), func(field arrow.Field) bool { return f.ownColumn(field.Name) != nil })
	for _, own := range ownColumns {
		fields = append(fields, arrow.Field{Name: f.prefix + own.name, Type: own.shape, Nullable: true})
	}
	marks := jsontype.Marked(fields).Metadata().ToMap()
	marks[pushdown.OffsetsKey] = f.prefix + "offset"
	return arrow.NewSchema(fields, new(arrow.MetadataFrom(marks)))
}

func (r *offsetRange) file(schema *arrow.Schema) scan.FeedFile {
	const usualRecordBytes = 64
	format := &scan.Format{Name: jsontype.Name, GuessesTypes: true}
	format.OpenSequence = func(_ io.Reader, options scan.FileOptions) (scan.Sequence, error) {
		return newSequence(r, schema, options), nil
	}
	// A small file is one split, so loads that are under way depend on the size.
	return scan.FeedFile{Format: format, Entry: scan.Entry{
		Path: fmt.Sprintf("%s/%d", r.name, r.partition), Size: usualRecordBytes * (r.next - r.first), Version: fmt.Sprintf("%d-%d", r.first, r.next),
	}}
}
