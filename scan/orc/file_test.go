package orc

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

func structFile(names ...string) testFile {
	f := testFile{types: [][]byte{ofKind(kindStruct)}}
	for i, name := range names {
		f.types[0] = append(f.types[0], message(typeChildren, i+1, typeFieldNames, name)...)
		f.types = append(f.types, ofKind(kindLong))
	}
	return f
}

func TestRefusals(t *testing.T) {
	good := integerFile(kindLong, 1, 2)
	var deep testFile
	for i := range maxNesting + 1 {
		deep.types = append(deep.types, message(typeKind, kindList, typeChildren, i+1))
	}
	acid := structFile("operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row")
	checkColumns(t, []columnCase{
		{name: "ACID", file: acid, err: "ACID"},
		{name: "encrypted", file: good.withFooter(footerEncryption, message(3, "")), err: "column encryption"},
		{name: "future", file: good.withPostscript(postscriptVersion, []byte{2, 0}), err: "version 2.0"},
		{name: "codec", file: good.withPostscript(postscriptCodec, 7), err: "codec 7"},
		{name: "block size", file: good.withPostscript(postscriptCodec, 1, postscriptBlockSize, 1<<40), err: "limit"},
		{name: "footer size", file: good.withPostscript(postscriptFooterSize, -1), err: "truncated"},
		{name: "row count", file: good.withFooter(footerRows, 3), err: "3 rows but its stripes have 2"},
		{name: "stripe offset", file: good.withFooter(footerStripes, message(stripeOffset, -1)), err: "lies outside"},
		{name: "stripe rows", file: good.withFooter(footerStripes, message(stripeRows, 1<<40)), err: "limit"},
		{name: "missing stream", file: oneStripe(ofKind(kindDouble), 1, nil), err: "ends before"},
		{name: "unknown type", file: oneStripe(ofKind(99), 1, nil), err: "kind 99"},
		{name: "cycle", file: testFile{types: [][]byte{message(typeKind, kindList, typeChildren, 0)}}, err: "tree"},
		{name: "nesting", file: deep, err: "nested more than"},
		{name: "coded numbers", file: testFile{columnType: ofKind(kindLong), stripes: []testStripe{codedStripe(2, 0)}},
			err: "encoding 1"},
		{name: "union of nothing", file: oneStripe(ofKind(kindUnion), 1, nil), err: "is invalid"},
	})
}

func TestSchemaKeepsRepeatedNames(t *testing.T) {
	if got := structFile("a", "a").open(t).Schema().FieldIndices("a"); len(got) != 2 {
		t.Errorf("got columns %v, want 2", got)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data := textFile(codedStripe(2, 1, 0), directStripe("abc", 1, 2)).bytes()
	for size := range data {
		if _, err := openBytes(data[:size]); err == nil {
			t.Errorf("no error from the first %d bytes", size)
		}
	}
}

func TestAFileThatShrinksGivesAnError(t *testing.T) {
	data := oneStripe(ofKind(kindDouble), 1e4, streams{dataStream: make([]byte, 8e4)}).bytes()
	r := bytes.NewReader(data)
	f, err := Format.Open(r, r.Size(), scan.FileOptions{})
	must(t, err)
	r.Reset(data[:4e4])
	if _, err := readGroup(f, 0, 0); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("got %v, want word that it is truncated", err)
	}
}

func TestLongSkipsUseTheIndexIfItSuitsTheStreams(t *testing.T) {
	const stride, groups = 50_000, 4
	values := sequence(1<<40, 1, stride*groups)
	for _, extra := range []int{0, 3} { // positions for a stream that was left out
		var data, index []byte
		for group := range slices.Chunk(values, stride) {
			entry := append(message(entryPositions, len(data)), bytes.Repeat(message(entryPositions, 0), 1+extra)...)
			index, data = append(index, message(indexEntries, entry)...), append(data, literals(true, group...)...)
		}
		file := oneStripe(ofKind(kindLong), len(values), streams{dataStream: data, indexStream: index})
		data = file.withFooter(footerIndexStride, stride).bytes()
		r := &countingReader{ReaderAt: bytes.NewReader(data)}
		f, err := Format.Open(r, int64(len(data)), scan.FileOptions{})
		must(t, err)
		c, err := f.OpenColumn(0, 0, nil)
		must(t, err)
		v, err := c.Read(3*stride+1, 1, nil)
		must(t, err)
		if sought := r.bytes < len(data)/3; v.Scalar(0) != values[3*stride+1] || sought != (extra == 0) {
			t.Errorf("%d extra positions: got %v after reading %d bytes, want %v, and a seek only without extra positions", extra, v.Scalar(0), r.bytes, values[3*stride+1])
		}
	}
	if got := integerFile(kindLong, 1).withFooter(footerIndexStride, stride).open(t).Groups()[0].Stride; got != 0 {
		t.Errorf("a stripe without an index has stride %d", got)
	}
}

func TestBounds(t *testing.T) {
	file := func(columnType []byte, pairs ...any) testFile {
		statistics := append(message(statisticsValues, 2), message(pairs...)...)
		return testFile{columnType: columnType, stripes: []testStripe{{rows: 2, statistics: statistics}}}
	}
	span := func(columnType []byte, part int, least, greatest any, more ...any) testFile {
		return file(columnType, part, append(message(rangeMin, least, rangeMax, greatest), message(more...)...))
	}
	between := func(least, greatest any) expr.Bounds { return expr.Bounds{Min: least, Max: greatest} }
	long, text, double := ofKind(kindLong), ofKind(kindString), ofKind(kindDouble)
	longs := span(long, statisticsIntegers, int64(-1), int64(5))
	decimals := span(decimalOf(9, 2), statisticsDecimals, "-0.5", "12")
	times := func(zone string) testFile {
		millis := message(timestampMinUTC, int64(5500), timestampMaxUTC, int64(7500))
		f := file(ofKind(kindTimestamp), statisticsTimestamps, millis)
		f.stripes[0].zone = zone
		return f
	}
	for name, c := range map[string]struct {
		file testFile
		want expr.Bounds
	}{
		"hasNull absent": {file: file(long)},
		"no nulls":       {file(long, statisticsHasNull, 0), expr.Bounds{NoNulls: true}},
		"too few values": {file: file(long, statisticsHasNull, 0, statisticsValues, 1)},
		"all nulls":      {file(long, statisticsHasNull, 1, statisticsValues, 0), expr.Bounds{AllNulls: true}},
		"integers":       {longs, between(int64(-1), int64(5))},
		"first writer":   {file: longs.withPostscript(postscriptWriterVersion, 0)},
		"crossed":        {file: span(long, statisticsIntegers, int64(1), int64(0))},
		"malformed":      {file: file(long, statisticsHasNull, 0, statisticsIntegers, "\x08")},
		"booleans": {file(ofKind(kindBoolean), statisticsBooleans, message(booleanTrues, 1)),
			between(false, true)},
		"hybrid dates": {span(ofKind(kindDate), statisticsDates, int64(-719164), int64(0)),
			between(int64(-719162), int64(0))},
		"floats":         {span(double, statisticsFloats, 1.0, 2.0), between(1.0, 2.0)},
		"NaN bound":      {file: span(double, statisticsFloats, math.NaN(), 2.0)},
		"NaN sum":        {file: span(double, statisticsFloats, 1.0, 2.0, floatSum, math.NaN())},
		"strings":        {span(text, statisticsStrings, "", "b"), between([]byte{}, []byte("b"))},
		"replaced bytes": {file: span(text, statisticsStrings, "a", "b\uFFFD")},
		"truncated strings": {file(text, statisticsStrings, message(rangeMin, "a", stringUpperEdge, "c")),
			between([]byte("a"), []byte("c"))},
		"decimals":         {decimals, between(int64(-50), int64(1200))},
		"faulty decimals":  {file: decimals.withPostscript(postscriptWriterVersion, wrongShortDecimalVersion)},
		"inexact decimals": {file: span(decimalOf(9, 2), statisticsDecimals, "0.001", "1")},
		"long decimals": {span(decimalOf(20, 1), statisticsDecimals, "1", "2.50"),
			between(decimal128.FromI64(10), decimal128.FromI64(25))},
		"timestamps":         {times("UTC"), between(int64(3e9), int64(9e9))},
		"zoned timestamps":   {times("US/Pacific"), between(int64(3e9-86400e9), int64(9e9+86400e9))},
		"local-time bounds":  {file: span(ofKind(kindTimestamp), statisticsTimestamps, int64(1), int64(2))},
		"another type's own": {file: span(long, statisticsDates, int64(1), int64(2))},
	} {
		if got := c.file.open(t).Bounds(0, 0); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

// FuzzFile reads batches of each column with growing skips, which must not panic or hang.
func FuzzFile(f *testing.F) {
	for _, file := range []testFile{
		integerFile(kindShort, 1, 2), decimalFile(38, 2, "1.5", strings.Repeat("9", 30)), decimalFile(0, 0, "1.12345678"),
		timestampFile(kindTimestamp, "US/Pacific", 0, "2020-01-01 00:00:00"),
		textFile(codedStripe(2, 1), directStripe("a", 1)),
	} {
		file.codec = 0
		f.Add(file.bytes())
	}
	for _, path := range corpusPaths(f) {
		if data := readFile(f, path); len(data) < 8<<10 {
			f.Add(data)
		}
	}
	f.Fuzz(func(_ *testing.T, data []byte) { probe(data) })
}

// probe ignores errors, which damaged data is meant to give.
func probe(data []byte) {
	f, err := openBytes(data)
	if err != nil {
		return
	}
	var c scan.Column
	for group, g := range f.Groups()[:min(len(f.Groups()), 3)] {
		for index := range f.Schema().NumFields() {
			f.Bounds(group, index)
			if c, err = f.OpenColumn(group, index, c); err != nil {
				continue
			}
			for row := int64(0); row < min(g.Rows, 1<<17) && err == nil; row = 2*row + 1000 {
				err = probeBatch(c, row, 1+len(data)%9)
			}
		}
	}
}

func probeBatch(c scan.Column, row int64, step int) error {
	n, err := c.Span(row)
	if err != nil {
		return err
	}
	n = min(n, 1000)
	v, err := c.Read(row, n, everyNth(n, step))
	if err == nil {
		scalars(v)
	}
	return err
}
