package dataset

import (
	"fmt"
	"math/rand/v2"
)

type encoded struct {
	BoolPlain    bool    `parquet:"bool_plain"`
	Int32Plain   int32   `parquet:"int32_plain,plain"`
	Int32Dict    int32   `parquet:"int32_dict,dict"`
	Int32Runs    int32   `parquet:"int32_runs,dict"`
	Int32Delta   int32   `parquet:"int32_delta,delta"`
	Int64Plain   int64   `parquet:"int64_plain,plain"`
	Int64Dict    int64   `parquet:"int64_dict,dict"`
	Int64Delta   int64   `parquet:"int64_delta,delta"`
	FloatSplit   float32 `parquet:"float_split,split"`
	DoublePlain  float64 `parquet:"double_plain,plain"`
	DoubleDict   float64 `parquet:"double_dict,dict"`
	DoubleSplit  float64 `parquet:"double_split,split"`
	StringPlain  string  `parquet:"string_plain,plain"`
	StringDict   string  `parquet:"string_dict,dict"`
	StringLength string  `parquet:"string_delta_length"`
	StringDelta  string  `parquet:"string_delta,delta"`
}

// Encodings writes a column for each of Parquet's encodings of the common types, named
// as in int64_delta.
func Encodings(path string, rows int, seed uint64) error {
	return write(path, rows, seed, func(r *rand.Rand, row int) encoded {
		n, few, f := r.Int64N(1<<40), r.Int32N(1000), r.NormFloat64()
		text := fmt.Sprintf("item/%06d/%x", row/16, n>>r.IntN(32))
		return encoded{
			n%2 == 0,
			int32(n), few, int32(row / 1000), int32(row) + few,
			n, int64(few) << 20, int64(row)<<20 + n>>20,
			float32(f), f, float64(few) / 8, f,
			text, fmt.Sprint("word ", few), text, text,
		}
	})
}
