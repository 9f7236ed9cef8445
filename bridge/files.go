package bridge

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strings"
)

// A record lists three hashes for each file that an append has loaded: of its whole text,
// of its name, and of its name and its head. A file that was touched, copied back or added
// to still starts with that head, and one that has new rows in place of the old does not.
const (
	fileHashBytes = 8
	headBytes     = 64 << 10
	// A job of more files does not open each for its head. An empty head matches any content.
	maxHeads = 16
)

// addFiles appends the job's files to a list, and returns the names of those whose rows it
// already had, or may have had.
func (j *job) addFiles(ctx context.Context, list []byte) (_ []byte, known []string, err error) {
	listed := make(map[uint64]bool)
	for hash := range slices.Chunk(list, fileHashBytes) {
		listed[binary.LittleEndian.Uint64(hash)] = true
	}
	for i, file := range j.files {
		name, _, _ := strings.Cut(file, "\x00")
		if listed[hash64([]byte(file))] {
			known = append(known, name)
			continue
		}
		rewritten := listed[hash64([]byte(name))]
		var head []byte
		if j.head != nil && (rewritten || len(j.files) <= maxHeads) {
			if head, err = j.head(ctx, i, headBytes); err != nil {
				return nil, nil, err
			}
		}
		start := fnv.New64a()
		start.Write([]byte(name + "\x00"))
		repeats := rewritten && (j.head == nil || listed[start.Sum64()])
		for at := range head {
			start.Write(head[at : at+1])
			repeats = repeats || rewritten && listed[start.Sum64()]
		}
		if repeats {
			known = append(known, name)
		}
		for _, hash := range []uint64{hash64([]byte(file)), hash64([]byte(name)), start.Sum64()} {
			if !listed[hash] {
				list = binary.LittleEndian.AppendUint64(list, hash)
			}
		}
	}
	return list, known, nil
}
