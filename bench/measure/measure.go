// Package measure times one engine's side of a comparison.
package measure

import "testing"

// Engine runs a benchmark named engine=name. Beside the time on the clock it reports
// that of all the process's threads, which other work on the machine disturbs less.
func Engine(b *testing.B, name string, run func(b *testing.B)) {
	b.Run("engine="+name, func(b *testing.B) {
		before := processorTime()
		for b.Loop() {
			run(b)
		}
		if spent := processorTime() - before; spent > 0 {
			b.ReportMetric(float64(spent)/float64(b.N), "cpu-ns/op")
		}
	})
}
