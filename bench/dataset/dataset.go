// Package dataset writes the Parquet files of the demo and the benchmarks. The
// same arguments always give the same rows.
package dataset

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/parquet-go/parquet-go"
)

const (
	rowsPerGroup = 1 << 18
	rowsPerWrite = 1 << 10
)

// A Writer writes a table of that many rows.
type Writer func(path string, rows int, seed uint64) error

// write makes a file of the rows that next returns for 0, 1 and so on.
func write[T any](path string, rows int, seed uint64, next func(r *rand.Rand, row int) T) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := parquet.NewGenericWriter[T](file, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup))
	r, batch := rand.New(rand.NewPCG(seed, 0)), make([]T, 0, rowsPerWrite)
	for row := range rows {
		batch = append(batch, next(r, row))
		if len(batch) == rowsPerWrite || row == rows-1 {
			if _, err := w.Write(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return w.Close()
}

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

var regions = []string{"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"}

type customer struct {
	Key     int32  `parquet:"C_CUSTKEY"`
	Name    string `parquet:"C_NAME,plain"`
	City    string `parquet:"C_CITY,dict"`
	Nation  string `parquet:"C_NATION,dict"`
	Region  string `parquet:"C_REGION,dict"`
	Phone   string `parquet:"C_PHONE,plain"`
	Segment string `parquet:"C_MKTSEGMENT,dict"`
}

// Customers writes a table like the Star Schema Benchmark's: C_CUSTKEY, C_NAME,
// C_CITY, C_NATION, C_REGION, C_PHONE and C_MKTSEGMENT.
func Customers(path string, rows int, seed uint64) error {
	segments := []string{"AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"}
	var nations [25]string
	var cities [25][]string
	for n := range nations {
		nations[n] = fmt.Sprintf("NATION %c", 'A'+n)
		for city := range 10 {
			cities[n] = append(cities[n], fmt.Sprint(nations[n], " ", city))
		}
	}
	return write(path, rows, seed, func(r *rand.Rand, row int) customer {
		n := r.IntN(len(nations))
		return customer{
			Key:     int32(row + 1),
			Name:    fmt.Sprintf("Customer#%09d", row+1),
			City:    pick(r, cities[n]),
			Nation:  nations[n],
			Region:  regions[n%len(regions)],
			Phone:   fmt.Sprintf("%d-%d-%d-%d", 10+n, 100+r.IntN(900), 100+r.IntN(900), 1000+r.IntN(9000)),
			Segment: pick(r, segments),
		}
	})
}

// In a sale, the zero value of an optional field is written as NULL.
type sale struct {
	Region   string `parquet:"region,dict"`
	Mode     string `parquet:"mode,dict,optional"`
	Qty      int32  `parquet:"qty,dict,optional"`
	Day      int32  `parquet:"day,dict,date"`
	Price    int64  `parquet:"price,decimal(2:12)"`
	Discount int32  `parquet:"discount,dict,decimal(2:4)"`
}

// Sales writes a table of region, mode, qty, day, price and discount. One in fifty
// of mode and of qty is NULL. Days run from 2018 to 2024, in no order.
func Sales(path string, rows int, seed uint64) error {
	const firstDay, days = 17532, 2557
	modes := []string{"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"}
	return write(path, rows, seed, func(r *rand.Rand, _ int) sale {
		s := sale{
			Region:   pick(r, regions),
			Qty:      r.Int32N(50),
			Day:      firstDay + r.Int32N(days),
			Price:    100 + r.Int64N(100_000),
			Discount: r.Int32N(11),
		}
		if r.IntN(50) > 0 {
			s.Mode = pick(r, modes)
		}
		return s
	})
}

// KeyedBy returns the Writer of [Keyed] for a number of ids.
func KeyedBy(ids int) Writer {
	return func(path string, rows int, seed uint64) error { return Keyed(path, rows, ids, seed) }
}

type keyed struct {
	ID     int64 `parquet:"id"`
	Amount int32 `parquet:"amount,dict"`
}

// Keyed writes a table of id and amount, in which id is drawn evenly from the given
// number of values. They are scattered over all int64s.
func Keyed(path string, rows, ids int, seed uint64) error {
	const scatter = 0x9e3779b97f4a7c15 // odd, so that distinct numbers stay distinct
	return write(path, rows, seed, func(r *rand.Rand, _ int) keyed {
		return keyed{ID: int64(r.Uint64N(uint64(ids)) * scatter), Amount: r.Int32N(100)}
	})
}
