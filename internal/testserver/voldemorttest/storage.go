package voldemorttest

import (
	"maps"
	"slices"
)

// Version is a stored value.
type Version struct {
	Value  string
	Clock  map[int]int64 // versions by node id
	Millis int64
}

// covers reports whether a clock is equal to another or greater.
func (v Version) covers(other Version) bool {
	for node, version := range other.Clock {
		if v.Clock[node] < version {
			return false
		}
	}
	return true
}

// resolve returns a key's versions after one more has come.
func resolve(stored []Version, next Version, byTime bool) []Version {
	switch {
	case byTime && !slices.ContainsFunc(stored, func(v Version) bool { return v.Millis >= next.Millis }):
		return []Version{next}
	case byTime || slices.ContainsFunc(stored, func(v Version) bool { return v.covers(next) }):
		return stored
	default:
		return append(slices.DeleteFunc(slices.Clone(stored), next.covers), next)
	}
}

func (c *Cluster) store(name string) (Store, bool) {
	for _, store := range c.config.Stores {
		if store.Name == name {
			return store, true
		}
	}
	return Store{}, false
}

// master returns a key's partition, and the number of all.
func (c *Cluster) master(key string) (partition, partitions int) {
	hash := uint32(2166136261)
	for _, b := range []byte(key) {
		hash = (hash ^ uint32(b)) * 16777619
	}
	if hash == 1<<31 {
		hash--
	} else if hash > 1<<31 {
		hash = -hash
	}
	for _, n := range c.nodes {
		partitions += len(n.Partitions)
	}
	return int(hash) % partitions, partitions
}

// replicas returns the nodes on which clients look for a key.
func (c *Cluster) replicas(store Store, key string) (chosen []*node) {
	master, partitions := c.master(key)
	room := slices.Clone(store.Zones)
	for step := 0; step < partitions && len(chosen) < store.Replicas; step++ {
		partition := (master + step) % partitions
		n := c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return slices.Contains(n.Partitions, partition) })]
		if slices.Contains(chosen, n) {
			continue
		} else if room != nil {
			room[n.Zone]--
			if room[n.Zone] < 0 {
				continue
			}
		}
		chosen = append(chosen, n)
	}
	return chosen
}

// Put writes to all replicas of a serialized key, as a client does.
func (c *Cluster) Put(store, key string, v Version) {
	defer c.lock()()
	definition, _ := c.store(store)
	for _, n := range c.replicas(definition, key) {
		n.data[store][key] = resolve(n.data[store][key], v, false)
	}
}

// Truncate removes all entries of a store.
func (c *Cluster) Truncate(store string) {
	defer c.lock()()
	for _, n := range c.nodes {
		clear(n.data[store])
	}
}

// Versions returns what one node has of a serialized key.
func (c *Cluster) Versions(node int, store, key string) []Version {
	defer c.lock()()
	return c.node(node).data[store][key]
}

// Read returns what a client gets for each serialized key. It fails the test if that
// depends on which replica is asked.
func (c *Cluster) Read(store string) map[string]Version {
	c.t.Helper()
	defer c.lock()()
	definition, _ := c.store(store)
	all := make(map[string]Version)
	for _, n := range c.nodes {
		for key := range n.data[store] {
			all[key] = Version{}
		}
	}
	for key := range all {
		for i, n := range c.replicas(definition, key) {
			versions := n.data[store][key]
			if len(versions) == 0 {
				c.t.Fatalf("node %d lacks key %q", n.ID, key)
			}
			v := slices.MaxFunc(versions, func(a, b Version) int { return int(a.Millis - b.Millis) })
			if first := all[key]; i > 0 && (v.Value != first.Value || v.Millis != first.Millis || !maps.Equal(v.Clock, first.Clock)) {
				c.t.Fatalf("the replicas of key %q differ: %v and %v", key, first, v)
			}
			all[key] = v
		}
	}
	return all
}
