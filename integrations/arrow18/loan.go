package arrow18

import (
	memory18 "github.com/apache/arrow-go/v18/arrow/memory"
	memory14 "github.com/apache/arrow/go/v14/arrow/memory"
)

// A loan is the allocator of a buffer that borrows the bytes of the other version's.
type loan struct{ owner counted }

func (l loan) Free([]byte) { l.owner.Release() }

// A borrower that grows gets memory of its own.
func (loan) Allocate(size int) []byte { return make([]byte, size) }

func (loan) Reallocate(size int, old []byte) []byte {
	grown := make([]byte, size)
	copy(grown, old)
	return grown
}

type reference interface {
	comparable
	counted
}

type buffer interface {
	reference
	Bytes() []byte
}

// borrow returns a buffer over each of the owners, but for those that are nil.
func borrow[Owner, Borrower buffer](owners []Owner, newBuffer func([]byte, loan) Borrower) []Borrower {
	borrowers := make([]Borrower, len(owners))
	var none Owner
	for i, owner := range owners {
		if owner != none {
			owner.Retain()
			borrowers[i] = newBuffer(owner.Bytes(), loan{owner})
		}
	}
	return borrowers
}

func release[T reference](all []T) {
	var none T
	for _, each := range all {
		if each != none {
			each.Release()
		}
	}
}

func buffer14(data []byte, l loan) *memory14.Buffer {
	b := memory14.NewResizableBuffer(l)
	b.Reset(data) // which copies in v18, but not here
	return b
}

func buffer18(data []byte, l loan) *memory18.Buffer { return memory18.NewBufferWithAllocator(data, l) }
