package bridge

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/minio/highwayhash"
)

// Users store what this file encodes, as docs/formats.md describes. The key and the
// meaning of a version never change.
const (
	hashKey       = "sluice load progress version one"
	sealedVersion = "v1"
)

// A position is the place of a row in a source.
type position struct {
	Place  []byte `json:"place,omitempty"`  // where a reading can start
	Skip   int64  `json:"skip,omitempty"`   // the rows between there and the row
	Row    int64  `json:"row,omitempty"`    // all rows before it
	Digest uint64 `json:"digest,omitempty"` // the sum of their keys' hashes
	Before uint64 `json:"before,omitempty"` // the digest of those before the place
}

// A checkpoint is how far a job has come. It is both a record's State and a token.
type checkpoint struct {
	Job      string `json:"job"`     // the hash of all that makes the job
	Attempt  string `json:"attempt"` // new whenever the job starts from its first row
	position        // of the first row that is not done
	Loaded   int64  `json:"loaded,omitempty"`
	Rejected int64  `json:"rejected,omitempty"`
	Done     bool   `json:"done,omitempty"`

	Now       int64 `json:"now,omitempty"`       // as in an inventory.Origin
	Divisions int   `json:"divisions,omitempty"` // if the rows are those of so many other jobs

	// These are for direct sessions.
	Started int64  `json:"started,omitempty"` // the attempt's time, in Unix nanoseconds
	Doubt   *doubt `json:"doubt,omitempty"`
	Stage   string `json:"stage,omitempty"` // the stamp of a replacement's stage

	// A token leaves these out.
	Owner   string `json:"owner,omitempty"`   // new in each run, so that an older run cannot commit
	Stamp   string `json:"stamp,omitempty"`   // of the table
	Label   string `json:"label,omitempty"`   // of the job's rejects, however later runs spell the target
	Unlike  bool   `json:"unlike,omitempty"`  // whether the last run could not go on, as when it had other rows
	Hidden  bool   `json:"hidden,omitempty"`  // whether the table looks empty in spite of the rows loaded
	Tracked bool   `json:"tracked,omitempty"` // whether the table's history has the attempt, which version 1 lacked
	Earlier int    `json:"earlier,omitempty"` // how many of version 1's hashes of files are of finished loads
}

// A doubt is about the rows after a position, which may be in the table.
type doubt struct {
	Row    int64  `json:"row"` // the last of them
	Digest uint64 `json:"digest,omitempty"`
	Since  int64  `json:"since,omitempty"` // when they were first sent, in Unix nanoseconds
	Bad    uint64 `json:"bad,omitempty"`   // the sum of the hashes of the numbers of those that were left out
	Mark   string `json:"mark,omitempty"`  // how the table stood before that, in the session's own words
	Held   bool   `json:"held,omitempty"`  // whether a holder was sending them
	Fault  string `json:"fault,omitempty"` // that keeps the job from going on
}

func (d *doubt) held() bool { return d != nil && d.Held }

func (p checkpoint) token() string {
	p.Owner, p.Stamp, p.Label = "", "", ""
	p.Unlike, p.Hidden, p.Tracked, p.Earlier = false, false, false, 0
	return seal(p)
}

func hash64(data []byte) uint64 { return highwayhash.Sum64(data, []byte(hashKey)) }

// hashTexts returns 32 hexadecimal digits that stand for a list of texts.
func hashTexts(texts ...string) string {
	var data []byte
	for _, text := range texts {
		data = append(binary.LittleEndian.AppendUint64(data, uint64(len(text))), text...)
	}
	return fmt.Sprintf("%x", highwayhash.Sum128(data, []byte(hashKey)))
}

// seal returns a value as a word with a version and a checksum.
func seal[T checkpoint | entry | []byte](value T) string {
	data, _ := json.Marshal(value) // which cannot fail for these types
	return sealBytes(data)
}

func sealBytes(data []byte) string {
	data = binary.LittleEndian.AppendUint64(data, hash64(data))
	return sealedVersion + "." + base64.RawURLEncoding.EncodeToString(data)
}

var errDamaged = errors.New("is damaged or incomplete")

// unseal undoes seal, and gives a zero value for "". Its error lacks a subject.
func unseal[T checkpoint | entry | []byte](word string) (value T, err error) {
	if word == "" {
		return value, nil
	}
	data, err := unsealBytes(word)
	if err == nil && json.Unmarshal(data, &value) != nil {
		err = errDamaged
	}
	return value, err
}

func unsealBytes(word string) ([]byte, error) {
	version, rest, _ := strings.Cut(word, ".")
	data, err := base64.RawURLEncoding.Strict().DecodeString(rest)
	end := len(data) - 8
	switch {
	case err != nil || end < 0 || !strings.HasPrefix(version, "v"):
		return nil, errDamaged
	case version != sealedVersion:
		return nil, errors.New("is from a later release of sluice")
	case binary.LittleEndian.Uint64(data[end:]) != hash64(data[:end]):
		return nil, errDamaged
	default:
		return data[:end], nil
	}
}
