package voldemort

import (
	"hash/fnv"
	"maps"
	"math"
	"slices"
)

// A ring tells which nodes hold a key.
type ring struct {
	partitions uint32
	copies     int      // of each key
	replicas   []uint32 // for each master partition, that many indexes of nodes
}

// newRing takes the node of each partition, the zone of each node, and the copies
// that each zone is to have. From a key's master partition on, each new node gets a
// copy while its zone lacks some.
func newRing(owners []uint32, zones []int, quotas map[int]int) ring {
	r := ring{partitions: uint32(len(owners))}
	left := maps.Clone(quotas)
	for _, zone := range zones {
		if left[zone] > 0 {
			left[zone]--
			r.copies++
		}
	}
	for master := range owners {
		maps.Copy(left, quotas)
		start := len(r.replicas)
		for at := master; len(r.replicas) < start+r.copies; at++ {
			if node := owners[at%len(owners)]; left[zones[node]] > 0 && !slices.Contains(r.replicas[start:], node) {
				left[zones[node]]--
				r.replicas = append(r.replicas, node)
			}
		}
	}
	return r
}

func hash(key []byte) int32 {
	h := fnv.New32a()
	h.Write(key)
	return int32(h.Sum32())
}

// master returns the partition of a serialized key.
func (r *ring) master(key []byte) int {
	h := int64(hash(key))
	return int(uint32(min(max(h, -h), math.MaxInt32)) % r.partitions)
}

func (r *ring) nodesOf(partition int) []uint32 { return r.replicas[partition*r.copies:][:r.copies] }

// appendNodes appends the nodes of each key in turn.
func (r *ring) appendNodes(dst []uint32, keys *cells) []uint32 {
	for row := range keys.len() {
		dst = append(dst, r.nodesOf(r.master(keys.at(row)))...)
	}
	return dst
}
