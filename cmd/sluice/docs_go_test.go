//go:build unix

package main

import (
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// prelude declares what the manual's Go takes for granted.
const prelude = `package docs
import (
	"context"; "errors"; "fmt"; "io"; "os"; "time"
	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/agg/state/bolt"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/iceberg/rest"
	"github.com/sluice/sluice/scan/s3"
	"github.com/sluice/sluice/vector"
)
var ( ctx context.Context; result *sluice.Result; stream vector.Stream; records array.RecordReader )
`

// excused are the errors that come of a block's being an excerpt. A name that it leaves
// undefined is the reader's own, unless it is a package's.
var excused = regexp.MustCompile(`and not used|^missing return|^too many return values|^undefined: \w+$`)

func TestDocsGoCompiles(t *testing.T) {
	files := token.NewFileSet()
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}}\t{{.Export}}")
	for _, spec := range must(parser.ParseFile(files, "", prelude, 0)).Imports {
		list.Args = append(list.Args, strings.Trim(spec.Path.Value, `"`))
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(must(list.Output()))) {
		name, path, _ := strings.Cut(strings.TrimSpace(line), "\t")
		exports[name] = path
	}
	packages := importer.ForCompiler(files, "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })

	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range blocks(text, "go") {
			file, err := parser.ParseFile(files, "", prelude+block, 0)
			if err != nil {
				file, err = parser.ParseFile(files, "", prelude+"func _() error {\n"+block+"}", 0)
			}
			if err != nil {
				t.Fatalf("%v in\n%s", err, block)
			}
			check := types.Config{Importer: packages, Error: func(err error) {
				if fault, _ := errors.AsType[types.Error](err); !excused.MatchString(fault.Msg) {
					t.Errorf("%s in\n%s", fault.Msg, block)
				}
			}}
			_, _ = check.Check("docs", files, []*ast.File{file}, nil) // it has reported each error
		}
	})
}

// The library's page shows only what the examples run.
func TestDocsOfTheLibraryQuoteItsExamples(t *testing.T) {
	var examples string
	for _, path := range must(filepath.Glob(repository + "/example*_test.go")) {
		examples += textOf(path)
	}
	for _, block := range blocks(textOf(repository, "docs", "library.md")+textOf(repository, "docs", "extending.md"), "go") {
		if !strings.Contains(strings.Join(strings.Fields(examples), " "), strings.Join(strings.Fields(block), " ")) {
			t.Errorf("no example has\n%s", block)
		}
	}
}
