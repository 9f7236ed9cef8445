// Command generate writes the assembly of package kernel. Run it with
// `go generate ./internal/kernel`.
//
// Each family of kernels has one file here, which registers itself in families
// and yields three files there: NAME_amd64.s, its declarations in NAME_amd64.go,
// and stand-ins for other builds in NAME_other.go.
package main

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/build"
)

var families = map[string]func(){}

func main() {
	flag.Parse()
	if flag.NArg() == 1 {
		build.ConstraintExpr("!purego")
		families[flag.Arg(0)]()
		build.Generate()
		return
	}
	for name := range families {
		if err := generate(name); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

// generate starts a process for the family, since avo builds one file in each.
func generate(name string) error {
	declarations := "../" + name + "_amd64.go"
	child := exec.Command(os.Args[0], "-out", "../"+name+"_amd64.s", "-stubs", declarations, "-pkg", "kernel", name)
	child.Stderr = os.Stderr
	if err := child.Run(); err != nil {
		return err
	}
	source, err := os.ReadFile(declarations)
	if err != nil {
		return err
	}
	standIns := strings.NewReplacer("!purego", "!amd64 || purego", "//go:noescape\n", "").Replace(string(source))
	standIns = regexp.MustCompile(`(?m)^func .*`).ReplaceAllString(standIns, "$0 {\n\tpanic(\"no assembly\")\n}")
	return os.WriteFile("../"+name+"_other.go", []byte(standIns), 0o644)
}
