// Package sluice runs one SELECT over Parquet, ORC, CSV, JSON and Arrow files, and gives the
// result to a Go program or loads it into a database.
//
// # Reading rows
//
// [Query] checks the SQL against the files, and [Rows] runs it on all cores:
//
//	result, err := sluice.Query(ctx, "SELECT region, sum(qty) AS qty FROM ? GROUP BY region", sluice.Params(path))
//	if err != nil {
//		return err
//	}
//	defer result.Close()
//
//	type total struct {
//		Region string
//		Qty    int
//	}
//	for row, err := range sluice.Rows[total](ctx, result) {
//		...
//	}
//
// [Result.Records] gives Arrow records instead, and [Result.WriteFile] writes a file.
//
// # Loading a table
//
// [Load] takes a [Destination], whose target comes from a package such as bridge/postgres:
//
//	target, err := postgres.New(url)
//	...
//	to := sluice.Destination{Target: target, Table: "sales", Create: true}
//	report, err := sluice.Load(ctx, "SELECT * FROM ?", to, sluice.Params(folder))
//
// After a failure, the same call goes on where the load stopped. After a success, it loads only new files.
//
// # Options
//
//   - [Params] gives the query its values and paths, which are never read as SQL.
//   - [SourceRows] and [SourceSeq] let it read the program's own structs, and [Function] call its code.
//   - [Store] adds S3 or HDFS, and [Feeds] adds Kafka or an Iceberg catalogue.
//   - [Columns] and [Text] settle what a CSV file leaves open.
//   - [Memory] and [Threads] bound what a run uses.
//   - [State] has a query remember its totals, and read only new files.
//
// # Errors
//
// A fault in the query is an [*expr.Error], and a fault in a file is a [*scan.Error]. A row that
// cannot be converted or loaded is a [*bridge.RowError]. A panic on a worker is returned as an error too.
//
// # Less common needs
//
// [Watch] keeps a query running over new files, and a [Plan] spreads a query over many machines.
// The packages scan, expr, agg and bridge are the stages of a query, and can be used alone.
// docs/library.md is the guide.
package sluice
