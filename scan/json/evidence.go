package json

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/vector"
)

// kinds is a set of what values have been.
type kinds uint32

const (
	truth kinds = 1 << iota
	object
	list

	integer
	huge     // an integer past int64
	fraction // or a number with an exponent
	unfixed  // a number that no decimal is written as
	inexact  // a number that a double would change

	prose // a string that is none of the following
	nonFinite
	endless // infinity, as a date
	date
	local
	instant
	clock
	nanos // a time finer than microseconds
	far   // a timestamp that nanoseconds cannot count

	numberKinds = integer | huge | fraction | unfixed | inexact
	momentKinds = endless | date | local | instant | nanos | far
	stringKinds = prose | nonFinite | clock | momentKinds
)

func (k kinds) has(some kinds) bool { return k&some != 0 }

func (k kinds) only(some kinds) bool { return k&^some == 0 }

// evidence is what a sample has shown of a field.
type evidence struct {
	kinds
	whole, scale int // the most digits before and after the point
	longKept     int // numbers of 16 or 17 digits that a double has kept
	count        int // of values

	name      string
	depth     int
	members   []*node
	byName    map[string]*node
	overflows bool // whether it has had keys past the limit
	fields    *int // of the whole sample
}

func (e *evidence) child(name string) *node {
	return &node{evidence: &evidence{name: name, depth: e.depth + 1, fields: e.fields}}
}

// member returns the node for a key, or nil past the limit.
func (e *evidence) member(name string) *node {
	if n := e.byName[name]; n != nil {
		return n
	} else if *e.fields >= maxFields {
		e.overflows = true
		return nil
	} else if e.byName == nil {
		e.byName = map[string]*node{}
	}
	*e.fields++
	n := e.child(name)
	e.byName[name], e.members = n, append(e.members, n)
	return n
}

// descend is [node.within] for a sample. Nothing matters inside values of mixed kinds.
func (n *node) descend(opener byte) *node {
	if n.opener != 0 || n.evidence.depth >= maxTypeDepth {
		return nil
	}
	n.opener = opener
	if opener == '[' {
		n.item = n.evidence.child("")
	}
	return n
}

func (e *evidence) see(value []byte) {
	e.count++
	switch value[0] {
	case 'n':
	case 't', 'f':
		e.kinds |= truth
	case '{':
		e.kinds |= object
	case '[':
		e.kinds |= list
	case '"':
		if !e.has(prose) && len(value) >= len(`""`) {
			e.kinds |= stringKind(value[1 : len(value)-1])
		}
	default:
		e.kinds |= e.numberKind(value)
	}
}

func (e *evidence) numberKind(text []byte) (k kinds) {
	if isNonFinite(text) {
		return fraction | unfixed
	}
	n := numberOf(text)
	e.whole, e.scale = max(e.whole, n.whole), max(e.scale, n.scale)
	switch {
	case n.hasExponent:
		k = fraction | unfixed
	case n.scale > 0:
		k = fraction
	case n.whole <= parse.KeptDigits:
		return integer
	default:
		k = huge
		if _, fit := parse.Int(text); fit == parse.Exact {
			k = integer
		}
	}
	const enough = 32 // to show that a program has printed doubles
	if (e.longKept >= enough || n.hasExponent) && suitsDouble(text) {
		return k
	} else if !n.isKept(text) {
		return k | inexact
	}
	e.longKept += int(kernel.Bit(n.digits > parse.KeptDigits))
	return k
}

func stringKind(text []byte) (k kinds) {
	if isNonFinite(text) {
		return nonFinite
	} else if isClock(text) {
		if _, fit := parse.Time(text, arrow.Microsecond); fit == parse.Exact {
			return clock
		} else if _, fit := parse.Time(text, arrow.Nanosecond); fit == parse.Exact {
			return clock | nanos
		}
	}
	m, ok := isoMoment(text)
	switch {
	case !ok:
		return prose
	case m.Infinite():
		return endless
	case m.Has&parse.Offset != 0:
		k = instant
	case m.Has&parse.Clock != 0:
		k = local
	default:
		k = date
	}
	_, inDays := m.Date()
	_, inMicros := m.Timestamp(arrow.Microsecond, k == instant)
	_, inNanos := m.Timestamp(arrow.Nanosecond, k == instant)
	switch {
	case inMicros == parse.Exact && inNanos == parse.Exact:
		return k
	case inMicros == parse.Exact || k == date && inDays == parse.Exact:
		return k | far
	case inNanos == parse.Exact:
		return k | nanos
	default:
		return prose
	}
}

// shape returns the narrowest that loses nothing.
func (n *node) shape() arrow.DataType {
	e := n.evidence
	switch {
	case e.kinds == 0:
		return arrow.Null
	case e.kinds == truth:
		return arrow.FixedWidthTypes.Boolean
	case e.kinds == list && n.item != nil:
		return arrow.ListOf(n.item.shape())
	case e.kinds == object && n.opener != 0 && !e.overflows:
		if e.isMap() {
			return arrow.MapOf(arrow.BinaryTypes.String, jsontype.ValuesOf(e.structShape()))
		}
		return e.structShape()
	case e.only(stringKinds):
		return e.stringShape()
	case e.only(integer|inexact) && e.has(integer):
		return arrow.PrimitiveTypes.Int64
	case e.only(numberKinds|nonFinite) && e.has(fraction) && !e.has(inexact):
		return arrow.PrimitiveTypes.Float64
	case e.only(numberKinds&^unfixed) && e.whole+e.scale <= vector.MaxDecimal:
		return &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: int32(e.scale)}
	default:
		return jsontype.Mixed
	}
}

// isMap reports whether the keys seem to be data: there are many, and an object has few of them.
func (e *evidence) isMap() bool {
	const manyKeys, sparse = 200, 10
	values := 0
	for _, member := range e.members {
		values += member.evidence.count
	}
	return len(e.members) > manyKeys && values*sparse < e.count*len(e.members)
}

func (e *evidence) structShape() *arrow.StructType {
	fields := make([]arrow.Field, len(e.members))
	for i, member := range e.members {
		fields[i] = arrow.Field{Name: member.evidence.name, Type: member.shape(), Nullable: true}
	}
	return arrow.StructOf(fields...)
}

func (e *evidence) stringShape() arrow.DataType {
	unit := arrow.Microsecond
	if e.has(nanos) {
		unit = arrow.Nanosecond
	}
	switch {
	case e.only(clock | nanos):
		return &arrow.Time64Type{Unit: unit}
	case e.has(date) && e.only(date|endless|far):
		return arrow.FixedWidthTypes.Date32
	case e.has(nanos) && e.has(far):
	case e.has(local) && e.only(momentKinds&^instant):
		return &arrow.TimestampType{Unit: unit}
	case e.has(instant) && e.only(momentKinds&^(date|local)):
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	}
	return arrow.BinaryTypes.String
}
