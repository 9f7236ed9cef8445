package kafka

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"
)

// A version is how far a topic has been read. Users store it. For two partitions it is
//
//	1;cluster/topic;0-1500@3,20-1400@3;shape
//
// After the number of the format and the ids come each partition's first offset, next offset and leader
// epoch. The first offset and the shape are there because retention must not change what a version means.
type version struct {
	id         string
	partitions []extent
	shape      *arrow.StructType // of the values; stored as an Arrow IPC stream, deflated, in Base64
}

// An extent is the offsets [first, next) of a partition, as its leader of some epoch had them.
type extent struct {
	first, next int64
	epoch       int32
}

const (
	versionFormat = "1"
	extentFormat  = "%d-%d@%d"
)

func (v version) String() string {
	extents := make([]string, len(v.partitions))
	for i, e := range v.partitions {
		extents[i] = fmt.Sprintf(extentFormat, e.first, e.next, e.epoch)
	}
	// Nothing here can fail, since it writes to memory.
	var shape bytes.Buffer
	deflater, _ := flate.NewWriter(&shape, flate.DefaultCompression)
	_ = ipc.NewWriter(deflater, ipc.WithSchema(arrow.NewSchema(v.shape.Fields(), nil))).Close()
	_ = deflater.Close()
	return strings.Join([]string{versionFormat, v.id, strings.Join(extents, ","), base64.RawURLEncoding.EncodeToString(shape.Bytes())}, ";")
}

// NextOffsets returns the offset at which each partition goes on after a version, or nil if that is of no topic.
func NextOffsets(version string) (offsets []int64) {
	v, _ := parseVersion(version)
	for _, e := range v.partitions {
		offsets = append(offsets, e.next)
	}
	return offsets
}

var errVersion = errors.New("the stored offsets are damaged, or from a later release of sluice")

// parseVersion gives one without partitions for "".
func parseVersion(text string) (version, error) {
	if text == "" {
		return version{shape: arrow.StructOf()}, nil
	}
	parts := strings.Split(text, ";")
	if len(parts) != 4 || parts[0] != versionFormat {
		return version{}, errVersion
	}
	v := version{id: parts[1]}
	for part := range strings.SplitSeq(parts[2], ",") {
		var e extent
		if _, err := fmt.Sscanf(part, extentFormat, &e.first, &e.next, &e.epoch); err != nil {
			return version{}, errVersion
		}
		v.partitions = append(v.partitions, e)
	}
	const mostShapeBytes = 64 << 20
	inflater := flate.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(parts[3])))
	shape, err := ipc.NewReader(io.LimitReader(inflater, mostShapeBytes))
	if err != nil {
		return version{}, errVersion
	}
	defer shape.Release()
	v.shape = arrow.StructOf(shape.Schema().Fields()...)
	return v, nil
}
