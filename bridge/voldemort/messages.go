package voldemort

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/wire"
)

// A frame is a length of 4 bytes and a proto2 message. Required fields are written
// even when they are zero. These are the messages, with their fields by number:
//
//	request         1 operation, 2 {1 metadata's key}, 4 update or 5 fetch
//	metadata reply  1 versioned, 2 error
//	update          1 store, 2 {1 key, 2 versioned}, 4 whether to resolve by time
//	update reply    1 error
//	fetch           1 each partition, 2 store, 4 whether with values, 8 the most of each partition
//	fetch reply     1 {1 key, 2 versioned}, 3 error; one for each version, and then the end mark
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
	fetchEntries  = 3
	getAll        = 1
	// fromStorage is how Voldemort's admin client reads, which uses up no client's quota.
	fromStorage = 2
)

func appendFrame(dst, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(message))), message...)
}

func metadataRequest(key string) []byte {
	return appendFrame(nil, wire.AppendBytes(wire.AppendNumber(nil, 1, getMetadata), 2, wire.AppendBytes(nil, 1, key)))
}

// readRequest takes the keys as the fields of a message.
func readRequest(store string, keys []byte) []byte {
	message := wire.AppendBytes(wire.AppendNumber(wire.AppendNumber(nil, 1, getAll), 2, 0), 3, store)
	return appendFrame(nil, wire.AppendNumber(wire.AppendBytes(message, 5, keys), 8, fromStorage))
}

// fetchRequest asks for the entries of master partitions; for all if most is 0.
func fetchRequest(store string, partitions []int, most uint64) []byte {
	var fetch []byte
	for _, partition := range partitions {
		fetch = wire.AppendNumber(fetch, 1, uint64(partition))
	}
	fetch = wire.AppendNumber(wire.AppendNumber(wire.AppendBytes(fetch, 2, store), 4, 1), 8, most)
	return appendFrame(nil, wire.AppendBytes(wire.AppendNumber(nil, 1, fetchEntries), 5, fetch))
}

// A framer makes updates. It has the fields that are the same in all.
type framer struct {
	store []byte
	tail  []byte // the clock, and then how to resolve
	clock int    // the size of the first
}

func newFramer(store string, c Clock) framer {
	entry := wire.AppendNumber(wire.AppendNumber(nil, 1, uint64(c.Node)), 2, uint64(c.Version))
	clock := wire.AppendBytes(nil, 2, wire.AppendNumber(wire.AppendBytes(nil, 1, entry), 2, uint64(c.Time.UnixMilli())))
	f := framer{store: wire.AppendBytes(nil, 1, store), tail: clock, clock: len(clock)}
	if c.ByTime {
		f.tail = wire.AppendNumber(f.tail, 4, 1)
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
		versioned := wire.Size(len(value)) + f.clock
		data = append(append(data, 0, 0, 0, 0), f.store...)
		data = wire.AppendBytes(wire.AppendHead(data, 2, wire.Size(len(key))+wire.Size(versioned)), 1, key)
		data = append(wire.AppendBytes(wire.AppendHead(data, 2, versioned), 1, value), f.tail...)
		binary.BigEndian.PutUint32(data[start:], uint32(len(data)-start-lengthBytes))
		frames.offsets[row+1] = len(data)
	}
	frames.data = data
}

// appendOpening appends the frame of an update as the request that starts a stream.
func appendOpening(dst, frame []byte) []byte {
	var space [2]byte
	operation, update := wire.AppendNumber(space[:0], 1, updateEntries), frame[lengthBytes:]
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(operation)+wire.Size(len(update))))
	return wire.AppendBytes(append(dst, operation...), 4, update)
}

// entries yields the key and value of each of a stream's rows.
func (s *Stream) entries() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		update, rest := wire.Parse(nil), s.Data
		for i := range s.rows {
			end := lengthBytes + binary.BigEndian.Uint32(rest)
			update.Bytes, rest = rest[lengthBytes:end], rest[end:]
			if i == 0 {
				update = update.Field(4)
			}
			if entry := update.Field(2); !yield(entry.Field(1).Bytes, entry.Field(2).Field(1).Bytes) {
				return
			}
		}
	}
}

var errNotVoldemort = errors.New("the reply is not one of Voldemort's")

// failure returns the error that a reply has in a field, or that it is damaged.
func failure(reply wire.Message, field wire.Field) error {
	if reply.Err() != nil {
		return errNotVoldemort
	} else if fault := reply.Field(field); fault.Bytes != nil {
		return &serverError{int(fault.Number(1, 0)), fault.Text(2)}
	}
	return nil
}

// A serverError is one that a node has sent.
type serverError struct {
	code int
	text string
}

// The codes that matter here.
const (
	codeStorage = 10
	codeQuota   = 17
	codeNoStore = 22
)

func (e *serverError) Error() string { return fmt.Sprintf("error %d: %q", e.code, e.text) }

func (e *serverError) Is(target error) bool { return target == errNoStore && e.code == codeNoStore }
