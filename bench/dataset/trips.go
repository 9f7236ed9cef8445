package dataset

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// TripRows is the number of rows in New York's taxi trip duration set.
const TripRows = 1_458_644

type trip struct {
	ID               string  `parquet:"id,plain"`
	Vendor           int32   `parquet:"vendor_id,dict"`
	Pickup           int64   `parquet:"pickup_datetime,timestamp(millisecond)"`
	Dropoff          int64   `parquet:"dropoff_datetime,timestamp(millisecond)"`
	Passengers       int32   `parquet:"passenger_count,dict"`
	PickupLongitude  float64 `parquet:"pickup_longitude"`
	PickupLatitude   float64 `parquet:"pickup_latitude"`
	DropoffLongitude float64 `parquet:"dropoff_longitude"`
	DropoffLatitude  float64 `parquet:"dropoff_latitude"`
	Forwarded        string  `parquet:"store_and_fwd_flag,dict"`
	Seconds          int32   `parquet:"trip_duration,dict"`
}

// Trips writes made-up rows with the eleven columns of that set. Their ids are distinct,
// and neither those nor the times come in any order.
func Trips(path string, rows int, seed uint64) error {
	const firstSecond, span = 1_451_606_400, 182 * 24 * 60 * 60
	ids := rand.New(rand.NewPCG(seed, 1)).Perm(rows)
	return write(path, rows, seed, func(r *rand.Rand, row int) trip {
		near := func(centre float64) float64 { return centre + 0.04*r.NormFloat64() }
		start, seconds, forwarded := firstSecond+r.Int64N(span), int64(math.Exp(6.5+0.7*r.NormFloat64())), "N"
		if r.IntN(200) == 0 {
			forwarded = "Y"
		}
		return trip{
			fmt.Sprintf("id%07d", ids[row]), 1 + r.Int32N(2), 1000 * start, 1000 * (start + seconds), 1 + r.Int32N(1+r.Int32N(7)),
			near(-73.97), near(40.75), near(-73.97), near(40.75), forwarded, int32(seconds),
		}
	})
}
