package agg

import (
	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/vector"
)

// StableHash sets dst[i] to a hash of row i of keys that is the same in every
// process and release, for dividing results between packets or machines. Keys that
// fall into one group have one hash, and so do equal numbers of different widths.
//
// It is the 64-bit HighwayHash of the keys' encodings, one after another. Numbers
// are little-endian.
//
//	NULL                       0
//	integer, bool, date, time  1, then the stored value in 16 bytes
//	decimal                    1, then the unscaled value in 16 bytes
//	float                      2, then the double; 0 for -0, 0x7ff8000000000000 for NaN
//	string, binary             3, then the length in 4 bytes, then the bytes
func StableHash(dst []uint64, keys []*vector.Vector) { stable.Hash(dst, keys) }
