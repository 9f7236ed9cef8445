package parse

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
)

// check takes cases as "text|want". A want is empty for a text that is refused,
// and starts with ~ for one that is not exact.
func check(t *testing.T, read func(text []byte) (any, Fit), cases ...string) {
	t.Helper()
	for _, c := range cases {
		text, want, _ := strings.Cut(c, "|")
		for _, spare := range []int{0, 8} {
			value, fit := read([]byte(text + "12345678")[: len(text) : len(text)+spare])
			if got := map[Fit]string{Inexact: fmt.Sprint("~", value), Exact: fmt.Sprint(value)}[fit]; got != want {
				t.Errorf("%q reads as %q, want %q", text, got, want)
			}
		}
	}
}

func fitting(value any, ok bool) (any, Fit) {
	if !ok {
		return nil, Invalid
	}
	return value, Exact
}

func TestBool(t *testing.T) {
	check(t, func(text []byte) (any, Fit) { return fitting(Bool(text)) },
		"t|true", " TRUE |true", "Yes|true", "1|true", "N|false", "false|false", "0|false", "on|", "2|", "|", "\x11|")
}

func TestBinary(t *testing.T) {
	check(t, func(text []byte) (any, Fit) { return fitting(Binary(nil, text)) },
		`a\x00\xfF|[97 0 255]`, `\x0|`, `\n|`, `\xZZ|`)
}

func TestIntegers(t *testing.T) {
	check(t, func(text []byte) (any, Fit) { return Int(text) },
		"0|0", " +1 |1", "007|7", "-12345678|-12345678", "123456789|123456789", "1_000|1000", "0x1F|31", "0b11|3",
		"1.|1", "1.5e1|15", "2.5|~3", "-2.5|~-3", "1e-1|~0", "0e999999999999|0", "1e99|",
		"9223372036854775807|9223372036854775807", "9223372036854775808|",
		"-9223372036854775808|-9223372036854775808", "-9223372036854775809|",
		"|", "-|", ".|", "1e|", "1__0|", "_1|", "1_|", "-0x1|", "1 2|", "1:|", "1\xff|")
	check(t, func(text []byte) (any, Fit) { return Uint(text) },
		"-0|0", "-1|", "18446744073709551615|18446744073709551615", "18446744073709551616|")
}

func TestDecimal(t *testing.T) {
	check(t, func(text []byte) (any, Fit) { value, fit := Decimal(text, 5, 2); return value.Num().BigInt(), fit },
		"1.5|150", "-999.99|-99999", ".5|50", "5.|500", "1e2|10000", "1.2300|123", "1.005|~101", "-1.005|~-101",
		"1000|", "999.995|", "nan|")
	nines := strings.Repeat("9", 38)
	check(t, func(text []byte) (any, Fit) { value, fit := Decimal(text, 38, 0); return value.Num().BigInt(), fit },
		nines+"|"+nines, nines+"9|", nines+".5|")
}

func TestFloats(t *testing.T) {
	check(t, func(text []byte) (any, Fit) { return fitting(Float64(text)) },
		"40.72655177696923|40.72655177696923", "-0.0|-0", " +1 |1", "1_0.5|10.5", ".5|0.5", "5.|5", "1e999|+Inf",
		"9007199254740993|9.007199254740992e+15", "-Infinity|-Inf", "-nan|NaN", "0x10|", "1e|", ".|", "|", "1.2.3|")
	check(t, func(text []byte) (any, Fit) { return fitting(Float32(text)) }, "0.1|0.1", "1e39|+Inf")
}

func TestFloatsRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500_000 {
		text := strconv.FormatUint(random.Uint64()>>random.IntN(64), 10)
		point := random.IntN(len(text))
		agree(t, text)
		agree(t, text[:point]+"."+text[point:])
		agree(t, strconv.FormatFloat(math.Ldexp(1+float64(random.IntN(3)-1)/(1<<52), random.IntN(70)-8), 'f', -1, 64))
	}
}

func TestDoublesRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	texts, values, scales := make([]string, 100), make([]int64, 100), make([]uint8, 100)
	for round := range 3000 {
		digits := uint8(KeptDigits + round%3)
		for i := range texts {
			size := 1 + random.IntN(int(digits))
			if random.IntN(50) == 0 {
				size = 18
			}
			numeral := strconv.FormatUint(random.Uint64N(powersOfTen[size]), 10)
			numeral = strings.Repeat("0", random.IntN(20-len(numeral))) + numeral
			point := 1 + random.IntN(min(len(numeral), 14))
			texts[i] = strings.TrimSuffix("-"[:i%2]+cmp.Or(strings.TrimLeft(numeral[:point], "0"), "0")+"."+numeral[point:], ".")
			values[i], scales[i] = kernel.Numeral([]byte(texts[i]))
		}
		Doubles(values, scales, digits)
		left := 0
		for i, text := range texts {
			value, scale := kernel.Numeral([]byte(text))
			want, _ := strconv.ParseFloat(text, 64)
			if isEveryday := IsEveryday(value, scale, digits); scales[i] != 0 && isEveryday {
				left++
			} else if scales[i] == 0 && (!isEveryday || uint64(values[i]) != math.Float64bits(want)) {
				t.Fatalf("%s with %d digits reads as %v", text, digits, math.Float64frombits(uint64(values[i])))
			}
		}
		if left > 10 {
			t.Fatalf("%d of %d are left", left, len(texts))
		}
	}
}

func agree(t *testing.T, text string) {
	got, ok := Float64([]byte(text))
	if want, _ := strconv.ParseFloat(text, 64); !ok || math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%s reads as %v, want %v", text, got, want)
	}
}

func TestDatesAndTimes(t *testing.T) {
	check(t, func(text []byte) (any, Fit) { days, fit := Date(text); return string(format.Date(nil, days)), fit },
		"2020-1-2|2020-01-02", "2020/01/02|2020-01-02", "2000-02-29|2000-02-29", "12345-01-01|12345-01-01",
		"0001-12-31 (BC)|0001-12-31 (BC)", "-0001-01-01|0002-01-01 (BC)", "-infinity|-infinity", "epoch|1970-01-01",
		"1969-12-31T23:04:05-05|~1969-12-31", "2020-01-02 00:00:00|2020-01-02",
		"1900-02-29|", "2020-13-01|", "2020-01-00|", "2020-01/02|", "20200102|", "2020-01-02 x|", "9999999-01-01|", "|")
	check(t, func(text []byte) (any, Fit) {
		ticks, fit := Time(text, arrow.Microsecond)
		return string(format.Time(nil, ticks, arrow.Microsecond)), fit
	}, "1:2|01:02:00", "24:00:00|24:00:00", "01:02:03.1234567|~01:02:03.123456", "01:02:03+02|~01:02:03",
		"2020-01-02 03:04:05|~03:04:05", "24:00:01|", "01:02:60|", "1|", "1:2:|", "1:2.5|", "01:02:03 PM|")
	timestamp := func(unit arrow.TimeUnit, zoned bool) func([]byte) (any, Fit) {
		return func(text []byte) (any, Fit) {
			ticks, fit := Timestamp(text, unit, zoned)
			return string(format.Timestamp(nil, ticks, unit, false)), fit
		}
	}
	check(t, timestamp(arrow.Microsecond, false), "2020-01-02|2020-01-02 00:00:00", "infinity|infinity",
		"2020-01-02T03:04Z|2020-01-02 03:04:00", "2020-01-02 03:04:05+02|~2020-01-02 03:04:05", "2020-01-02 03|",
		"0001-12-31 (BC) 01:00:00.5|0001-12-31 (BC) 01:00:00.5", "2020-01-02T|", "2020-01-02 03:04:05 CET|")
	check(t, timestamp(arrow.Nanosecond, true), "2020-01-02 03:04:05 +0230|2020-01-02 00:34:05",
		"2020-01-02 03:04:05-02:30:15|2020-01-02 05:34:20", "2020-01-02 03:04:05 UTC|2020-01-02 03:04:05",
		"2020-01-02 03:04:05.1234567891|~2020-01-02 03:04:05.123456789", "2262-04-11 23:47:16.9|", "1600-01-01|",
		"2020-01-02 03:04:05+|", "2020-01-02 03:04:05+25|")
}

func TestDatesAgreeWithPackageTime(t *testing.T) {
	for days := int32(-719162); days < 2932896; days += 13 {
		text := time.Unix(int64(days)*secondsPerDay, 0).UTC().Format(time.DateOnly)
		if got, fit := Date([]byte(text)); got != days || fit != Exact {
			t.Fatalf("%s reads as day %d, want %d", text, got, days)
		}
	}
}

func readAsAll(text []byte) {
	Bool(text)
	Int(text)
	Uint(text)
	Decimal(text, 20, 3)
	Float32(text)
	Float64(text)
	Date(text)
	Time(text, arrow.Second)
	Timestamp(text, arrow.Nanosecond, true)
}

var samples = []string{"-12", "40.72655177696923", "1_0e-3", "2020-01-02 03:04:05.6+07:00", "2020-01-02T03:04:05.6",
	"1:2", "word"}

func TestNothingIsAllocated(t *testing.T) {
	for _, sample := range samples {
		if text := []byte(sample); testing.AllocsPerRun(10, func() { readAsAll(text) }) != 0 {
			t.Errorf("%s allocates", sample)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		readAsAll([]byte(text))
		if want, err := strconv.ParseInt(text, 10, 64); err == nil {
			if got, fit := Int([]byte(text)); got != want || fit != Exact {
				t.Errorf("%s reads as %d", text, got)
			}
		}
		if plain, ok := ReadMoment([]byte(text)); ok {
			if spaced, _ := ReadMoment([]byte(" " + text)); spaced != plain { // which takes the long way
				t.Errorf("%s reads as %v and as %v", text, plain, spaced)
			}
		}
		if _, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "xX_") {
			agree(t, text)
		}
		if got, fit := Decimal([]byte(text), 18, 3); fit == Exact && !strings.ContainsAny(text, "eE_") {
			want, ok := new(big.Rat).SetString(strings.TrimSpace(text))
			if !ok || want.Cmp(big.NewRat(int64(got.Lo), 1000)) != 0 {
				t.Errorf("%s reads as %d thousandths", text, int64(got.Lo))
			}
		}
	})
}

func BenchmarkFloat64(b *testing.B) {
	texts := make([][]byte, 4096)
	for i := range texts {
		texts[i] = strconv.AppendFloat(nil, 40.75+rand.NormFloat64()*0.04, 'f', -1, 64)
	}
	for i := 0; b.Loop(); i++ {
		Float64(texts[i%4096])
	}
}
