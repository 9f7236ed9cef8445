package postgres

import "github.com/sluice/sluice/internal/twin"

var _ twin.Teller = target{}

// TwinKind leaves to the server's parser only what binary COPY cannot carry.
func (target) TwinKind(columnType string) twin.Kind {
	t := parseType(columnType)
	if t.isArray {
		return twin.Text
	}
	switch t.name {
	case "boolean":
		return twin.Bool
	case "smallint", "integer", "bigint":
		return twin.Integer
	case "double precision":
		return twin.Double
	case "numeric":
		if len(t.modifiers) > 0 {
			return twin.Decimal
		}
		return twin.Numeral
	case "real", "money":
		return twin.Numeral
	case "date":
		return twin.Date
	case "time without time zone":
		return twin.Time
	case "timestamp without time zone":
		return twin.Timestamp
	case "timestamp with time zone":
		return twin.Instant
	case "bytea":
		return twin.Bytea
	default:
		return twin.Text
	}
}
