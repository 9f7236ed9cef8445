package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// Files says how [WriteFiles] divides rows among files.
type Files struct {
	Format Format
	// PartitionBy names the columns whose values go into the names of folders, as in
	// day=2026-01-31/kind=sale, and not into the files.
	PartitionBy []string
	// MaxSize, unless it is 0, is the bytes that only a file of a single row exceeds.
	MaxSize int64

	// Create calls write once, to fill a partition's file of some number. Numbers count from 0.
	// It is called for several files at once.
	Create func(ctx context.Context, partition string, number int, write func(io.Writer) error) error
}

// WriteFiles writes the rows of s to files, and returns their number. The rows of a partition
// keep their order. If there are none at all, one file outside any partition has every column.
//
// It sorts the rows by partition, and spills those that the limits have no room for. So it
// fills one file at a time, while a few earlier ones are still being closed.
func WriteFiles(ctx context.Context, files Files, s vector.Stream, limits Limits) (rows int64, err error) {
	if err := checkTypes(s.Schema()); err != nil {
		return 0, err
	}
	p, err := newPartitioning(s.Schema(), files)
	if err != nil {
		return 0, err
	}
	s, stop := p.sorted(ctx, s, limits)
	defer stop()

	packetBytes := int64(outputPacketBytes)
	if files.MaxSize > 0 {
		packetBytes = min(packetBytes, files.MaxSize/4+1)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(openFiles(limits))
	w := &filesWriter{Files: files, schema: p.stored, group: group, exchange: startExchange(ctx, s, limits, int(packetBytes), p.newEncoder)}
	defer w.exchange.stop()
	if w.next, err = w.exchange.next(); err != nil {
		return 0, p.explain(err)
	} else if w.next == nil {
		w.schema = arrow.NewSchema(slices.Concat(p.stored.Fields(), p.keyFields()), nil)
	}
	w.run(ctx)
	if err := group.Wait(); err != nil {
		return 0, p.explain(err)
	}
	return w.exchange.rows - w.exchange.rejectFilter.rejected(), nil
}

// openFiles returns how many files there is room for. Each may hold a row group or a part of an upload.
func openFiles(limits Limits) int {
	const least, most, fileBytes = 2, 16, 8 << 20
	if limits.Memory == 0 {
		return most
	}
	return int(min(max(limits.Memory/fileBytes, least), most))
}

// A filesWriter gives each file a goroutine, which takes packets from the exchange in its turn.
type filesWriter struct {
	Files
	schema   *arrow.Schema
	group    *errgroup.Group
	exchange *exchange
	next     *Packet // the first that is in no file; nil at the end
}

func (w *filesWriter) run(ctx context.Context) {
	partition, number := "", 0
	for {
		if w.next != nil && w.next.partition != partition {
			partition, number = w.next.partition, 0
		}
		if !w.start(ctx, partition, number) || w.next == nil {
			return
		}
		number++
	}
}

// start starts a file, and reports whether that has got all its rows.
func (w *filesWriter) start(ctx context.Context, partition string, number int) (filled bool) {
	turn := make(chan struct{})
	endTurn := sync.OnceFunc(func() { close(turn) })
	write := func(file io.Writer) error {
		buffered := newJoiner(file)
		output, err := w.fill(&teller{w: buffered}, partition)
		if err != nil {
			return err
		}
		filled = true
		endTurn()
		if err := output.Finish(); err != nil {
			return err
		}
		return buffered.small.Flush()
	}
	w.group.Go(func() error {
		defer endTurn()
		err := work.Catch(func() error { return w.Create(ctx, partition, number, write) })
		if err == nil && !filled {
			return errors.New("a file was created, but not written")
		}
		return err
	})
	<-turn
	return filled
}

// fill writes packets until the partition ends or the file is full.
func (w *filesWriter) fill(file *teller, partition string) (Output, error) {
	output, err := w.Format(file, w.schema)
	for err == nil && w.next != nil {
		if err := output.Write(w.next); err != nil {
			return nil, err
		}
		w.next, err = w.exchange.next()
		if w.next != nil && (w.next.partition != partition || w.MaxSize > 0 && file.at+growth(output, w.next) > w.MaxSize) {
			break
		}
	}
	return output, err
}

// A holder is an [Output] that has not written all that it has been given.
type holder interface {
	// Unwritten returns the most that the file grows by, if it ends after one more packet.
	Unwritten(next *Packet) int
}

func growth(output Output, next *Packet) int64 {
	if h, ok := output.(holder); ok {
		return int64(h.Unwritten(next))
	}
	return int64(next.Size())
}

// explain says how a bad row was counted, if that was after the sort.
func (p *partitioning) explain(err error) error {
	if p.checksLate && errors.As(err, new(*RowError)) {
		return fmt.Errorf("%w (the rows are counted partition by partition)", err)
	}
	return err
}
