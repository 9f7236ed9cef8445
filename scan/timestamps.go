package scan

// TimestampUnit is the unit in which to read Parquet INT96 and ORC timestamps.
// Those hold nanoseconds over a range of years that no 64-bit unit covers.
type TimestampUnit uint8

const (
	// InferredTimestamps are nanoseconds, or microseconds where the footer shows
	// that Spark wrote the file or that values lie outside the years 1677 to 2262.
	// A value that would lose digits or does not fit is an error.
	InferredTimestamps TimestampUnit = iota
	// MicrosecondTimestamps cut off any finer digits, in all times and timestamps of any format.
	MicrosecondTimestamps
	// NanosecondTimestamps make a value outside the years 1677 to 2262 an error.
	NanosecondTimestamps
)
