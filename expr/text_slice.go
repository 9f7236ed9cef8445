package expr

import (
	"bytes"
	"unicode"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// sliceFunctions measure strings or give parts of them, which they do not copy.
func sliceFunctions() table {
	trimmer := func(left, right bool) function {
		return typed(takes(varchar).gives(varchar, trimSpaces(left, right)),
			takes(varchar, varchar).gives(varchar, trimSet(left, right)))
	}
	return table{
		"length,len,char_length,character_length": typed(takes(varchar).gives(bigint, charLength)).orForLists(bindListLength),

		"strlen,octet_length":   typed(takes(varchar).gives(bigint, byteLength), takes(blob).gives(bigint, byteLength)),
		"strpos,instr,position": typed(takes(varchar, varchar).gives(bigint, position)),
		"substr,substring": typed(takes(varchar, bigint).gives(varchar, substring),
			takes(varchar, bigint, bigint).gives(varchar, substring)),
		"left":       typed(takes(varchar, bigint).gives(varchar, leftPart)),
		"right":      typed(takes(varchar, bigint).gives(varchar, rightPart)),
		"split_part": typed(takes(varchar, varchar, bigint).gives(varchar, splitPart)),
		"trim":       trimmer(true, true),
		"ltrim":      trimmer(true, false),
		"rtrim":      trimmer(false, true),
	}
}

// isASCII reports whether one quick pass shows all of v's strings to be ASCII.
func isASCII(v *vector.Vector) bool {
	const bytesPerRow = 256 // more are likely other rows', which a filter has dropped
	if v.Len == 0 {
		return true
	}
	from, _ := kernel.MinMax(v.Starts[:v.Len])
	_, to := kernel.MinMax(v.Ends[:v.Len])
	return int(to-from) <= bytesPerRow*v.Len && chars.IsASCII(v.Data[from:to])
}

// slices returns a part of each string of v. It calls find for each row that has no
// NULL argument.
func (s *Step) slices(v *vector.Vector, find func(text []byte, row int) (from, to int)) *vector.Vector {
	out := s.buffer.Spans(s.node.typ, v.Len, v.Data)
	for row, start := range v.Starts[:v.Len] {
		var from, to int
		if !s.isNull(row) {
			from, to = find(v.Data[start:v.Ends[row]], row)
		}
		out.Starts[row], out.Ends[row] = start+uint32(from), start+uint32(to)
	}
	return out
}

func byteLength(s *Step, args []*vector.Vector) *vector.Vector {
	out := s.Result()
	dst := valuesOf[int64](out)
	starts, ends := args[0].Starts[:len(dst)], args[0].Ends[:len(dst)]
	for row := range dst {
		dst[row] = int64(ends[row] - starts[row])
	}
	return out
}

func charLength(s *Step, args []*vector.Vector) *vector.Vector {
	if isASCII(args[0]) {
		return byteLength(s, args)
	}
	out := s.Result()
	dst := valuesOf[int64](out)
	for row := range dst {
		dst[row] = int64(chars.Count(args[0].Bytes(row)))
	}
	return out
}

func position(s *Step, args []*vector.Vector) *vector.Vector {
	out, ascii := s.Result(), isASCII(args[0])
	dst := valuesOf[int64](out)
	for row := range dst {
		text := args[0].Bytes(row)
		at := chars.Index(text, args[1].Bytes(row))
		if at > 0 && !ascii {
			at = chars.Count(text[:at])
		}
		dst[row] = int64(at + 1)
	}
	return out
}

// farthest is past the end of any string, and far from overflowing.
const farthest = 1 << 40

func clampCount(n int64) int { return int(max(-farthest, min(n, farthest))) }

// between returns the characters of each string from one place up to another. Both
// count from its start or, if fromEnd is set, from its end, and may lie outside it.
func (s *Step) between(v *vector.Vector, places func(row int) (from, to int, fromEnd bool)) *vector.Vector {
	if !isASCII(v) {
		return s.slices(v, func(text []byte, row int) (int, int) {
			from, to, fromEnd := places(row)
			if fromEnd {
				return max(chars.SkipBack(text, -from), 0), max(chars.SkipBack(text, -to), 0)
			}
			start := chars.Skip(text, from)
			return start, start + chars.Skip(text[start:], to-max(from, 0))
		})
	}
	out := s.buffer.Spans(s.node.typ, v.Len, v.Data)
	starts, ends := out.Starts[:v.Len], out.Ends[:v.Len]
	for row, start := range v.Starts[:v.Len] {
		size := int(v.Ends[row] - start)
		from, to, fromEnd := places(row)
		if fromEnd {
			from, to = from+size, to+size
		}
		starts[row], ends[row] = start+uint32(max(0, min(from, size))), start+uint32(max(0, min(to, size)))
	}
	return out
}

// substring counts from 1, or from -1 at the end. A negative length goes backward.
func substring(s *Step, args []*vector.Vector) *vector.Vector {
	positions, lengths := valuesOf[int64](args[1]), []int64(nil)
	if len(args) > 2 {
		lengths = valuesOf[int64](args[2])
	}
	return s.between(args[0], func(row int) (from, to int, fromEnd bool) {
		from = clampCount(positions[row])
		if from >= 0 {
			from--
		} else {
			fromEnd = true
		}
		to = 2 * farthest
		if lengths != nil {
			to = from + clampCount(lengths[row])
		}
		return min(from, to), max(from, to), fromEnd
	})
}

func leftPart(s *Step, args []*vector.Vector) *vector.Vector {
	counts := valuesOf[int64](args[1])
	return s.between(args[0], func(row int) (from, to int, fromEnd bool) {
		return -farthest, clampCount(counts[row]), counts[row] < 0
	})
}

func rightPart(s *Step, args []*vector.Vector) *vector.Vector {
	counts := valuesOf[int64](args[1])
	return s.between(args[0], func(row int) (from, to int, fromEnd bool) {
		return -clampCount(counts[row]), farthest, counts[row] >= 0
	})
}

func splitPart(s *Step, args []*vector.Vector) *vector.Vector {
	separators, numbers := args[1], valuesOf[int64](args[2])
	return s.slices(args[0], func(text []byte, row int) (int, int) {
		return chars.Part(text, separators.Bytes(row), numbers[row])
	})
}

// trimSpaces cuts Unicode's space separators, which tabs and line ends are not.
func trimSpaces(left, right bool) Kernel {
	isSpace := func(r rune) bool { return r == ' ' || r >= 0xa0 && unicode.Is(unicode.Zs, r) }
	solid := func(c byte) bool { return c != ' ' && c < 0x80 }
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.slices(args[0], func(text []byte, _ int) (from, to int) {
			to = len(text)
			if right && to > 0 && !solid(text[to-1]) {
				to = len(bytes.TrimRightFunc(text, isSpace))
			}
			if left && to > 0 && !solid(text[0]) {
				from = to - len(bytes.TrimLeftFunc(text[:to], isSpace))
			}
			return from, to
		})
	}
}

func trimSet(left, right bool) Kernel {
	return func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.slices(args[0], func(text []byte, row int) (from, to int) {
			set := mem.String(args[1].Bytes(row))
			to = len(text)
			if right {
				to = len(bytes.TrimRight(text, set))
			}
			if left {
				from = to - len(bytes.TrimLeft(text[:to], set))
			}
			return from, to
		})
	}
}
