// Package typed lets a target that another package makes tell how to read CSV for its columns.
package typed

import (
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/twin"
)

// Target returns t as a [twin.Teller].
func Target(t bridge.Target, kindOf func(columnType string) twin.Kind) bridge.Target {
	return &target{t, kindOf}
}

type target struct {
	bridge.Target
	kindOf func(string) twin.Kind
}

func (t *target) TwinKind(columnType string) twin.Kind { return t.kindOf(columnType) }
