package wording

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheFormatIsReworded(t *testing.T) {
	early := New("pass --skip-totals or --skip 2")
	for flags, want := range map[bool]string{
		true:  `"--again.csv": pass --skip-totals or --skip 2, or --mode replace`,
		false: `"--again.csv": pass TextOptions.SkipTotals or TextOptions.Skip 2, or mode bridge.Replace`,
	} {
		UseFlags(flags)
		if got := Sprintf("%q: %w, or --mode replace", "--again.csv", early); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// eachFile visits the source of the library.
func eachFile(t *testing.T, visit func(*token.FileSet, *ast.File)) {
	others := []string{".git", "bench", "cmd", "generate", "integrations", "loadtest", "testdata", "testserver", "wording"}
	files := token.NewFileSet()
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(others, entry.Name()) {
			return fs.SkipDir
		} else if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(files, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoFlagIsLeftWithoutItsOption(t *testing.T) {
	flag := regexp.MustCompile(`(?:^|[^\w-])(--[a-z][a-z-]+)(?:$|[^\w-])`)
	found := 0
	eachFile(t, func(files *token.FileSet, file *ast.File) {
		ast.PreorderStack(file, nil, func(node ast.Node, above []ast.Node) bool {
			text, ok := node.(*ast.BasicLit)
			if !ok {
				return true
			}
			for _, match := range flag.FindAllStringSubmatch(text.Value, -1) {
				found++
				if name := match[1]; options()[name] == "" && name != "--emit" {
					t.Errorf("%s: %s is not in options.go", files.Position(text.Pos()), name)
				} else if !isWorded(text, above) {
					t.Errorf("%s: %s has to be in the constant format of wording.Errorf or its like", files.Position(text.Pos()), name)
				}
			}
			return true
		})
	})
	if found < 100 {
		t.Errorf("found only %d flags", found)
	}
}

// worders are this package's functions, and those that hand it their format.
var worders = regexp.MustCompile(`^(wording\.\w+|(query\.)?Refusal|\w+\.Ask|.*\.At\.Errorf|s\.doubt|s\.notify|refuse)$`)

func isWorded(text ast.Expr, above []ast.Node) bool {
	_, isInFunction := above[1].(*ast.FuncDecl)
	switch parent := above[len(above)-1].(type) {
	case *ast.BinaryExpr:
		return isConstant(parent) && isWorded(parent, above[:len(above)-1])
	case *ast.CallExpr:
		name, format := types.ExprString(parent.Fun), 0
		if strings.HasSuffix(name, ".Ask") {
			format = 1
		}
		return name == "wording.New" || isInFunction && worders.MatchString(name) && parent.Args[format] == text
	case *ast.KeyValueExpr, *ast.CompositeLit: // a table of flags, whose function words the one that it picks
		picks := false
		ast.Inspect(above[1], func(node ast.Node) bool {
			if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "wording.Of" && !isConstant(call.Args[0]) {
				picks = true
			}
			return true
		})
		return picks
	default:
		return false
	}
}

func isConstant(e ast.Expr) bool {
	if sum, ok := e.(*ast.BinaryExpr); ok {
		return isConstant(sum.X) && isConstant(sum.Y)
	}
	_, ok := e.(*ast.BasicLit)
	return ok
}

func TestEachOptionExists(t *testing.T) {
	exported := map[string]bool{}
	eachFile(t, func(_ *token.FileSet, file *ast.File) {
		ast.PreorderStack(file, nil, func(node ast.Node, above []ast.Node) bool {
			owner, names := file.Name.Name, []*ast.Ident(nil)
			switch node := node.(type) {
			case *ast.FuncDecl:
				if names = append(names, node.Name); node.Recv != nil {
					owner = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*")
				}
			case *ast.ValueSpec:
				names = node.Names
			case *ast.Field:
				if spec, ok := above[len(above)-3].(*ast.TypeSpec); ok {
					owner, names = spec.Name.Name, node.Names
				}
			}
			for _, name := range names {
				exported[owner+"."+name.Name] = true
			}
			_, isFunction := node.(*ast.FuncDecl)
			return !isFunction
		})
	})
	for flag, option := range options() {
		name := option[strings.LastIndex(option, " ")+1:]
		if strings.HasPrefix(flag, "--") && !exported[name] && (!exported["sluice."+name] || !exported["Destination."+name]) {
			t.Errorf("there is no %s for %s", name, flag)
		}
	}
}
