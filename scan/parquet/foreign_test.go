package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// edited returns a file of one column, v, with a changed footer.
func edited[T any](t *testing.T, value T, edit func(*format.FileMetaData)) []byte {
	type row struct {
		V T `parquet:"v"`
	}
	data := write(t, []row{{value}, {value}}, pq.MaxRowsPerRowGroup(1))
	start := len(data) - trailerSize - int(binary.LittleEndian.Uint32(data[len(data)-trailerSize:]))
	var meta format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), data[start:len(data)-trailerSize], &meta); err != nil {
		t.Fatal(err)
	}
	meta.Schema[1].LogicalType, meta.Schema[1].ConvertedType = format.LogicalType{}, thrift.Null[deprecated.ConvertedType]{}
	edit(&meta)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(data[:start], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

func annotated(t format.LogicalTypeValue) func(*format.FileMetaData) {
	return func(m *format.FileMetaData) { m.Schema[1].LogicalType.Value = t }
}

func described(key, value string, edits ...func(*format.FileMetaData)) func(*format.FileMetaData) {
	return func(m *format.FileMetaData) {
		m.KeyValueMetadata = append(m.KeyValueMetadata, format.KeyValue{Key: key, Value: value})
		for _, edit := range edits {
			edit(m)
		}
	}
}

func recordedAs(t arrow.DataType, extension string, edits ...func(*format.FileMetaData)) func(*format.FileMetaData) {
	field := arrow.Field{Name: "v", Type: t}
	if extension != "" {
		field.Metadata = arrow.MetadataFrom(map[string]string{"ARROW:extension:name": extension})
	}
	var stream bytes.Buffer
	_ = ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema([]arrow.Field{field}, nil))).Close()
	return described("ARROW:schema", base64.StdEncoding.EncodeToString(stream.Bytes()), edits...)
}

// lastValue describes a file's last column: its type, and its last value or why there is none.
func lastValue(data []byte, declared ...arrow.Field) string {
	f, err := Format.Open(bytes.NewReader(data), int64(len(data)), scan.FileOptions{Columns: arrow.NewSchema(declared, nil)})
	if err != nil {
		return err.Error()
	}
	last := f.Schema().NumFields() - 1
	c, err := f.OpenColumn(1, last, nil)
	if err != nil {
		return err.Error()
	}
	v, err := c.Read(0, 1, nil)
	if err != nil {
		return err.Error()
	}
	value := text.For(v.Type)(nil, new(vector.Buffer).Flatten(v), 0)
	return fmt.Sprintf("%s %s, bounded: %t", text.TypeName(f.Schema().Field(last).Type), value, f.Bounds(1, last).Min != nil)
}

func TestATypeIsNeverPassedOffAsItsStorage(t *testing.T) {
	type pair struct{ Metadata, Value int64 }
	integer, micros := arrow.PrimitiveTypes.Int64, format.TimeUnit{Value: &format.MicroSeconds{}}
	utcTime := annotated(&format.TimeType{IsAdjustedToUTC: true, Unit: micros})
	pairType := arrow.StructOf(arrow.Field{Name: "l", Type: integer}, arrow.Field{Name: "r", Type: integer})
	// Annotation 9 is reserved, and the library writes only those that it knows, such as 13.
	unknown := func(data []byte) []byte {
		return bytes.Replace(data, []byte("\xdc\x00\x00"), []byte("\x9c\x00\x00"), 1)
	}
	rangeIndex := func(name string, stop int) func(*format.FileMetaData) {
		return described("pandas", fmt.Sprintf(`{"index_columns": [{"kind": "range", "name": %s, "start": 9, "stop": %d, "step": -3}]}`, name, stop))
	}
	duration := edited(t, int64(-90_000), recordedAs(arrow.FixedWidthTypes.Duration_ms, ""))
	period := edited(t, int64(648), recordedAs(integer, "pandas.period"))
	for _, c := range []struct{ got, want string }{
		{lastValue(duration), "interval -00:01:30, bounded: false"},
		{lastValue(duration, arrow.Field{Name: "V", Type: integer}), "int64 -90000, bounded: true"},
		{lastValue(period), "the type pandas.period is not supported"},
		{lastValue(period, arrow.Field{Name: "v", Type: integer}), "int64 648, bounded: true"},
		{lastValue(edited(t, pair{}, recordedAs(pairType, "pandas.interval"))), "Value pandas.interval> is not supported"},
		{lastValue(edited(t, []byte("x"), recordedAs(arrow.BinaryTypes.Binary, "geoarrow.wkb"))), "binary x, bounded: true"},
		{lastValue(edited(t, int64(7), described("ARROW:schema", "damaged"))), "int64 7, bounded: true"},
		{lastValue(edited(t, [12]byte{0: 14, 4: 1, 8: 250}, func(m *format.FileMetaData) {
			m.Schema[1].ConvertedType = thrift.New(deprecated.Interval)
		})), "interval 1 year 2 months 1 day 00:00:00.25, bounded: false"},
		{lastValue(edited(t, int64(1e6), utcTime)), "timetz 00:00:01+00, bounded: false"},
		{lastValue(edited(t, int64(1e6), recordedAs(arrow.FixedWidthTypes.Time64us, "", utcTime))), "time 00:00:01, bounded: true"},
		{lastValue(edited(t, int64(90e9), described("pandas", `{"columns": [{"field_name": "v", "numpy_type": "timedelta64[ns]"}]}`, utcTime))),
			"interval 25:00:00, bounded: false"},
		{lastValue(edited(t, pair{}, annotated(&format.VariantType{}))), "the type variant is not supported"},
		{lastValue(edited(t, []byte("x"), annotated(&format.GeometryType{}))), "binary x, bounded: false"},
		{lastValue(unknown(edited(t, []byte("x"), annotated(&format.BsonType{})))), "binary x, bounded: false"},
		{lastValue(unknown(edited(t, int64(7), annotated(&format.BsonType{})))), "the type unknown annotation is not supported"},
		{lastValue(edited(t, int64(7), annotated(&format.DateType{}))), "the type unknown annotation is not supported"},
		{lastValue(edited(t, int64(7), annotated(&format.DecimalType{Precision: 19}))), "the type invalid decimal is not supported"},
		{lastValue(edited(t, []byte{0xFF, 0x6A}, annotated(&format.DecimalType{Precision: 50, Scale: 4}))), "decimal(50,4) -0.0150, bounded: false"},
		{lastValue(edited(t, int64(7), rangeIndex(`"id"`, 4))), "int64 6, bounded: false"},
		{lastValue(edited(t, int64(7), rangeIndex(`"id"`, 0))), "int64 7, bounded: true"},
		{lastValue(edited(t, int64(7), rangeIndex("null", 4))), "int64 7, bounded: true"},
	} {
		if !strings.HasSuffix(c.got, c.want) {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestBoundsInAnUnknownOrderGoUnused(t *testing.T) {
	l := leafOf(t, format.Int32, 0, nil)
	f := file{footer: footer{ColumnOrders: []format.ColumnOrder{{}}}}
	if b := f.boundsOf(&node{leaf: l}, &statistics{Min: make([]byte, 4)}, 1); b.Min != nil {
		t.Errorf("got %v, want no bounds", b.Min)
	}
}

func TestAnUnsupportedEncodingIsNamed(t *testing.T) {
	_, err := new(valueDecoder).decode(leafOf(t, format.Double, 0, nil), format.ALP, nil, 1)
	if err == nil || !strings.Contains(err.Error(), "encoding ALP") {
		t.Errorf("got %v, want a refusal of the encoding ALP", err)
	}
}
