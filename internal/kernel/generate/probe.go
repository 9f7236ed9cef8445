package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func init() {
	families["probe"] = func() {
		prefetch()
		probe()
		mismatches()
		insert()
	}
}

func prefetch() {
	function("prefetch", "func(array []byte, indexes []uint32, stride int)")
	array, indexes, stride := base("array"), base("indexes"), Load(Param("stride"), GP64())
	eachBlock(length("indexes"), 4, func(i Register) {
		for j := range 4 {
			at := GP64()
			MOVL(indexes.Idx(i, 4).Offset(4*j), at.As32())
			IMULQ(stride, at)
			PREFETCHT0(array.Idx(at, 1))
		}
	})
	RET()
}

// The layout of a bucket.
const bucketSize, usedOffset, idsOffset, slots = 32, 7, 8, 6

// bucketMask returns what keeps a multiple of the bucket size within "buckets".
func bucketMask() Register {
	mask := length("buckets")
	SUBQ(U8(bucketSize), mask)
	return mask
}

// probe reads hashes up to ahead places past the rows that it covers.
func probe() {
	const ahead = 32
	function("probe", "func(ids []uint32, hashes []uint64, buckets, keys []byte, stride int) int")
	ids, hashes, buckets, keys := base("ids"), base("hashes"), base("buckets"), base("keys")
	stride, mask, none := Load(Param("stride"), GP64()), bucketMask(), zero()
	bucketOf := func(hash Mem) Mem {
		at := GP64()
		MOVQ(hash, at)
		SHLQ(U8(5), at)
		ANDQ(mask, at)
		ADDQ(buckets.Base, at)
		return Mem{Base: at}
	}
	finish(eachBlock(length("ids"), 2, func(i Register) {
		for j := range 2 {
			hash := hashes.Idx(i, 8).Offset(8 * j)
			PREFETCHT0(bucketOf(hash.Offset(8 * ahead)))
			bucket, tag, slot, id := bucketOf(hash), XMM(), GP64(), GP64()
			VPBROADCASTB(hash.Offset(7), tag)
			VPCMPEQB(bucket, tag, tag)
			VPMOVMSKB(tag, slot.As32())
			ANDL(U8(1<<slots-1), slot.As32())
			TZCNTL(slot.As32(), slot.As32())
			CMOVLCS(none.As32(), slot.As32())
			MOVL(bucket.Idx(slot, 4).Offset(idsOffset), id.As32())
			CMOVLCS(none.As32(), id.As32())
			MOVL(id.As32(), ids.Idx(i, 4).Offset(4*j))
			IMULQ(stride, id)
			PREFETCHT0(keys.Idx(id, 1))
		}
	}))
}

// mismatches stops at an id that is out of range.
func mismatches() {
	function("mismatches", "func(dst, ids []uint32, keys, stored []uint64, width int) (int, int)")
	forWidths(1, func(w keyWidth) {
		limit, stop := keysIn("stored"), newLabel("stop")
		dst, ids, key, stored, n, stride := base("dst"), base("ids"), base("keys"), base("stored"), zero(), Load(Param("width"), GP64())
		SHLQ(U8(3), stride)
		done := eachBlock(length("ids"), 1, func(row Register) {
			at, differs := GP64(), zero()
			MOVL(ids.Idx(row, 4), at.As32())
			CMPQ(at, limit)
			JAE(LabelRef(stop))
			w.address(at, stored)
			w.compare(at, key.Base)
			SETNE(differs.As8L())
			MOVL(row.(GPVirtual).As32(), dst.Idx(n, 4))
			ADDQ(differs, n)
			ADDQ(stride, key.Base)
		})
		Label(stop)
		finish(done, n)
	})
}

// insert stops at a row or an id that is out of range.
func insert() {
	function("insert", "func(ids, rows []uint32, hashes, keys []uint64, buckets []byte, stored []uint64, width, next int) (int, int)")
	forWidths(1, func(w keyWidth) {
		param := func(c gotypes.Component) Mem {
			resolved, _ := c.Resolve()
			return resolved.Addr
		}
		search, add, candidate := newLabel("search"), newLabel("add"), newLabel("candidate")
		loop, found, full, stop := newLabel("loop"), newLabel("found"), newLabel("full"), newLabel("stop")
		buckets, mask, next, i := base("buckets"), bucketMask(), Load(Param("next"), GP64()).(GPVirtual), zero()
		row, key, home, step, bucket, used, matches, id := GP64(), GP64(), GP64(), GP64(), GP64(), GP64(), GP64(), GP64()
		tag, equal := XMM(), XMM()
		storedKey := func() Register {
			at := GP64()
			MOVL(id.As32(), at.As32())
			w.address(at, base("stored"))
			return at
		}
		Label(loop)
		CMPQ(i, param(Param("rows").Len()))
		JAE(LabelRef(stop))
		MOVL(base("rows").Idx(i, 4), row.As32())
		CMPQ(row, param(Param("ids").Len()))
		JAE(LabelRef(stop))
		hash := base("hashes").Idx(row, 8)
		VPBROADCASTB(hash.Offset(7), tag)
		MOVQ(hash, home)
		MOVQ(row, key)
		w.address(key, base("keys"))
		XORL(step.As32(), step.As32())

		Label(search)
		MOVQ(home, bucket)
		XORQ(step, bucket)
		SHLQ(U8(5), bucket)
		ANDQ(mask, bucket)
		ADDQ(buckets.Base, bucket)
		VPCMPEQB(Mem{Base: bucket}, tag, equal)
		VPMOVMSKB(equal, matches.As32())
		MOVBLZX(Mem{Base: bucket, Disp: usedOffset}, used.As32())
		BZHIL(used.As32(), matches.As32(), matches.As32())
		JNZ(LabelRef(candidate))

		Label(add)
		MOVBLZX(Mem{Base: bucket, Disp: usedOffset}, used.As32())
		CMPL(used.As32(), U8(slots))
		JAE(LabelRef(full))
		SHRQ(U8(56), home)
		MOVB(home.As8L(), Mem{Base: bucket}.Idx(used, 1))
		MOVL(next.As32(), Mem{Base: bucket, Disp: idsOffset}.Idx(used, 4))
		INCL(used.As32())
		MOVB(used.As8L(), Mem{Base: bucket, Disp: usedOffset})
		MOVL(next.As32(), id.As32())
		w.move(key, storedKey())
		INCQ(next)

		Label(found)
		MOVL(base("rows").Idx(i, 4), row.As32())
		MOVL(id.As32(), base("ids").Idx(row, 4))
		INCQ(i)
		JMP(LabelRef(loop))

		Label(candidate)
		TZCNTL(matches.As32(), id.As32())
		MOVL(Mem{Base: bucket, Disp: idsOffset}.Idx(id, 4), id.As32())
		CMPQ(id, next)
		JAE(LabelRef(stop))
		w.compare(key, storedKey())
		JEQ(LabelRef(found))
		BLSRL(matches.As32(), matches.As32())
		JNZ(LabelRef(candidate))
		JMP(LabelRef(add))

		Label(full)
		INCQ(step)
		JMP(LabelRef(search))

		Label(stop)
		finish(i, next)
	})
}
