// Package bridge turns the result of a query into Go values, files or the rows of a database.
//
// # For importers
//
// A program that calls package sluice needs only these names:
//
//   - [Destination] says which table to load and how, with a [Mode] such as [Upsert]. Its
//     target comes from a package below this one: postgres, mysql, sqlite, clickhouse, doris,
//     openmldb, voldemort or sqldb.
//   - [Report] tells what a load has done. [RowError] names a row that cannot be converted or
//     loaded, and [ErrInDoubt] a load that cannot tell whether some rows arrived.
//   - [CSV], [JSONLines], [ArrowFile], [ArrowStream] and [Table] are the formats to write, with
//     the Format of package bridge/parquet. [CSVWith] and [Compressed] adjust them.
//   - [Decimal] holds an exact number. [Rows] lists which Go types take which columns.
//
// # For a stream of your own
//
// A program that makes a [vector.Stream] without a query ends it with [Rows], [Records], [Write]
// or [WriteFiles], or with [Load] and [FromStream]. Each runs on all cores, keeps the order of
// the rows, and holds a bounded amount of memory however slowly the rows are taken.
//
// # For authors of targets and formats
//
// All other names are for adding a database, a file format or a store. Each worker has an [Encoder]
// turn batches into a [Packet]. A [Target] opens a [Session], which sends packets, and a [Format]
// opens an [Output], which writes them. The loader adds resuming, retries, pacing and the file of bad
// rows. docs/targets.md has the steps.
package bridge

// The files are named in groups: rows* convert to Go values, write* to file formats,
// exchange* carry packets in order to one consumer, and load* are the loader, which load.go draws.
