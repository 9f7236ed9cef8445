package sluice_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
)

func TestAFailedRowIsNamedByItsPlace(t *testing.T) {
	type row struct {
		ID int64  `parquet:"id"`
		V  string `parquet:"v,dict"`
	}
	var rows []row
	var csv, json, packed strings.Builder
	csv.WriteString("id,v,note\n")
	for id := int64(1); id <= 30000; id++ {
		r := row{id, "7"}
		if id == 29001 {
			r.V = "many"
		}
		rows = append(rows, r)
		fmt.Fprintf(&csv, "%d,%s,\"two\nlines\"\n", r.ID, r.V)
		fmt.Fprintf(&json, "{\"id\":%d,\"v\":%q}\n", r.ID, r.V)
	}
	must(0, parquet.Write(&packed, rows, parquet.MaxRowsPerRowGroup(10000)))
	files := fstest.MapFS{
		"t.csv": {Data: []byte(csv.String())}, "t.jsonl": {Data: []byte(json.String())}, "t.parquet": {Data: []byte(packed.String())},
		"in/a.csv": {Data: []byte("id,v\n1,2\n")}, "in/b.csv": {Data: []byte("id,v\n3,4\n29001,many\n")},
	}
	for path, place := range map[string]string{
		"t.csv": "t.csv: line 58002", "t.jsonl": "t.jsonl: line 29001", "t.parquet": "t.parquet: row 29001", "in": "in/b.csv: line 3",
	} {
		for _, query := range []string{
			"SELECT v::int FROM '%s'",
			"SELECT v::int FROM '%s' WHERE id > 25000 AND id // 2 * 2 <> id",
			"SELECT id FROM '%s' WHERE id // 3 * 3 = id AND v::int > 0",
			"SELECT sum(v::int) FROM (SELECT id, lower(v) AS v FROM '%s') GROUP BY id",
			"SELECT v::int AS n FROM '%s' ORDER BY n LIMIT 1",
		} {
			result := must(sluice.Query(t.Context(), fmt.Sprintf(query, path), sluice.FS(files)))
			_, err := result.Write(t.Context(), io.Discard, bridge.CSV)
			if !errors.As(err, new(*expr.DataError)) || !strings.HasPrefix(err.Error(), place+": CAST(") {
				t.Errorf("%s: got %v, want %s", query, err, place)
			}
			result.Close()
		}
	}
}
