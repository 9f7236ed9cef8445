package voldemorttest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A mistake is the sender's. It is raised as a panic, and ends the connection.
type mistake string

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(mistake(fmt.Sprintf(format, args...)))
	}
}

// A message has the values of its fields by number: each a uint64 or a string.
type message map[int][]any

// decode takes a shape with a letter for each field from 1 on: N for a required number
// and B for required bytes, n and b for optional ones, * for repeated bytes, # for
// repeated numbers, - for none.
func decode(data any, shape string) message {
	m, rest := make(message), []byte(data.(string))
	next := func() uint64 {
		n, size := binary.Uvarint(rest)
		require(size > 0, "a varint is cut short")
		rest = rest[size:]
		return n
	}
	for len(rest) > 0 {
		tag, n := next(), next()
		field := int(tag >> 3)
		require(1 <= field && field <= len(shape) && shape[field-1] != '-', "field %d is unknown in %s", field, shape)
		require(shape[field-1] == '*' || shape[field-1] == '#' || m[field] == nil, "field %d of %s comes twice", field, shape)
		if strings.ContainsRune("Nn#", rune(shape[field-1])) {
			require(tag&7 == 0, "field %d of %s is no varint", field, shape)
			m[field] = append(m[field], n)
		} else {
			require(tag&7 == 2 && n <= uint64(len(rest)), "field %d of %s is no string of bytes", field, shape)
			m[field], rest = append(m[field], string(rest[:n])), rest[n:]
		}
	}
	for i, letter := range shape {
		require(letter != 'N' && letter != 'B' || m[i+1] != nil, "required field %d of %s is missing", i+1, shape)
	}
	return m
}

func (m message) text(field int) string {
	require(m[field] != nil, "field %d is missing", field)
	return m[field][0].(string)
}

func (m message) number(field int) int64 {
	if m[field] == nil {
		return 0
	}
	return int64(m[field][0].(uint64))
}

func decodeVersion(data string) Version {
	versioned := decode(data, "BB")
	clock := decode(versioned.text(2), "*n")
	v := Version{Value: versioned.text(1), Clock: make(map[int]int64), Millis: clock.number(2)}
	for _, text := range clock[1] {
		entry := decode(text, "NN")
		node, version := entry.number(1), entry.number(2)
		require(0 <= node && node <= 32767 && version > 0, "a clock has node %d and version %d", node, version)
		v.Clock[int(node)] = version
	}
	require(len(v.Clock) > 0 && v.Millis > 0, "a clock has no entry or no time")
	return v
}

func number(field int, n int64) string {
	return string(binary.AppendUvarint([]byte{byte(field << 3)}, uint64(n)))
}

func text(field int, content string) string {
	return string(binary.AppendUvarint([]byte{byte(field<<3 | 2)}, uint64(len(content)))) + content
}

func failure(field, code int, reason string) string {
	return text(field, number(1, int64(code))+text(2, reason))
}

func (v Version) encode() string {
	clock := ""
	for _, node := range slices.Sorted(maps.Keys(v.Clock)) {
		clock += text(1, number(1, int64(node))+number(2, v.Clock[node]))
	}
	return text(1, v.Value) + text(2, clock+number(2, v.Millis))
}
