package distributed

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/vector"
)

// A piece is frames of package block. The first holds a pieceHead. Each later one starts
// with a word: the number of a table of partial states, before a block of its rows, or
// else endOfPiece, before the chain of all earlier frames' checksums.
const (
	wordSize   = 8
	endOfPiece = math.MaxUint64
)

type pieceHead struct {
	Plan     string `json:"plan"`
	States   string `json:"states"` // see describeStates
	Division int    `json:"division"`
	From     int    `json:"from"` // the splits [From, To)
	To       int    `json:"to"`
}

// describeStates hashes the columns of partial states, which another release may lay out otherwise.
func describeStates(tables []*arrow.Schema, keys int) string {
	var text []byte
	for _, field := range tables[0].Fields()[keys:] {
		text = fmt.Appendf(text, "%q %s;", field.Name, vector.ValueType(field.Type))
	}
	return query.Hash(fmt.Append(text, len(tables)))
}

// A chain stands for some frames and their order.
type chain uint64

func (c *chain) add(frame []byte) {
	var words [2 * wordSize]byte
	copy(binary.LittleEndian.AppendUint64(words[:0], uint64(*c))[wordSize:len(words)], frame)
	*c = chain(stable.Sum(words[:]))
}

// A pieceWriter takes frames from any goroutine.
type pieceWriter struct {
	mu    sync.Mutex
	w     io.Writer
	chain chain
}

func (w *pieceWriter) write(frame []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chain.add(frame)
	_, err := w.w.Write(frame)
	return err
}

func (w *pieceWriter) writeContent(content []byte) error {
	frame, err := block.AppendFrame(nil, func(dst []byte) ([]byte, error) { return append(dst, content...), nil })
	if err != nil {
		return err
	}
	return w.write(frame)
}

func (w *pieceWriter) begin(head pieceHead) error {
	content, _ := json.Marshal(head) // which cannot fail for this type
	return w.writeContent(content)
}

func (w *pieceWriter) end() error {
	return w.writeContent(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, endOfPiece), uint64(w.chain)))
}

// Piece is as in package sluice.
type Piece struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// Blame returns the error for a fault in the piece of a name.
type Blame func(name string, err error) error

// A pieceReader reads one piece after another, in the same memory.
type pieceReader struct {
	blame  Blame
	name   string
	file   io.Closer // nil between pieces
	buffer bufio.Reader
	frame  []byte
	chain  chain
}

func (r *pieceReader) open(piece Piece) (head pieceHead, _ error) {
	r.close()
	r.name, r.chain = piece.Name, 0
	file, err := piece.Open()
	if err != nil {
		return head, r.fault(err)
	}
	r.file = file
	r.buffer.Reset(file)
	content, err := block.ReadFrame(&r.buffer, &r.frame)
	if err != nil || json.Unmarshal(content, &head) != nil {
		return head, r.fault(cmp.Or(err, block.ErrDamaged))
	}
	r.chain.add(r.frame)
	return head, nil
}

// next returns the next block of a table, or nil once the piece has proved whole.
func (r *pieceReader) next(table int) ([]byte, error) {
	for r.file != nil {
		content, err := block.ReadFrame(&r.buffer, &r.frame)
		if err != nil || len(content) < 2*wordSize {
			return nil, r.fault(cmp.Or(err, block.ErrDamaged))
		}
		switch kind, rest := binary.LittleEndian.Uint64(content), content[wordSize:]; kind {
		case endOfPiece:
			if _, err := r.buffer.ReadByte(); !errors.Is(err, io.EOF) || binary.LittleEndian.Uint64(rest) != uint64(r.chain) {
				return nil, r.fault(cmp.Or(err, block.ErrDamaged))
			}
			r.close()
		default:
			r.chain.add(r.frame)
			if kind == uint64(table) {
				return rest, nil
			}
		}
	}
	return nil, nil
}

func (r *pieceReader) fault(err error) error {
	if errors.Is(err, io.EOF) {
		err = block.ErrDamaged
	} else if !errors.Is(err, block.ErrDamaged) && !errors.Is(err, block.ErrLaterVersion) {
		err = fmt.Errorf("cannot be read: %w", err)
	}
	return r.blame(r.name, err)
}

func (r *pieceReader) close() {
	if r.file != nil {
		_ = r.file.Close() // it was only read
		r.file = nil
	}
}
