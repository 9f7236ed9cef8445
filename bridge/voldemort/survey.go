package voldemort

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/emit"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// ErrRepeatedKey is the cause of a bad row in an append: an earlier row of the job has
// its key, so the store would drop it.
var ErrRepeatedKey = errors.New("repeats the key")

// A survey finds a job's repeated keys. It copies the rows to a temporary file, and sorts
// the serialized keys of the good ones. Then it gives the rows again, each with a mark:
// 0 if it is to be sent, and else the number of a row that has its key and prevails.
// Every run does so for all rows, so nothing has to be remembered between runs.
type survey struct {
	*session
	rows vector.Stream
}

var (
	rowField  = arrow.Field{Name: "row", Type: arrow.PrimitiveTypes.Int64}
	markField = arrow.Field{Name: "mark", Type: arrow.PrimitiveTypes.Int64}
	keyField  = arrow.Field{Name: "key", Type: arrow.BinaryTypes.Binary}
)

func (s *session) Survey(rows vector.Stream) vector.Stream {
	s.copy = &rowCopy{file: spill.File{Folder: s.job.TempDir}}
	for _, field := range rows.Schema().Fields() {
		s.copy.types = append(s.copy.types, field.Type)
	}
	v := &survey{session: s, rows: rows}
	return emit.Stream(v.replay, append(rows.Schema().Fields(), markField)...)
}

// sorted orders a stream by its first column. Two of these share the job's memory.
func (v *survey) sorted(s vector.Stream) vector.Stream {
	return emit.Sorted(s, []sorting.Key{{}}, (v.job.Memory+1)/2, v.job.TempDir)
}

// keys copies the rows to the file, and emits the key and number of each good one.
func (v *survey) keys(ctx context.Context, to emit.To) error {
	var (
		entries       = v.newEntries()
		writer        spill.Writer
		spans         vector.Buffer
		numbers       []int64
		rows, badRows int64
	)
	keep := func(batch *vector.Batch) error {
		block, err := writer.Write(&v.copy.file, batch)
		if err != nil {
			return err
		}
		v.copy.pieces = append(v.copy.pieces, piece{before: rows, rows: block})
		entries.serialize(batch)
		if len(entries.keys.data) > math.MaxInt32 {
			return vector.ErrTooLarge
		}
		keys := spans.Spans(keyField.Type, batch.Len, entries.keys.data)
		keys.Starts, keys.Ends, numbers = keys.Starts[:0], keys.Ends[:0], numbers[:0]
		for row, offsets := 0, entries.keys.offsets; row < batch.Len; row++ {
			rows++
			if !entries.bad[row] {
				keys.Starts, keys.Ends = append(keys.Starts, uint32(offsets[row])), append(keys.Ends, uint32(offsets[row+1]))
				numbers = append(numbers, rows)
			}
		}
		keys.Len = len(numbers)
		return to.Columns(keys, vectorOf(numbers))
	}
	cursor := v.rows.Open()
	defer cursor.Close()
	for {
		if _, ok, err := cursor.Claim(ctx); !ok || err != nil {
			return err
		}
		for err := vector.DrainPart(ctx, cursor, keep); err != nil; err = vector.DrainPart(ctx, cursor, keep) {
			bad, ok := errors.AsType[*vector.BadRow](err)
			if !ok {
				return err
			}
			rows, badRows = rows+1, badRows+1
			if badRows > v.job.MaxRejects { // so the job could never end
				return v.tooMany(rows, bad)
			}
			v.copy.pieces = append(v.copy.pieces, piece{before: rows - 1, bad: bad})
		}
	}
}

func (v *survey) tooMany(row int64, bad *vector.BadRow) error {
	if v.job.MaxRejects == 0 {
		return &bridge.RowError{Row: row, Err: bad.Err}
	}
	return wording.Errorf("the job has more than %d bad rows (--max-rejects): row %d: %w", v.job.MaxRejects, row, bad.Err)
}

// marks emits the number and mark of each row that is not to be sent.
func (v *survey) marks(ctx context.Context, to emit.To) error {
	var (
		key            []byte
		holder         int64 // the row that prevails so far among those with the key
		numbers, marks []int64
		lastWins       = v.request.Mode == bridge.Upsert
	)
	return vector.Drain(ctx, v.sorted(emit.Stream(v.keys, keyField, rowField)), func(batch *vector.Batch) error {
		numbers, marks = numbers[:0], marks[:0]
		for i, row := range vector.Values[int64](batch.Columns[1])[:batch.Len] {
			switch next := batch.Columns[0].Bytes(i); {
			case holder == 0 || !bytes.Equal(next, key):
				key, holder = append(key[:0], next...), row
			case lastWins:
				numbers, marks, holder = append(numbers, holder), append(marks, row), row
			default:
				numbers, marks = append(numbers, row), append(marks, holder)
			}
		}
		return to.Columns(vectorOf(numbers), vectorOf(marks))
	})
}

// replay emits the rows in their first order, with their marks.
func (v *survey) replay(ctx context.Context, to emit.To) error {
	var (
		reader  = copyReader{rowCopy: v.copy}
		writer  spill.Writer
		taken   int // pieces; the last is in hand
		columns []*vector.Vector
		marks   []int64 // of the rows in hand
		done    int64   // the rows before those
	)
	give := func() error {
		if len(marks) == 0 {
			return nil
		} else if err := v.copy.keepMarks(&writer, &v.copy.pieces[taken-1], marks); err != nil {
			return err
		}
		return to.Columns(append(columns, vectorOf(marks))...)
	}
	// reach emits the rows in hand and takes up others, until it has the given one.
	reach := func(row int64) error {
		for row > done+int64(len(marks)) {
			if err := give(); err != nil || taken == len(v.copy.pieces) {
				return err
			}
			next := &v.copy.pieces[taken]
			taken++
			done, marks = next.before, nil
			if next.bad != nil {
				if err := to.Bad(next.bad); err != nil {
					return err
				}
				continue
			}
			batch, blank, err := reader.read(next)
			if err != nil {
				return err
			}
			columns, marks = append(columns[:0], batch.Columns...), blank
		}
		return nil
	}
	err := vector.Drain(ctx, v.sorted(emit.Stream(v.marks, rowField, markField)), func(batch *vector.Batch) error {
		for i, row := range vector.Values[int64](batch.Columns[0])[:batch.Len] {
			if err := reach(row); err != nil {
				return err
			}
			marks[row-done-1] = vector.Values[int64](batch.Columns[1])[i]
		}
		return nil
	})
	if err != nil {
		return err
	}
	return reach(math.MaxInt64)
}

func vectorOf(numbers []int64) *vector.Vector {
	return new(vector.Buffer).View(rowField.Type, len(numbers), mem.Cast[byte](numbers))
}

// A surveyedEncoder takes batches whose last column has the marks.
type surveyedEncoder struct {
	*encoder
	mode bridge.Mode
}

func (e surveyedEncoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	marks := vector.Values[int64](batch.Columns[len(batch.Columns)-1])[:batch.Len]
	e.serialize(batch)
	for row := 0; e.mode != bridge.Upsert && row < len(marks) && !e.bad[row]; row++ {
		if marks[row] != 0 {
			c := e.key.columns[0]
			return bridge.NewRowError(c.name, batch.Columns[c.index], row,
				wording.Errorf("%w of row %d; with --mode upsert the last row of a key wins", ErrRepeatedKey, marks[row]))
		}
	}
	if e.fault != nil {
		return e.fault
	}
	e.address(p, marks)
	return nil
}
