package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice/sluice/scan"
)

// programs are on the PATH of the tests.
var programs = map[string]func(){"sluice": main}

func TestMain(m *testing.M) { testscript.Main(m, programs) }

type sale struct {
	Region string   `parquet:"region,dict"`
	Mode   *string  `parquet:"mode"`
	Qty    int32    `parquet:"qty"`
	Price  int64    `parquet:"price,decimal(2:12)"`
	Day    int32    `parquet:"day,date"`
	Tags   []string `parquet:"tags,list"`
}

// scripts runs the scripts of a folder, each beside a sales.parquet of two row groups.
func scripts(t *testing.T, folder string, variables ...string) {
	sales := []sale{
		{Region: "north", Mode: new("AIR"), Qty: 12, Price: 10_50, Day: 18_000},
		{Region: "south", Mode: new("RAIL"), Qty: 3, Price: 4_25, Day: 18_100},
		{Region: "north", Qty: 40, Price: 7_00, Day: 19_000},
		{Region: "east\x1b[2J", Mode: new(""), Qty: 7, Price: 99, Day: 19_100},
	}
	testscript.Run(t, testscript.Params{
		Dir: folder,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, variables...), "SLUICE_CPU="+os.Getenv("SLUICE_CPU"))
			return parquet.WriteFile(filepath.Join(env.WorkDir, "sales.parquet"), sales, parquet.MaxRowsPerRowGroup(2))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs sluice and requires an exit status, as in `exits 2 query ...`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	failure, ok := ts.Exec("sluice", args[1:]...).(interface{ ExitCode() int })
	if !ok || strconv.Itoa(failure.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", failure, args[0])
	}
}

func TestReportsKeepTheirLinesButNotThoseOfPaths(t *testing.T) {
	for want, err := range map[string]error{
		"sluice: cut\\x1b\n  partition 0: complete\n": errors.New("cut\x1b\n  partition 0: complete"),
		"sluice: a\\nb: EOF\n":                        &scan.Error{Path: "a\nb", Err: io.EOF},
	} {
		var got strings.Builder
		if status := report(&got, err); got.String() != want || status != failedJob {
			t.Errorf("got %q and status %d, want %q", got.String(), status, want)
		}
	}
}

func TestScripts(t *testing.T) { scripts(t, "testdata") }
