package kafka_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
	"github.com/sluice/sluice/scan/kafka"
)

type object = map[string]any

// serveSchemas is a registry that has these answers, by their paths or by the ids of schemas.
func serveSchemas(answers map[string]any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := answers[strings.TrimPrefix(r.URL.EscapedPath(), "/schemas/ids/")]
		if text, ok := answer.(string); ok {
			answer = object{"schema": text}
		} else if answer == nil {
			w.WriteHeader(http.StatusNotFound)
			answer = object{"error_code": 40403}
		}
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func withRegistry(t testing.TB, c *kafkatest.Cluster, handler http.HandlerFunc) (path string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return c.URL() + "?registry=" + server.URL
}

func framed(id uint32, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), payload...)
}

func encoded(id uint32, schema string, value any) *kgo.Record {
	return &kgo.Record{Value: framed(id, must(avro.MustParse(schema).Encode(value)))}
}

func record(fields ...string) string {
	for i, field := range fields {
		name, of, _ := strings.Cut(field, " ")
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, name, of)
	}
	return `{"type":"record","name":"R","namespace":"a.b","fields":[` + strings.Join(fields, ",") + `]}`
}

func TestAvroTypes(t *testing.T) {
	logical := func(of, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, of, name) }
	const decimal = `{"type":"bytes","logicalType":"decimal","precision":%d,"scale":2}`
	moment := time.Date(1969, 12, 31, 23, 59, 58, 123456789, time.UTC)
	cases := []struct {
		schema    string
		value     any
		typ, text string
	}{
		{`"boolean"`, true, "bool", "true"},
		{`"int"`, math.MinInt32, "int32", "-2147483648"},
		{`"long"`, math.MaxInt64, "int64", "9223372036854775807"},
		{`"float"`, float32(0.1), "float32", "0.1"},
		{`"float"`, float32(math.Inf(-1)), "float32", "-inf"},
		{`"double"`, math.NaN(), "float64", "nan"},
		{`"double"`, 123456789012345678.0, "float64", "1.2345678901234568e+17"},
		{`"double"`, 5e-324, "float64", "5e-324"},
		{`"string"`, "2026-01-02", "string", "2026-01-02"},
		{`"string"`, "é\\\x01", "string", "é\\\x01"},
		{`"bytes"`, []byte("\xff\\x41"), "binary", `\xFF\x5Cx41`},
		{`"null"`, nil, "string", ""},
		{`{"type":"fixed","name":"F","size":2}`, []byte{0, 'a'}, "binary", `\x00a`},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "B", "string", "B"},
		{`["null","long"]`, nil, "int64", ""},
		{`["long","null"]`, 5, "int64", "5"},
		{`["null","long","string"]`, "a", "string", `"""a"""`},
		{logical("int", "date"), moment, "date", "1969-12-31"},
		{logical("int", "time-millis"), 1500 * time.Millisecond, "time", "00:00:01.5"},
		{logical("long", "time-micros"), time.Microsecond, "time", "00:00:00.000001"},
		{logical("long", "timestamp-millis"), moment, "timestamptz", "1969-12-31 23:59:58.123+00"},
		{logical("long", "timestamp-nanos"), moment, "timestamptz", "1969-12-31 23:59:58.123456789+00"},
		{logical("long", "local-timestamp-micros"), moment, "timestamp", "1969-12-31 23:59:58.123456"},
		{logical("long", "unheard-of"), 3, "int64", "3"},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, [16]byte{0: 0xab, 15: 1}, "string", "ab000000-0000-0000-0000-000000000001"},
		{fmt.Sprintf(decimal, 9), big.NewRat(-5, 100), "decimal(9,2)", "-0.05"},
		{fmt.Sprintf(decimal, 50), big.NewRat(1234, 100), "string", "12.34"},
		{`{"type":"array","items":["null","int"]}`, []any{1, nil}, "list<int32>", `"[1,null]"`},
		{`{"type":"map","values":"double"}`, object{"k": 1.5}, "map<string, float64>", `"{""k"":1.5}"`},
		{`{"type":"record","name":"In","fields":[{"name":"x","type":"int"}]}`, object{"x": 1}, "struct<x int32>", `"{""x"":1}"`},
		{`["null","R"]`, object{"v": nil}, "string", `"{""v"":null}"`},
	}
	for _, test := range cases {
		c, schema := kafkatest.Start(t, 1), record("v "+test.schema)
		path := withRegistry(t, c, serveSchemas(object{"1": schema}))
		c.Produce(encoded(1, schema, object{"v": test.value}))
		want(t, fieldTypes(must(between(t, path, "", ""))), "v "+test.typ)
		want(t, answer(t, path, "SELECT v, 1 FROM topic"), test.text+",1")
	}
}

func TestSchemasMixWithinAPartition(t *testing.T) {
	const place = `{"type":"record","name":"Place","namespace":"geo","fields":[{"name":"city","type":"string"}]}`
	old, key := record(`id "int"`, `price "float"`, `gone "string"`), record(`id "long"`)
	newer := func(at string) string { return record(`price "double"`, `id "long"`, "from "+at, `to "geo.Place"`) }
	c := kafkatest.Start(t, 1)
	path := withRegistry(t, c, serveSchemas(object{
		"1": old, "3": object{"schemaType": "JSON", "schema": "{}"}, "4": key, "5": `"string"`,
		"2": object{"schema": newer(`"geo.Place"`), "references": []object{{"subject": "geo/place", "version": 7}}},

		"/subjects/geo%2Fplace/versions/7": place,
	}))
	records := []*kgo.Record{
		encoded(1, old, object{"id": 1, "price": 0.5, "gone": "x"}),
		encoded(2, newer(place), object{"id": 1 << 40, "price": 0.1, "from": object{"city": "Oslo"}, "to": object{"city": "Rome"}}),
		{Value: framed(3, []byte(`{"id":3}`))},
		{Value: []byte(`{"id":4}`), Key: []byte("bare")},
	}
	records[0].Key, records[1].Key = encoded(4, key, object{"id": 7}).Value, encoded(5, `"string"`, "k").Value
	c.Produce(records...)
	want(t, answer(t, path+"&key=avro", `SELECT id, price, gone, "to".city, _key FROM topic`),
		`1,0.5,x,,"{""id"":7}"|1099511627776,0.1,,Rome,k|3,,,,|4,,,,bare`)
	wantError(t, answer(t, path, "SELECT _key FROM topic"), "?key=avro")
}

func TestBadAvroIsABadRow(t *testing.T) {
	good := record(`n "int"`)
	doubling := `{"type":"record","name":"T0","fields":[]}`
	for i := 1; i < 60; i++ {
		doubling = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i, doubling, i-1)
	}
	c := kafkatest.Start(t, 1)
	path := withRegistry(t, c, serveSchemas(object{
		"1": good, "2": object{"schemaType": "PROTOBUF", "schema": "x"}, "3": "{", "4": `"long"`, "7": doubling,
		"5": record(`a {"type":"array","items":"null"}`), "6": record(`r ["null","R"]`),
	}))
	bad := []struct {
		value []byte
		cause string
	}{
		{framed(1, nil), "ends too soon"},
		{framed(1, []byte{2, 2}), "1 bytes are left over"},
		{framed(1, binary.AppendVarint(nil, 1<<40)), "out of range"},
		{framed(2, nil), "reads only Avro and JSON"},
		{framed(3, nil), "schema 3: "},
		{framed(4, []byte{2}), "no JSON object"},
		{framed(5, binary.AppendVarint(nil, 1<<60)), "longer than the limit"},
		{framed(6, []byte(strings.Repeat("\x02", 100_000))), "levels deep"},
		{framed(6, []byte{4}), "out of range"},
		{framed(7, nil), "longer than the limit"},
		{framed(8, nil), "has no schema 8"},
	}
	causes := map[int]string{}
	for i, b := range bad {
		c.Produce(encoded(1, good, object{"n": 1}), &kgo.Record{Value: b.value})
		causes[2*i+1] = b.cause
	}
	want(t, answerRejecting(t, path, "SELECT sum(n) FROM topic", causes), fmt.Sprint(len(bad)))
}

func TestAFailingRegistryMakesNoBadRows(t *testing.T) {
	c, schema := kafkatest.Start(t, 1), record(`n "int"`)
	c.Produce(encoded(1, schema, object{"n": 1}))
	var failures atomic.Int32
	path := withRegistry(t, c, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right-secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if failures.Add(1) <= 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			serveSchemas(object{"1": schema})(w, r)
		}
	})
	ask := func(password string) string {
		return answer(t, path, "SELECT n FROM topic", sluice.Rejects(9, filepath.Join(t.TempDir(), "rejects")),
			sluice.Feeds(kafka.New(kafka.Config{RegistryUsername: "ann", RegistryPassword: password})))
	}
	want(t, ask("right-secret"), "1")
	refused := ask("wrong-secret")
	if wantError(t, refused, "the schema registry", "401"); strings.Contains(refused, "secret") {
		t.Errorf("the password is in %s", refused)
	}
}
