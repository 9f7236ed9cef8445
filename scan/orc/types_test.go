package orc

import (
	"encoding/binary"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/scan"
)

// A columnCase is a file and either its values or a part of the error that it gives.
type columnCase struct {
	name string
	file testFile
	want []any
	err  string
}

func checkColumns(t *testing.T, cases []columnCase) {
	t.Helper()
	for _, c := range cases {
		got, err := c.file.read()
		rightError := err == nil && c.err == "" || err != nil && c.err != "" && strings.Contains(err.Error(), c.err)
		if !rightError || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v, want %v, %q", c.name, got, err, c.want, c.err)
		}
	}
}

func oneStripe(columnType []byte, rows int, s streams) testFile {
	return testFile{columnType: columnType, stripes: []testStripe{{rows: rows, streams: s}}}
}

func (f testFile) withFooter(pairs ...any) testFile {
	f.footer = append(slices.Clone(f.footer), message(pairs...)...)
	return f
}

func (f testFile) withPostscript(pairs ...any) testFile {
	f.postscript = message(pairs...)
	return f
}

func integerFile(k kind, values ...int64) testFile {
	return oneStripe(ofKind(k), len(values), streams{dataStream: literals(true, values...)})
}

func TestIntegersAndDates(t *testing.T) {
	const yearOne, hybridYearOne, cppWriter, proleptic = int64(-719162), int64(-719164), 1, 2
	dates := integerFile(kindDate, hybridYearOne, 0)
	checkColumns(t, []columnCase{
		{name: "short", file: integerFile(kindShort, -32768, 32767), want: []any{int64(-32768), int64(32767)}},
		{name: "overlong short", file: integerFile(kindShort, 32768), err: "too large"},
		{name: "overlong int", file: integerFile(kindInt, 1<<31), err: "too large"},
		{name: "Java's default calendar", file: dates, want: []any{yearOne, int64(0)}},
		{name: "stated calendar", file: dates.withFooter(footerCalendar, proleptic), want: []any{hybridYearOne, int64(0)}},
		{name: "C++ calendar", file: dates.withFooter(footerWriter, cppWriter), want: []any{hybridYearOne, int64(0)}},
	})
}

func TestNullRowsOfTheRootApplyToItsFields(t *testing.T) {
	f := oneStripe(ofKind(kindLong), 5, streams{presentStream: {0xff, 0b101_00000}, dataStream: literals(true, 7, 8)})
	f.stripes[0].root = streams{presentStream: {0xff, 0b01101_000}}
	checkColumns(t, []columnCase{{name: "nulls", file: f, want: []any{nil, int64(7), nil, nil, int64(8)}}})
}

func codedStripe(size int, codes ...int64) testStripe {
	return testStripe{rows: len(codes), encoding: dictionaryEncoded, dictionarySize: size, streams: streams{
		dictionaryStream: []byte("x yy"), lengthStream: literals(false, 2, 2), dataStream: literals(false, codes...),
	}}
}

func directStripe(data string, lengths ...int64) testStripe {
	s := streams{dataStream: []byte(data), lengthStream: literals(false, lengths...)}
	return testStripe{rows: len(lengths), streams: s}
}

func textFile(stripes ...testStripe) testFile {
	return testFile{columnType: ofKind(kindChar), codec: brotliCodec, stripes: stripes}
}

func TestStrings(t *testing.T) {
	long := strings.Repeat("chunk", 999)
	checkColumns(t, []columnCase{
		{name: "changing encodings", file: textFile(codedStripe(2, 1, 0), directStripe("a"+long, 1, 0, int64(len(long)))),
			want: []any{"yy", "x ", "a", "", long}},
		{name: "only empty strings", file: textFile(directStripe("", 0, 0)), want: []any{"", ""}},
		{name: "missing bytes", file: textFile(directStripe("abc", 1<<30)), err: "ends before"},
		{name: "huge length", file: textFile(directStripe("abc", -1)), err: "2 GiB"},
		{name: "bad code", file: textFile(codedStripe(2, 2)), err: "code 2 is outside"},
		{name: "no entries", file: textFile(codedStripe(0, 0)), err: "0 entries"},
		{name: "missing entries", file: textFile(codedStripe(maxDictionarySize, 0)), err: "dictionary: a stream ends"},
		{name: "too many entries", file: textFile(codedStripe(maxDictionarySize+1, 0)), err: "must have from 1 to"},
	})
}

func TestSpanKeepsBatchesOfLongStringsSmall(t *testing.T) {
	const half = scan.BatchBytes / 2
	c, err := textFile(directStripe("", half, half, 1, 3*half, 1, 1)).open(t).OpenColumn(0, 0, nil)
	must(t, err)
	for row, want := range []int{2, 2, 1, 1, 2, 1} {
		if got, err := c.Span(int64(row)); got != want || err != nil {
			t.Errorf("row %d: got %d, %v, want %d", row, got, err, want)
		}
	}
}

func TestPartsOfOneStripeShareADictionary(t *testing.T) {
	f := textFile(codedStripe(2, 1, 0, 1), codedStripe(1, 0, 0, 0)).open(t)
	var c scan.Column
	var ids []uint64
	for row, group := range []int{0, 0, 1} {
		var err error
		c, err = f.OpenColumn(group, 0, c)
		must(t, err)
		v, err := c.Read(int64(row), 1, nil)
		must(t, err)
		ids = append(ids, v.Dict.ID)
		if v.Dict.Rows != 3 || v.Dict.Values.Len != 2-group {
			t.Errorf("stripe %d: the dictionary has %d entries for %d rows", group, v.Dict.Values.Len, v.Dict.Rows)
		}
	}
	if ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("got IDs %v, want only the first two equal", ids)
	}
}

func decimalOf(precision, scale int) []byte {
	return message(typeKind, kindDecimal, typePrecision, precision, typeScale, scale)
}

// decimalFile stores each value with the scale that its text has.
func decimalFile(precision, scale int, values ...string) testFile {
	var data []byte
	var scales []int64
	for _, text := range values {
		whole, fraction, _ := strings.Cut(text, ".")
		value, _ := new(big.Int).SetString(whole+fraction, 10)
		if value.Lsh(value, 1).Sign() < 0 {
			value.Not(value)
		}
		for ; value.BitLen() > 7; value.Rsh(value, 7) {
			data = append(data, byte(value.Bits()[0])|0x80)
		}
		data, scales = binary.AppendUvarint(data, value.Uint64()), append(scales, int64(len(fraction)))
	}
	s := streams{dataStream: data, secondaryStream: literals(true, scales...)}
	return oneStripe(decimalOf(precision, scale), len(values), s)
}

func TestDecimals(t *testing.T) {
	nines, most := strings.Repeat("9", 38), decimal128.GetMaxValue(38)
	checkColumns(t, []columnCase{
		{name: "own scales", file: decimalFile(9, 2, "1", "-1.5", "1.25", "1.2500", "0.000"),
			want: []any{int64(100), int64(-150), int64(125), int64(125), int64(0)}},
		{name: "scale 0", file: decimalFile(18, 0, "12", nines[:18]), want: []any{int64(12), int64(1e18 - 1)}},
		{name: "38 digits", file: decimalFile(38, 0, "-1", nines, "-"+nines),
			want: []any{decimal128.FromI64(-1), most, most.Negate()}},
		{name: "scaled past 64 bits", file: decimalFile(38, 30, "1"), want: []any{decimal128.GetScaleMultiplier(30)}},
		{name: "no precision", file: decimalFile(0, 0, "2", "-0.12345678"),
			want: []any{decimal128.FromI64(2e18), decimal128.FromI64(-12345678e10)}},
		{name: "lost digits", file: decimalFile(9, 2, "1.255"), err: "3 decimal places"},
		{name: "past the precision", file: decimalFile(3, 1, "-100"), err: "too many digits"},
		{name: "past 64 bits", file: decimalFile(18, 0, "18446744073709551617"), err: "too many digits"},
		{name: "scaled past the precision", file: decimalFile(38, 1, nines), err: "too many digits"},
		{name: "past 128 bits", file: decimalFile(38, 0, nines+"9"), err: "128 bits"},
		{name: "endless", file: decimalFile(38, 0, nines+nines), err: "128 bits"},
		{name: "impossible type", file: decimalFile(39, 0, "1"), err: "invalid"},
	})
}

// timestampFile stores an instant as Java does in a zone where 2015 began offset seconds early.
func timestampFile(k kind, zone string, offset int64, instant string) testFile {
	at, _ := time.Parse(time.DateTime, instant)
	seconds := at.UnixMilli()/1000 - (time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC).Unix() - offset)
	f := oneStripe(ofKind(k), 1, streams{
		dataStream: literals(true, seconds), secondaryStream: literals(false, int64(at.Nanosecond())<<3),
	})
	f.stripes[0].zone = zone
	return f
}

func TestTimestamps(t *testing.T) {
	const hour = 3600
	parse := func(text string) time.Time { at, _ := time.Parse(time.DateTime, text); return at }
	nanos := func(text string) []any { return []any{parse(text).UnixNano()} }
	micros := func(text string) []any { return []any{parse(text).UnixMicro()} }
	pacific := func(instant string) testFile { return timestampFile(kindTimestamp, "US/Pacific", -8*hour, instant) }
	spark := []any{footerUserMetadata, message(userMetadataName, "org.apache.spark.version")}
	late := message(statisticsValues, 1,
		statisticsTimestamps, message(timestampMaxUTC, parse("9999-01-01 00:00:00").UnixMilli()))
	wide := []any{footerStatistics, "", footerStatistics, late}
	stored := func(seconds, nanos int64) testFile {
		s := streams{dataStream: literals(true, seconds), secondaryStream: literals(false, nanos)}
		return oneStripe(ofKind(kindTimestamp), 1, s)
	}
	checkColumns(t, []columnCase{
		{name: "stripped zeros", file: stored(0, 0x0a), want: nanos("2015-01-01 00:00:00.000001")},
		{name: "negative nanoseconds", file: stored(0, -5<<3|7), want: nanos("2014-12-31 23:59:59.5")},
		{name: "too many nanoseconds", file: stored(0, 10<<3|7), err: "malformed"},
		{name: "before summer time", file: pacific("2020-03-08 09:59:59"), want: nanos("2020-03-08 01:59:59")},
		{name: "summer time", file: pacific("2020-03-08 10:00:00"), want: nanos("2020-03-08 03:00:00")},
		{name: "before 1970 in UTC only", file: timestampFile(kindTimestamp, "CTT", 8*hour, "1969-12-31 20:00:00.5"),
			want: nanos("1970-01-01 04:00:00.5")},
		{name: "before Java's rules", file: pacific("1800-07-01 08:00:00"), want: nanos("1800-07-01 00:00:00")},
		{name: "fixed offset", file: timestampFile(kindTimestamp, "GMT+05:30", 5.5*hour, "2020-01-01 00:00:00"),
			want: nanos("2020-01-01 05:30:00")},
		{name: "instant", file: timestampFile(kindInstant, "US/Pacific", 0, "2020-07-01 00:00:00"),
			want: nanos("2020-07-01 00:00:00")},
		{name: "unknown zone", file: timestampFile(kindTimestamp, "Mars/Gale", 0, "2020-01-01 00:00:00"), err: "Mars/Gale"},
		{name: "the host's zone", file: timestampFile(kindTimestamp, "Local", 0, "2020-01-01 00:00:00"), err: "unknown"},
		{name: "out of range", file: pacific("9999-01-01 08:00:00"), err: "scan.MicrosecondTimestamps"},
		{name: "wide statistics", file: pacific("9999-01-01 08:00:00").withFooter(wide...),
			want: micros("9999-01-01 00:00:00")},
		{name: "Spark's year 1", file: pacific("0000-12-30 08:00:00").withFooter(spark...),
			want: micros("0001-01-01 00:00:00")},
	})
}

func TestSparksTimestampsWithoutAZone(t *testing.T) {
	for name, want := range map[string]string{"timestamp_ntz": "timestamp[us]", "bigint": "int64"} {
		attribute := message(attributeKey, "spark.sql.catalyst.type", attributeValue, name)
		file := oneStripe(message(typeKind, kindLong, typeAttributes, attribute), 1, streams{dataStream: literals(true, -5)})
		checkColumns(t, []columnCase{{name: name, file: file, want: []any{int64(-5)}}})
		tree := treeParser{types: [][]byte{file.columnType}}
		if n, err := tree.parse(nil, 0); err != nil || n.dataType.String() != want {
			t.Errorf("%s: got %v, %v, want %s", name, n, err, want)
		}
	}
}
