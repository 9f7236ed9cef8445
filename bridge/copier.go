package bridge

import (
	"cmp"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/vector"
)

// NewCopier returns an encoder for consumers that want columns. It checks that
// strings are valid UTF-8, and leaves in each packet's Body a []vector.Builder
// with a flat copy of each column.
func NewCopier(schema *arrow.Schema) Encoder { return newCopier(schema, false) }

func newCopier(schema *arrow.Schema, widen bool) *copier {
	return &copier{fields: schema.Fields(), widen: widen, text: make([]value.TextChecker, schema.NumFields())}
}

type copier struct {
	fields          []arrow.Field
	widen           bool                // short decimals take 128 bits, as in Arrow
	text            []value.TextChecker // none if any bytes may pass
	flattened, wide vector.Buffer
	// The bytes of the latest packet, and of the largest before it. Packets end with
	// their part, so those of a few narrow columns never come near their limit.
	latest, largest int
}

var wideDecimal = &arrow.Decimal128Type{Precision: vector.MaxDecimal}

func (c *copier) Encode(p *Packet, batch *vector.Batch) error {
	for i := range c.text {
		if err := checkText(&c.text[i], c.fields[i].Name, batch.Columns[i]); err != nil {
			return err
		}
	}
	builders, ok := p.Body.([]vector.Builder)
	if !ok {
		builders = make([]vector.Builder, len(c.fields))
		p.Body = builders
	}
	p.BodyBytes = 0
	if p.Rows == 0 {
		c.largest = max(c.largest, c.latest)
	}
	for i, v := range batch.Columns {
		if c.widen && v.Kind == vector.Int64 && v.Type.ID() == arrow.DECIMAL128 {
			v = c.widened(c.flattened.Flatten(v))
		}
		if p.Rows == 0 {
			builders[i].Reset(v.Type)
		}
		if err := builders[i].Append(v); err != nil {
			return err
		}
		p.BodyBytes += builders[i].Size()
	}
	c.latest = p.BodyBytes
	if p.shouldReserve(p.BodyBytes) {
		likely := min(cmp.Or(c.largest, p.Limit), p.Limit)
		for i := range builders {
			builders[i].Reserve(1.05 * float64(likely) / float64(p.BodyBytes+1))
		}
	}
	p.Rows += batch.Len
	return nil
}

func (c *copier) widened(v *vector.Vector) *vector.Vector {
	out := c.wide.Flat(wideDecimal, v.Len)
	out.Valid = v.Valid
	wide := vector.Values[decimal128.Num](out)
	for i, n := range vector.Values[int64](v) {
		wide[i] = decimal128.New(n>>63, uint64(n))
	}
	return out
}

// batchOf views a copier's packet, with the schema's types in place of wideDecimal.
func batchOf(p *Packet, schema *arrow.Schema) *vector.Batch {
	builders := p.Body.([]vector.Builder)
	vectors := make([]vector.Vector, len(builders))
	batch := &vector.Batch{Len: p.Rows, Columns: make([]*vector.Vector, len(builders))}
	for i := range builders {
		vectors[i] = *builders[i].Vector()
		vectors[i].Type, batch.Columns[i] = schema.Field(i).Type, &vectors[i]
	}
	return batch
}
