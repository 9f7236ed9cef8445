package hashtable

// Mode is the cheapest way that an aggregation may use to find a row's group. Tests and
// benchmarks set it to rule out the cheaper ones.
type Mode uint8

// The modes, of which an aggregation takes the cheapest that suits its keys.
const (
	DirectArray Mode = iota // indexes an array by dictionary codes and small integers
	PackedWord              // hashes and compares all keys as one 64-bit word
	HashedKey               // hashes and compares keys of any width
)
