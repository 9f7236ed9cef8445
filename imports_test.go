package sluice_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/sluice/sluice"

// An importGraph has the imports of each package, under any build tags, but not those of
// its tests. This module's packages go by their folders, such as ./scan/orc.
type importGraph map[string][]string

func readImports(t *testing.T) importGraph {
	graph := importGraph{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return fs.SkipDir
		} else if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		from := path.Dir(module + "/" + name)
		for _, spec := range must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)).Imports {
			graph[local(from)] = append(graph[local(from)], local(must(strconv.Unquote(spec.Path.Value))))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

func local(name string) string { return strings.Replace(name, module, ".", 1) }

// reach lists a package and all that it links.
func (g importGraph) reach(from string) []string {
	all := []string{from}
	for i := 0; i < len(all); i++ {
		for _, next := range g[all[i]] {
			if !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return all
}

func within(name, folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

func (g importGraph) links(from, folder string) bool {
	return slices.ContainsFunc(g.reach(from), func(name string) bool { return within(name, folder) })
}

func TestImportsRunOneWay(t *testing.T) {
	graph := readImports(t)
	mayLink := map[string][]string{
		"./vector": nil, "./expr": {"./vector"}, "./agg": {"./vector"}, "./scan": {"./vector", "./expr"}, "./bridge": {"./vector"},
	}
	stages := slices.Collect(maps.Keys(mayLink))
	for from := range graph {
		at := slices.IndexFunc(stages, func(stage string) bool { return within(from, stage) })
		if at < 0 || strings.Contains(from, "/internal/") && slices.Contains(graph[from], "testing") { // a helper of tests
			continue
		}
		stage := stages[at]
		for _, other := range append([]string{"./cmd", "./bench", "./integrations"}, stages...) {
			if other != stage && !slices.Contains(mayLink[stage], other) && graph.links(from, other) {
				t.Errorf("%s links %s", from, other)
			}
		}
		for _, name := range graph.reach(from) {
			// The tables of formats, stores and targets are in the root package and the command.
			if name == "." || within(name, from) && name != from && !strings.Contains(name, "/internal/") {
				t.Errorf("%s links %s", from, name)
			}
		}
	}
	for _, name := range []string{"testing", "./bench", "./integrations", "C", "github.com/apache/arrow/go/v14/parquet"} {
		if graph.links("./cmd/sluice", name) {
			t.Errorf("the command links %s", name)
		}
	}
}

// Users could not name such a type, though they would depend on it.
func TestNoExportedNameShowsAnInternalType(t *testing.T) {
	allowed := []string{"sql.Error", "sql.Sealed"} // as expr.Error, and in expr.Expr
	for folder := range readImports(t) {
		if strings.Contains(folder, "/internal/") || within(folder, "./cmd") || within(folder, "./bench") {
			continue
		}
		for _, name := range must(filepath.Glob(folder + "/*.go")) {
			file := must(parser.ParseFile(token.NewFileSet(), name, nil, 0))
			var internal []string
			for _, spec := range file.Imports {
				if imported := must(strconv.Unquote(spec.Path.Value)); strings.Contains(imported, "/internal/") {
					internal = append(internal, path.Base(imported))
				}
			}
			if strings.HasSuffix(name, "_test.go") || !ast.FileExports(file) {
				continue
			}
			ast.Inspect(file, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.FuncDecl:
					return node.Recv == nil || ast.IsExported(strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*"))
				case *ast.SelectorExpr:
					if shown := types.ExprString(node); slices.Contains(internal, types.ExprString(node.X)) && !slices.Contains(allowed, shown) {
						t.Errorf("%s shows %s", name, shown)
					}
				case *ast.ValueSpec:
					node.Values = nil
				case *ast.BlockStmt:
					return false
				}
				return true
			})
		}
	}
}

func TestOnlyOnePackageIsUnsafe(t *testing.T) {
	for from, imports := range readImports(t) {
		if got, want := slices.Contains(imports, "unsafe"), from == "./internal/mem"; got != want {
			t.Errorf("whether %s imports unsafe is %v", from, got)
		}
	}
}

func TestClientsComeOnlyWithTheirPackages(t *testing.T) {
	graph := readImports(t)
	for client, bringer := range map[string]string{
		"github.com/jackc/pgx":           "./bridge/postgres",
		"github.com/go-sql-driver/mysql": "./bridge/mysql",
		"github.com/ncruces/go-sqlite3":  "./bridge/sqlite",
		"github.com/go-zookeeper/zk":     "./bridge/openmldb",
		"github.com/minio/minio-go":      "./scan/s3",
		"github.com/aws/aws-sdk-go-v2":   "./scan/s3",
		"github.com/colinmarc/hdfs":      "./scan/hdfs",
		"github.com/twmb/franz-go":       "./scan/kafka",
		"go.etcd.io/bbolt":               "./agg/state/bolt",
	} {
		for from := range graph {
			isLibrary := !strings.Contains(from, "/internal/") && !within(from, "./cmd") && !within(from, "./bench")
			if got := graph.links(from, client); isLibrary && got != (from == bringer) {
				t.Errorf("whether %s links %s is %v", from, client, got)
			}
		}
	}
}

// Each part of the query layer links only those before it, and nothing below that layer links any.
func TestQueryLayersRunOneWay(t *testing.T) {
	const layer = "./internal/query"
	order := []string{"/logical", "/optimize", "/physical", "", "/load", "/incremental/store", "/incremental", "/distributed"}
	graph := readImports(t)
	for from := range graph {
		if from == "." || within(from, "./cmd") || within(from, "./bench") || slices.Contains(graph.reach(from), "testing") {
			continue
		}
		for _, name := range graph.reach(from)[1:] {
			if !within(name, layer) {
				continue
			} else if !within(from, layer) {
				t.Errorf("%s links %s", from, name)
			}
			if own, other := slices.Index(order, strings.TrimPrefix(from, layer)), slices.Index(order, name[len(layer):]); own >= 0 && other > own {
				t.Errorf("%s links %s, which comes after it", from, name)
			}
		}
	}
}
