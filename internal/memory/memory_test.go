package memory_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/memory"
)

func TestAnOperatorUsesAllButTheOthersGuarantees(t *testing.T) {
	pool := memory.NewPool(100)
	grouping, sort := pool.NewAccount(), pool.NewAccount()
	grouping.Guarantee(10)
	sort.Guarantee(10)
	for i, step := range []struct {
		account *memory.Account
		bytes   int64
		want    bool
	}{{grouping, 85, true}, {grouping, 10, false}, {sort, 10, true}, {sort, 30, false}} {
		if got := step.account.TryGrow(step.bytes); got != step.want {
			t.Errorf("step %d: TryGrow(%d) = %v, want %v", i, step.bytes, got, step.want)
		}
	}
	grouping.Close()
	if !sort.TryGrow(80) || pool.Charged() != 90 || grouping.Peak() != 85 {
		t.Errorf("charged %d with a peak of %d, want 90 and 85", pool.Charged(), grouping.Peak())
	}
}

func TestALateOperatorGetsItsGuaranteeFromAFullPool(t *testing.T) {
	pool := memory.NewPool(100)
	early, late := pool.NewAccount(), pool.NewAccount()
	early.Grow(100)
	late.Guarantee(10)
	if !late.TryGrow(10) || late.TryGrow(1) {
		t.Error("the late account did not get exactly its guarantee")
	}
	early.Shrink(5)
	if early.TryGrow(1) {
		t.Error("an overdrawn pool let an account grow")
	}
}

func TestCheckGoesByTheLimitAlone(t *testing.T) {
	pool := memory.NewPool(64e6)
	pool.NewAccount().Grow(64e6)
	account := pool.NewAccount()
	if err := account.Check("a value", 48e6); err != nil {
		t.Errorf("got %v, want three quarters of the pool to fit", err)
	}
	const want = "a value takes about 99MB of memory; pass sluice.Memory 133MB or more"
	if err := account.Check("a value", 99e6); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestConcurrentReservationsStayWithinThePool(t *testing.T) {
	pool := memory.NewPool(1000)
	account := pool.NewAccount()
	var workers sync.WaitGroup
	for range 8 {
		workers.Add(1)
		go func() {
			defer workers.Done()
			held := account.NewReservation()
			defer held.Free()
			for size := range int64(2000) {
				if !held.TryGrowTo(size % 700) {
					held.Free()
				}
			}
		}()
	}
	workers.Wait()
	if account.Peak() > 1000 || pool.Charged() != 0 {
		t.Errorf("peak %d with %d left, want at most 1000 and 0", account.Peak(), pool.Charged())
	}
}

func TestAQueryAddsUpAndClosesItsOperators(t *testing.T) {
	pool := memory.NewPool(100)
	query := pool.NewAccount()
	first, second := query.Sub(), query.Sub().Sub()
	first.Grow(30)
	second.Guarantee(50)
	second.Grow(20)
	second.AddSpilled(7)
	query.Close()
	if query.Peak() != 50 || query.Spilled() != 7 || pool.Charged() != 0 {
		t.Errorf("peak %d, spilled %d and charged %d, want 50, 7 and 0", query.Peak(), query.Spilled(), pool.Charged())
	}
}
