// Package columnar has the rules that the decoders of Parquet, ORC and Arrow share.
package columnar

// DictionaryMemory returns what a dictionary of so many bytes costs. If its entries
// repeat, later steps keep a result for each, such as its text, which is about as large.
func DictionaryMemory(size, entries, rows int64) int64 {
	if 2*entries <= rows {
		return 2 * size
	}
	return size
}
