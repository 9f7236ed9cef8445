// Command chart reads the output of the benchmarks in bench/peers. It lists sluice's
// speed-ups, the worst first, and can draw them.
//
//	go run ./bench/chart -svg docs/performance.svg < results.txt
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
)

func main() {
	svg := flag.String("svg", "", "the file to draw the chart in")
	flag.Parse()
	if err := run(os.Stdin, os.Stdout, *svg); err != nil {
		fmt.Fprintln(os.Stderr, "chart:", err)
		os.Exit(1)
	}
}

func run(in io.Reader, out io.Writer, svg string) error {
	all, err := readComparisons(in)
	if err != nil {
		return err
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "case\tbeside\tspeed-up\tsluice ms\tother ms\tCPU speed-up\tsluice CPU ms\tother CPU ms")
	for _, c := range worstFirst(all) {
		fmt.Fprintf(w, "%s/%s\t%s\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\n", c.group, c.name, c.engine,
			c.speedUp(), c.ours.wall/1e6, c.theirs.wall/1e6, c.theirs.cpu/c.ours.cpu, c.ours.cpu/1e6, c.theirs.cpu/1e6)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(out, summary(all))
	if svg == "" {
		return nil
	}
	return os.WriteFile(svg, draw(all), 0o666)
}
