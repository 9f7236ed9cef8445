// Package peers compares sluice with other libraries. It is a module of its own because
// DuckDB needs cgo.
//
// The tests compare answers with DuckDB's, on random tables and queries, on the root
// package's scenarios and on the cases of the sweep.
//
//	make test-peers
//	SLUICE_ROUNDS=500 make test-peers                 # over 10,000 queries
//	SLUICE_SEED=123 SLUICE_ROUNDS=1 make test-peers   # repeats a failure
//
// The benchmarks write their own tables, and check each answer before they time it.
// Query runs every engine, Small is a query over 50,000 rows, and Sweep times each feature
// beside DuckDB. The flag -rows sizes the sweep's tables, -query-rows those of Query, and
// -data names a folder that keeps tables between runs.
//
//	make bench-peers   # lists the speed-ups, the worst first
//	make chart         # draws them in docs/performance.svg
//	go test -run '^$' -bench 'Sweep/area=sort' -rows 10000000
package peers
