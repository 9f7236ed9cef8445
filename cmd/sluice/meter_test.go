package main

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/bridge"
)

func TestMeter(t *testing.T) {
	for _, c := range []struct {
		columns int
		after   time.Duration
		news    bridge.Report
		want    string
	}{
		{80, 900 * time.Millisecond, bridge.Report{}, ""},
		{80, time.Second, bridge.Report{}, "\r[#####---------------] 25%, 5,000 rows read, 5,000 rows/s, 3s left\x1b[K\r\x1b[K"},
		{20, time.Second, bridge.Report{RowsLoaded: 70}, "\r70 rows loaded, 70 \x1b[K\r\x1b[K"},
		{0, 9 * time.Second, bridge.Report{}, ""},
		{0, 10 * time.Second, bridge.Report{RowsLoaded: 70, Done: 0.5}, "sluice: 50%, 70 rows loaded, 7 rows/s, 10s left\n"},
		{0, 10 * time.Second, bridge.Report{RowsHeld: 70}, "sluice: 70 rows checked, 7 rows/s\n"},
		{0, 10 * time.Second, bridge.Report{RowsHeld: 70, RowsSent: 20}, "sluice: 20 rows sent, 2 rows/s\n"},
		{0, time.Second, bridge.Report{Fault: errors.New("cut\x1b")}, `sluice: retrying after: cut\x1b` + "\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			m := startMeter(&out, c.columns, func() (int64, float64) { return 5000, 0.25 })
			if c.news != (bridge.Report{}) {
				m.follow(c.news)
				m.follow(c.news)
			}
			time.Sleep(c.after + time.Millisecond)
			m.stop()
			time.Sleep(time.Minute)
			if out.String() != c.want {
				t.Errorf("got %q, want %q", out.String(), c.want)
			}
		})
	}
}

func TestMeterPromisesNoEndBeforeTheFirstPacket(t *testing.T) {
	for read, want := range map[float64]string{
		0.99: "sluice: 99% read, 5,000 rows read, 500 rows/s\n",
		1:    "sluice: 5,000 rows read, 500 rows/s\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			m := startMeter(&out, 0, func() (int64, float64) { return 5000, read })
			m.followLoad()
			time.Sleep(logPeriod + time.Millisecond)
			m.stop()
			if out.String() != want {
				t.Errorf("got %q, want %q", out.String(), want)
			}
		})
	}
}
