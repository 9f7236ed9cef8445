package voldemort

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/internal/mem"
)

// A frame is a length of 4 bytes and a proto2 message. Required fields are written
// even when they are zero. These are the messages, with their fields by number:
//
//	request         1 operation, 2 {1 metadata's key} or 4 update
//	metadata reply  1 versioned, 2 error
//	update          1 store, 2 {1 key, 2 versioned}, 4 whether to resolve by time
//	update reply    1 error
//	versioned       1 value, 2 {1 each {1 node id, 2 version}, 2 milliseconds}
//	error           1 code, 2 text
//
// And in the clients' protocol:
//
//	read        1 operation, 2 whether to route, 3 store, 5 {1 each key}, 8 how to route
//	read reply  1 each {1 key, 2 each versioned}, 2 error
const (
	lengthBytes = 4
	endMark     = "\xff\xff\xff\xff"

	getMetadata   = 0
	updateEntries = 2
	getAll        = 1
	// fromStorage is how Voldemort's admin client reads, which uses up no client's quota.
	fromStorage = 2
)

func appendNumber(dst []byte, field protowire.Number, n int64) []byte {
	return binary.AppendUvarint(protowire.AppendTag(dst, field, protowire.VarintType), uint64(n))
}

// appendHead appends what precedes the content of a field whose number is below 16.
func appendHead(dst []byte, field protowire.Number, size int) []byte {
	return binary.AppendUvarint(append(dst, byte(field)<<3|byte(protowire.BytesType)), uint64(size))
}

func appendField(dst []byte, field protowire.Number, content []byte) []byte {
	return append(appendHead(dst, field, len(content)), content...)
}

func fieldSize(content int) int { return 1 + protowire.SizeBytes(content) }

func appendFrame(dst, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(message))), message...)
}

func metadataRequest(key string) []byte {
	return appendFrame(nil, appendField(appendNumber(nil, 1, getMetadata), 2, appendField(nil, 1, []byte(key))))
}

// readRequest takes the keys as the fields of a message.
func readRequest(store string, keys []byte) []byte {
	message := appendField(appendNumber(appendNumber(nil, 1, getAll), 2, 0), 3, []byte(store))
	return appendFrame(nil, appendNumber(appendField(message, 5, keys), 8, fromStorage))
}

// A framer makes updates. It has the fields that are the same in all.
type framer struct {
	store []byte
	tail  []byte // the clock, and then how to resolve
	clock int    // the size of the first
}

func newFramer(store string, c Clock) framer {
	entry := appendNumber(appendNumber(nil, 1, int64(c.Node)), 2, c.Version)
	clock := appendField(nil, 2, appendNumber(appendField(nil, 1, entry), 2, c.Time.UnixMilli()))
	f := framer{store: appendField(nil, 1, []byte(store)), tail: clock, clock: len(clock)}
	if c.ByTime {
		f.tail = appendNumber(f.tail, 4, 1)
	}
	return f
}

// frame makes the frame of each row's update.
func (f *framer) frame(frames, keys, values *cells) {
	const headBytes = lengthBytes + 4*(1+binary.MaxVarintLen32)
	frames.reset(keys.len())
	data := mem.Resize(frames.data, keys.len()*(headBytes+len(f.store)+len(f.tail))+len(keys.data)+len(values.data))[:0]
	for row := range keys.len() {
		key, value, start := keys.at(row), values.at(row), len(data)
		versioned := fieldSize(len(value)) + f.clock
		data = append(append(data, 0, 0, 0, 0), f.store...)
		data = append(appendHead(appendHead(data, 2, fieldSize(len(key))+fieldSize(versioned)), 1, len(key)), key...)
		data = append(append(appendHead(appendHead(data, 2, versioned), 1, len(value)), value...), f.tail...)
		binary.BigEndian.PutUint32(data[start:], uint32(len(data)-start-lengthBytes))
		frames.offsets[row+1] = len(data)
	}
	frames.data = data
}

// appendOpening appends the frame of an update as the request that starts a stream.
func appendOpening(dst, frame []byte) []byte {
	var space [2]byte
	operation, update := appendNumber(space[:0], 1, updateEntries), frame[lengthBytes:]
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(operation)+fieldSize(len(update))))
	return appendField(append(dst, operation...), 4, update)
}

// entries yields the key and value of each of a stream's rows.
func (s *Stream) entries() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		rest := s.Data
		for i := range s.rows {
			end := lengthBytes + binary.BigEndian.Uint32(rest)
			update := message(rest[lengthBytes:end])
			if rest = rest[end:]; i == 0 {
				update = update.field(4)
			}
			if entry := update.field(2); !yield(entry.field(1), entry.field(2).field(1)) {
				return
			}
		}
	}
}

// A message is read up to its first fault.
type message []byte

// each yields the content of each field of a number; that of a varint is its bytes.
func (m message) each(field protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tag := protowire.ConsumeTag(rest)
			content := rest[tag:size]
			if kind == protowire.BytesType {
				content, _ = protowire.ConsumeBytes(content)
			}
			if rest = rest[size:]; number == field && !yield(content) {
				return
			}
		}
	}
}

// field returns nil for one that is absent.
func (m message) field(number protowire.Number) message {
	for content := range m.each(number) {
		return content
	}
	return nil
}

func (m message) number(field protowire.Number) int64 {
	n, _ := binary.Uvarint(m.field(field))
	return int64(n)
}

var errNotVoldemort = errors.New("the reply is not one of Voldemort's")

// failure returns the error that a reply has in a field, or that it is damaged.
func (m message) failure(field protowire.Number) error {
	for rest := m; len(rest) > 0; {
		_, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return errNotVoldemort
		}
		rest = rest[size:]
	}
	if fault := m.field(field); fault != nil {
		return &ServerError{int(fault.number(1)), string(fault.field(2))}
	}
	return nil
}

// ServerError is an error that a node has sent.
type ServerError struct {
	Code int
	Text string
}

// The codes that matter here.
const (
	codeQuota   = 17
	codeNoStore = 22
)

func (e *ServerError) Error() string { return fmt.Sprintf("error %d: %q", e.Code, e.Text) }

// Is matches [ErrNoStore].
func (e *ServerError) Is(target error) bool { return target == ErrNoStore && e.Code == codeNoStore }
