package doris

import "github.com/sluice/sluice/internal/twin"

var _ twin.Teller = (*target)(nil)

// TwinKind says how to read CSV for a column.
func (*target) TwinKind(columnType string) twin.Kind { return twin.Standard(columnType) }
