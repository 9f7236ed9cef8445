package bridge

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice/sluice/internal/work"
)

// A record lists three hashes for each file that an append has loaded: of its whole text,
// of its name, and of its name and its head. A file that was touched, copied back or added
// to still starts with that head, and one that has new rows in place of the old does not.
const (
	fileHashBytes = 8
	headBytes     = 64 << 10
	// A job of more files does not open each for its head. An empty head matches any content.
	maxHeads    = 1024
	headsAtOnce = 16
)

// A fileTrace is what a record is to have of a file, and what it has shown of it.
type fileTrace struct {
	hashes []uint64 // none for a file without rows, since any later version starts as that does
	known  bool     // whether its rows were loaded before, or may have been
}

// addFiles appends the job's files to a list, and returns the names of those that it knew.
func (j *job) addFiles(ctx context.Context, list []byte) (_ []byte, known []string, err error) {
	listed := make(map[uint64]bool)
	for hash := range slices.Chunk(list, fileHashBytes) {
		listed[binary.LittleEndian.Uint64(hash)] = true
	}
	traces := make([]fileTrace, len(j.files))
	var claimed atomic.Int64
	err = work.Run(ctx, min(headsAtOnce, len(traces)), func(ctx context.Context, _ int) (err error) {
		for err == nil {
			file := int(claimed.Add(1) - 1)
			if file >= len(traces) {
				break
			}
			traces[file], err = j.trace(ctx, file, listed)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for file, trace := range traces {
		if trace.known {
			known = append(known, j.fileName(file))
		}
		for _, hash := range trace.hashes {
			if !listed[hash] {
				list = binary.LittleEndian.AppendUint64(list, hash)
			}
		}
	}
	return list, known, nil
}

func (j *job) fileName(file int) string {
	name, _, _ := strings.Cut(j.files[file], "\x00")
	return name
}

func (j *job) trace(ctx context.Context, file int, listed map[uint64]bool) (_ fileTrace, err error) {
	whole, name := hash64([]byte(j.files[file])), hash64([]byte(j.fileName(file)))
	if listed[whole] {
		return fileTrace{known: true}, nil
	}
	var head []byte
	rewritten := listed[name]
	if j.head != nil && (rewritten || len(j.files) <= maxHeads) {
		if head, err = j.head(ctx, file, headBytes); len(head) == 0 || err != nil {
			return fileTrace{}, err
		}
	}
	start := fnv.New64a()
	start.Write([]byte(j.fileName(file) + "\x00"))
	known := rewritten && (j.head == nil || listed[start.Sum64()])
	for ; rewritten && !known && len(head) > 0; head = head[1:] { // an earlier version may have been shorter
		start.Write(head[:1])
		known = listed[start.Sum64()]
	}
	start.Write(head)
	return fileTrace{[]uint64{whole, name, start.Sum64()}, known}, nil
}

// doubling explains why an append of files that are known does not start.
func (j *job) doubling(known []string) error {
	return fmt.Errorf("this command has already loaded %d of these %d files, such as %s, or versions that start alike, "+
		"so their rows could be doubled; name only new files, use --mode upsert or replace for input that grows, "+
		"or pass --again to append all their rows", len(known), len(j.files), known[0])
}
