package distributed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Users store what this file encodes, as docs/formats.md describes.
const planVersion = 1

type sealedPlan struct {
	Version int             `json:"version"`
	ID      string          `json:"id"`
	Plan    json.RawMessage `json:"plan"`
}

type planBody struct {
	Query     rawText          `json:"query"`
	Params    []storedParam    `json:"params,omitempty"`
	Now       int64            `json:"now,omitempty"` // as in an inventory.Origin
	Divisions int              `json:"divisions"`
	Shuffle   bool             `json:"shuffle"`
	Splits    []pushdown.Mark  `json:"splits"` // where each starts
	Path      rawText          `json:"path"`
	Folder    rawText          `json:"folder,omitempty"`
	Files     []plannedFile    `json:"files"`
	Reading   scan.FileOptions `json:"reading"`
	NoPruning bool             `json:"no_pruning,omitempty"`
	Outline   []byte           `json:"outline"`

	// The above are of the first table, and these of any others, which each task reads whole.
	Others  []plannedTable     `json:"others,omitempty"`
	Lookups string             `json:"lookups,omitempty"` // as in an inventory.Origin
	Sources map[string]rawText `json:"sources,omitempty"` // the paths that have names

	Functions rawText `json:"functions,omitempty"` // the names and versions of the program's own
}

type plannedTable struct {
	Files   []plannedFile `json:"files"`
	Outline []byte        `json:"outline"`
}

type plannedFile struct {
	Path     rawText   `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified,omitzero"`
	Version  string    `json:"version,omitempty"`
}

// entriesOf never returns nil.
func entriesOf(files []plannedFile) []scan.Entry {
	entries := make([]scan.Entry, len(files))
	for i, f := range files {
		entries[i] = scan.Entry{Path: string(f.Path), Size: f.Size, Modified: f.Modified, Version: f.Version}
	}
	return entries
}

func (b planBody) seal() (*Plan, error) {
	data, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	return &Plan{body: b, json: data, id: query.Hash(data)}, nil
}

// MarshalJSON writes the plan, with a version and a checksum.
func (p *Plan) MarshalJSON() ([]byte, error) {
	return json.Marshal(sealedPlan{planVersion, p.id, p.json})
}

// UnmarshalJSON reads a plan, of which only the spacing may have changed.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var sealed sealedPlan
	var compact bytes.Buffer
	var body planBody
	err := json.Unmarshal(data, &sealed)
	if sealed.Version > planVersion {
		return fmt.Errorf("the plan %w", block.ErrLaterVersion)
	}
	if err != nil || json.Compact(&compact, sealed.Plan) != nil || query.Hash(compact.Bytes()) != sealed.ID ||
		json.Unmarshal(sealed.Plan, &body) != nil {
		return fmt.Errorf("the plan %w", block.ErrDamaged)
	}
	*p = Plan{body: body, json: compact.Bytes(), id: sealed.ID}
	return nil
}

// A rawText is a JSON string, or else, since that would spoil all but UTF-8, a list of
// one string in base64.
type rawText string

func (t rawText) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal([1][]byte{[]byte(t)})
}

func (t *rawText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var list [1][]byte
	err := json.Unmarshal(data, &list)
	*t = rawText(list[0])
	return err
}

// A storedParam is one of the values that expr.Lit takes.
type storedParam struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

var paramTypes = map[string]func([]byte) (any, error){
	"null": loadAs[any], "bool": loadAs[bool], "int": loadAs[int64], "uint": loadAs[uint64],
	"float32": loadFloat[float32], "float64": loadFloat[float64], "text": loadAs[rawText], "binary": loadAs[[]byte],
	"date": loadAs[arrow.Date32], "instant": loadAs[time.Time], "decimal": loadDecimal,
}

func loadAs[T any](data []byte) (any, error) {
	var value T
	err := json.Unmarshal(data, &value)
	return value, err
}

// A storedDecimal has the halves of its unscaled value.
type storedDecimal struct {
	High  int64  `json:"high"`
	Low   uint64 `json:"low"`
	Scale int32  `json:"scale"`
}

func loadDecimal(data []byte) (any, error) {
	var d storedDecimal
	err := json.Unmarshal(data, &d)
	return sql.Decimal{Unscaled: decimal128.New(d.High, d.Low), Scale: d.Scale}, err
}

func loadList(data []byte) (any, error) {
	var items []storedParam
	if err := json.Unmarshal(data, &items); err != nil {
		return nil, err
	}
	return loadParams(items)
}

// loadFloat also takes the strings that stand for what JSON's numbers lack.
func loadFloat[T float32 | float64](data []byte) (any, error) {
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	return T(value), err
}

// plainParam names a value's type, and strips it of any methods that would bear on its JSON.
func plainParam(value any) (string, any) {
	switch value := value.(type) {
	case nil:
		return "null", nil
	case []byte:
		return "binary", value
	case arrow.Date32:
		return "date", value
	case time.Time:
		return "instant", value.UTC()
	case sql.Decimal:
		return "decimal", storedDecimal{value.Unscaled.HighBits(), value.Unscaled.LowBits(), value.Scale}
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool:
		return "bool", v.Bool()
	case v.CanInt():
		return "int", v.Int()
	case v.CanUint():
		return "uint", v.Uint()
	case v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return v.Kind().String(), fmt.Sprint(v.Float())
	case v.CanFloat():
		return v.Kind().String(), v.Float()
	default:
		return "text", rawText(v.String())
	}
}

func storeParams(values []any) (stored []storedParam, err error) {
	for i, value := range values {
		name, plain := plainParam(value)
		if items, isList := value.([]any); isList {
			name = "list"
			if plain, err = storeParams(items); err != nil {
				return nil, err
			}
		}
		data, err := json.Marshal(plain)
		if err != nil {
			return nil, fmt.Errorf("a plan cannot hold parameter %d: %w", i+1, err)
		}
		stored = append(stored, storedParam{name, data})
	}
	return stored, nil
}

func loadParams(stored []storedParam) (values []any, _ error) {
	for _, param := range stored {
		load := paramTypes[param.Type]
		if param.Type == "list" {
			load = loadList
		} else if load == nil {
			return nil, fmt.Errorf("the plan %w", block.ErrLaterVersion)
		}
		value, err := load(param.Value)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
