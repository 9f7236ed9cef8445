// Package bench compares sluice with the row-at-a-time engine of package rowwise:
// for speed in its benchmarks, and for answers in a test on random tables and
// queries. Package peers does both with other libraries. Further tests run random queries
// as resumed loads, with a state and as a plan's tasks, and compare with the plain answer.
//
//	make bench BENCH='MaxPhone|GroupBy' BENCHFLAGS='-count 6' | benchstat -col /engine,/cpu -
//	SLUICE_ROUNDS=5000 go test -timeout 0 ./bench     # more tables
//	SLUICE_SEED=1234 SLUICE_ROUNDS=1 go test ./bench  # repeats a failure
//
// The benchmarks read 4 million rows, or as many as the flag -rows says. MaxPhone reads
// 30 million, or -customers, and takes about 2.5 GB of memory. The flag -data names a
// folder that keeps the tables between runs.
package bench
