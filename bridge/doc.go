// Package bridge makes the one conversion at the end of a query: from column
// vectors to Go values ([Rows]), Arrow records ([Records]), a file format
// ([Write]) or a database's bulk-load packets ([Load]).
//
// All four work alike. Each worker claims parts of a [vector.Stream] and has an
// [Encoder] turn its batches into packets. The packets reach one consumer's
// goroutine in row order and are then reused, so memory stays bounded however
// slowly they are consumed. A number of workers of 0 means one for each core.
//
// The files are named in groups: rows* convert to Go values, write* to file formats,
// exchange* carry packets in order, and load* are the loader, which load.go draws.
package bridge
