package openmldb

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/bridge"
	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"
	"github.com/sluice/sluice/vector"
)

// readVectors decodes one group of the vectors that OpenMLDB's own code made.
func readVectors(t *testing.T, group string, into any) {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	data, err := os.ReadFile(filepath.Join(shared, "targets", "openmldb-vectors.json"))
	must(t, err)
	var groups map[string]json.RawMessage
	must(t, json.Unmarshal(data, &groups))
	if groups[group] != nil {
		must(t, json.Unmarshal(groups[group], into))
	}
}

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode([]byte{}, text)
	return err
}

func sameBytes(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("%s: got %.200x, want %.200x", what, got, want)
	}
}

// A cell is a value of a vector, in the words of the stand-in.
type cell struct {
	text   string
	bits   uint64
	isNull bool
}

func (c *cell) UnmarshalJSON(data []byte) (err error) {
	var object struct {
		Bits, Repeat string
		Count        int
	}
	switch c.text, c.isNull = string(data), string(data) == "null"; data[0] {
	case '"':
		return json.Unmarshal(data, &c.text)
	case 'n':
		c.text = "NULL"
	case '{':
		if err = json.Unmarshal(data, &object); object.Bits == "" {
			c.text = strings.Repeat(object.Repeat, object.Count)
		} else if c.bits, err = strconv.ParseUint(object.Bits, 16, 64); len(object.Bits) == 8 {
			c.text = fmt.Sprint(math.Float32frombits(uint32(c.bits)))
		} else {
			c.text = fmt.Sprint(math.Float64frombits(c.bits))
		}
	}
	return err
}

func words(cells []cell) (texts []string) {
	for _, c := range cells {
		texts = append(texts, c.text)
	}
	return texts
}

var naturalTypes = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "date": arrow.FixedWidthTypes.Date32, "timestamp": arrow.FixedWidthTypes.Timestamp_ms,
	"string": arrow.BinaryTypes.String, "varchar": arrow.BinaryTypes.String,
}

func vectorRecord(t *testing.T, columns []standin.Column, rows ...[]cell) arrow.Record {
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.Name, Type: cmp.Or(naturalTypes[c.Type], types[typeNamed(c.Type)].stored)})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, row := range rows {
		for i, c := range row {
			if c.isNull {
				builder.Field(i).AppendNull()
				continue
			}
			switch b := builder.Field(i).(type) {
			case *array.StringBuilder:
				b.Append(c.text)
			case *array.Float32Builder:
				b.Append(math.Float32frombits(uint32(c.bits)))
			case *array.Float64Builder:
				b.Append(math.Float64frombits(c.bits))
			case *array.TimestampBuilder:
				millis, err := strconv.ParseInt(c.text, 10, 64)
				must(t, err)
				b.Append(arrow.Timestamp(millis))
			case *array.Date32Builder:
				var year, month, day int
				_, err := fmt.Sscanf(c.text, "%d-%d-%d", &year, &month, &day)
				must(t, err)
				b.Append(arrow.Date32(time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / 86400))
			default:
				must(t, b.AppendValueFromString(c.text))
			}
		}
	}
	return builder.NewRecord()
}

// eachForm loads one row into a codec, flat and then through dictionaries.
func eachForm(t *testing.T, table standin.Table, values []cell, rejected bool, check func(*codec)) {
	record, p := vectorRecord(t, table.Columns, values), &plan{table: describe(table), requestBytes: math.MaxInt32}
	if len(table.Indexes) > 0 {
		var err error
		p.indexes, err = p.table.liveIndexes()
		must(t, err)
	}
	for i, column := range p.table.Columns {
		b, err := bind(column, slices.ContainsFunc(p.indexes, func(l liveIndex) bool { return l.time == i }), record.Schema(), i)
		must(t, err)
		p.bindings = append(p.bindings, b)
	}
	flat, coded := batchOf(t, record), &vector.Batch{Len: 1}
	for _, v := range flat.Columns {
		dictionary := new(vector.Dictionary)
		dictionary.Reset(v, 100)
		column := new(vector.Buffer).Constant(dictionary, 1)
		column.Valid, coded.Columns = v.Valid, append(coded.Columns, column)
	}
	c := p.newCodec()
	for _, batch := range []*vector.Batch{flat, coded} {
		err := c.load(batch)
		if _, isBad := errors.AsType[*bridge.RowError](err); isBad != rejected || err != nil && !isBad {
			t.Fatalf("got error %v, and the vector's rejected is %t", err, rejected)
		} else if !rejected {
			check(c)
		}
	}
}

func TestRowVectors(t *testing.T) {
	var group struct {
		Schemas map[string][]standin.Column
		Cases   []struct {
			Name, Schema string
			Values       []cell
			Rejected     bool
			Size         int
			Hex, SHA256  hexBytes
			Start        hexBytes `json:"first_48_bytes_hex"`
			Flexible     hexBytes `json:"java_flexible_hex"`
		}
	}
	readVectors(t, "rows", &group)
	for _, c := range group.Cases {
		t.Run(c.Name, func(t *testing.T) {
			table := standin.Table{Columns: group.Schemas[c.Schema]}
			decodes := func(row []byte) {
				values, err := table.Values(row)
				must(t, err)
				if !slices.Equal(values, words(c.Values)) {
					t.Errorf("the stand-in reads %.50q", values)
				}
			}
			eachForm(t, table, c.Values, c.Rejected, func(codec *codec) {
				row := codec.row(0)
				same(t, "size", len(row), c.Size)
				if c.Hex != nil {
					sameBytes(t, "row", row, c.Hex)
				} else {
					sum := sha256.Sum256(row)
					sameBytes(t, "start", row[:len(c.Start)], c.Start)
					sameBytes(t, "checksum", sum[:], c.SHA256)
				}
				decodes(row)
			})
			if c.Flexible != nil {
				decodes(c.Flexible)
			}
		})
	}
}

func TestHashVectors(t *testing.T) {
	var group struct {
		Counts []int
		Cases  []struct {
			Key                hexBytes `json:"key_hex"`
			Hash64             uint64   `json:",string"`
			Murmur32           uint32
			Partition, Segment []int
		}
	}
	readVectors(t, "hashes", &group)
	for _, c := range group.Cases {
		what := fmt.Sprintf("%q", []byte(c.Key))
		same(t, what, partitionHash(c.Key), c.Hash64)
		same(t, what, segmentHash(c.Key), c.Murmur32)
		for i, count := range group.Counts {
			k := keys{texts: texts{c.Key, []int{0}, []int{len(c.Key)}}}
			k.place(&Table{Partitions: count, Segments: count})
			want := [2]int{c.Partition[i], c.Segment[i]}
			same(t, what, [2]int{int(k.partitions[0]), int(k.segments[0])}, want)
			same(t, what+" in the stand-in", [2]int{standin.PartitionOf(c.Key, count), standin.SegmentOf(c.Key, count)}, want)
		}
	}
}

func TestKeyVectors(t *testing.T) {
	var group struct {
		Table standin.Table
		Cases []struct {
			Values     []cell
			Rejected   bool
			Row        hexBytes `json:"row_hex"`
			Dimensions []struct {
				Idx, Pid int
				Key      string
			}
		}
	}
	readVectors(t, "keys", &group)
	for _, c := range group.Cases {
		eachForm(t, group.Table, c.Values, c.Rejected, func(codec *codec) {
			sameBytes(t, "row", codec.row(0), c.Row)
			same(t, "keys", len(codec.keyers), len(c.Dimensions))
			for _, want := range c.Dimensions {
				k := codec.keyers[slices.IndexFunc(codec.keyers, func(k keyer) bool { return k.number == want.Idx })]
				same(t, "key", string(k.at(0)), want.Key)
				same(t, "partition of "+want.Key, int(k.partitions[0]), want.Pid)
			}
		})
	}
}

func TestFrameVectors(t *testing.T) {
	var group struct {
		Cases []struct {
			Name string
			Meta struct {
				Service string `json:"service_name"`
				Method  string `json:"method_name"`
				ID      uint64 `json:"correlation_id"`
				Code    int    `json:"error_code"`
				Text    string `json:"error_text"`
			}
			Message    hexBytes `json:"message_hex"`
			Attachment hexBytes `json:"attachment_hex"`
			Frame      hexBytes `json:"frame_hex"`
		}
	}
	readVectors(t, "frames", &group)
	for _, c := range group.Cases {
		if c.Meta.Service != "" {
			start := appendFrameStart(nil, method{service: c.Meta.Service, name: c.Meta.Method}, c.Meta.ID, "", len(c.Message), len(c.Attachment))
			sameBytes(t, c.Name, slices.Concat(start, c.Message, c.Attachment), c.Frame)
			continue
		}
		reply, err := readReply(bytes.NewReader(c.Frame), c.Meta.ID)
		if refusal, ok := errors.AsType[*serverError](err); ok || c.Meta.Code != 0 {
			same(t, c.Name, fmt.Sprint(refusal), fmt.Sprint(&serverError{c.Meta.Code, c.Meta.Text}))
		} else {
			must(t, err)
			sameBytes(t, c.Name, reply, c.Message)
		}
	}
}
