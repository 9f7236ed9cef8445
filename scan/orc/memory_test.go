package orc

import (
	"testing"

	"github.com/sluice/sluice/scan"
)

func TestFootprintHasTheWholeDictionaryButLittleOfAStream(t *testing.T) {
	text := make([]byte, 4<<20)
	for kind, want := range map[int]int64{dictionaryStream: 4 << 20, dataStream: 0} {
		file := oneStripe(ofKind(kindString), 1, streams{kind: text})
		file.stripes[0].dictionarySize = 1
		f := file.open(t).(scan.SizedFile)
		if got, _ := f.Footprint(0, 0); got <= want || got > want+1<<20 || got > f.Bulk(0, []int{0}) {
			t.Errorf("stream %d takes %d bytes, want a little over %d", kind, got, want)
		}
	}
}
