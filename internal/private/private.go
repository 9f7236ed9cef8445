// Package private lets a type of the library have a part that only sluice's own packages
// can reach, and that is therefore no promise to users:
//
//	type Limits struct {
//		Workers int
//		privateLimits
//	}
//
//	type privateLimits = private.Part[struct{ Account *memory.Account }]
//
//	private.Of(&limits).Account = account // in any package of sluice
package private

// Part is embedded under an alias that is not exported.
type Part[T any] struct{ part T }

func (p *Part[T]) get() *T { return &p.part }

// Of returns the private part of a struct.
func Of[T any](whole interface{ get() *T }) *T { return whole.get() }
