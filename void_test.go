package sluice_test

import (
	"bytes"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/scan"
)

func saveAsArrow(t *testing.T, path, query string) {
	saveText("one", "n\n1\n")
	result := must(sluice.Query(t.Context(), query))
	defer result.Close()
	var file bytes.Buffer
	must(result.Write(t.Context(), &file, bridge.ArrowFile))
	saveText(path, file.String())
}

func TestArrowColumnsWithoutValuesTakeOtherFilesTypes(t *testing.T) {
	table := typedSQLite(t, "n int, note text")
	saveAsArrow(t, "in/a", "SELECT n, NULL::int AS note FROM 'one'")
	saveAsArrow(t, "in/b", "SELECT n, 'x' AS note FROM 'one'")
	saveAsArrow(t, "in/c", "SELECT n, true AS note FROM 'one' WHERE n > 1")
	must(sluice.Load(t.Context(), "SELECT * FROM 'in'", table.to))
	table.Want(t, "SELECT count(*), count(note), max(note) FROM t", "2|1|x")
}

func TestATypedColumnWithoutValuesTakesTheTablesType(t *testing.T) {
	table := typedSQLite(t, "n int, day date")
	saveAsArrow(t, "f", "SELECT n, NULL::int AS day FROM 'one'")
	result := must(sluice.Query(t.Context(), "SELECT * FROM 'f'", sluice.Into(table.to)))
	defer result.Close()
	if got := result.Schema().Field(1).Type.Name(); got != "null" {
		t.Errorf("got the type %s, want null", got)
	}
	must(result.Load(t.Context(), table.to))
	table.Want(t, "SELECT count(*), count(day) FROM t", "1|0")
}

func TestALoadGoesOnBelowTotalsAtTheTop(t *testing.T) {
	table := typedSQLite(t, "a text, n int")
	saveText("f", "a,n\nTotal,7\nx,1\ny,2\nz,4\n")
	for _, table.to.Limit = range []int64{1, 0} {
		must(sluice.Load(t.Context(), "SELECT * FROM 'f'", table.to, sluice.Text(scan.TextOptions{SkipTotals: true})))
	}
	table.Want(t, "SELECT count(*), sum(n) FROM t", "3|7")
}
