// Package openmldbtest is a stand-in for an OpenMLDB cluster: a name server and two
// tablets on loopback, until a test ends.
//
// It shares no code with the encoder. It decodes every row, derives its keys and their
// places, and builds both the leader's index and the one that the binlog gives. It refuses
// what a real tablet refuses, and also what that would accept and mishandle.
package openmldbtest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Options adjust a cluster.
type Options struct {
	User, Password string // that connections must log in with, unless User is empty
	// Lenient answers as a real tablet does, with success to much that is wrong, and takes
	// index entries in any order. Check still tells.
	Lenient bool
}

// Cluster is a running stand-in.
type Cluster struct {
	NameServer string
	Tablets    [2]string

	t       testing.TB
	options Options
	running sync.WaitGroup
	ended   context.Context

	mu         sync.Mutex
	tables     []*table
	inject     func(Call) Fault
	calls      map[string]int
	complaints []string
}

// Start starts a cluster that has the given tables.
func Start(t testing.TB, options Options, tables ...Table) *Cluster {
	ended, end := context.WithCancel(context.WithoutCancel(t.Context()))
	c := &Cluster{t: t, options: options, ended: ended, calls: make(map[string]int)}
	t.Cleanup(func() {
		end()
		c.running.Wait()
	})
	c.NameServer, c.Tablets = c.listen(nameServer), [2]string{c.listen(0), c.listen(1)}
	for _, table := range tables {
		c.Create(table)
	}
	return c
}

func (c *Cluster) closeAtEnd(closer io.Closer) { context.AfterFunc(c.ended, func() { closer.Close() }) }

// Create makes a table, in place of any of its name. The tablets lead its partitions by turns.
func (c *Cluster) Create(definition Table) {
	t := newTable(definition)
	for id, p := range t.partitions {
		p.tablet = id % len(c.Tablets)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables = append(slices.DeleteFunc(c.tables, func(old *table) bool { return old.Name == t.Name && old.Database == t.Database }), t)
}

// Inject has a function choose the fault of each call. Calls wait for each other while it
// runs, and it must not use the cluster. Nil ends that.
func (c *Cluster) Inject(choose func(Call) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inject = choose
}

func (c *Cluster) faultFor(call Call) Fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls[call.Method]++
	if c.inject == nil {
		return Fault{}
	}
	return c.inject(call)
}

// Calls counts the calls of a method so far.
func (c *Cluster) Calls(method string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[method]
}

func (c *Cluster) complain(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.complaints = append(c.complaints, text)
}

func (c *Cluster) find(id, partition int) (_ *partition, isAggregated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.tables, func(t *table) bool { return t.ID == id })
	if at < 0 || partition >= c.tables[at].Partitions {
		return nil, false
	}
	return c.tables[at].partitions[partition], slices.ContainsFunc(c.tables, func(t *table) bool { return t.Base == id && id != 0 })
}

// each visits a table's partitions, while no request does.
func (c *Cluster) each(id int, visit func(*partition)) {
	for number := 0; ; number++ {
		p, _ := c.find(id, number)
		if p == nil {
			return
		}
		p.mu.Lock()
		visit(p)
		p.mu.Unlock()
	}
}

// MoveLeaders hands each partition of a table to the other tablet.
func (c *Cluster) MoveLeaders(id int) {
	c.each(id, func(p *partition) {
		c.mu.Lock()
		defer c.mu.Unlock()
		p.tablet = (p.tablet + 1) % len(c.Tablets)
	})
}

// Truncate drops a table's rows. Its binlogs go on counting.
func (c *Cluster) Truncate(id int) {
	c.each(id, func(p *partition) { p.rows, p.leader, p.replica = nil, nil, nil })
}

// Info returns the TableInfo that ZooKeeper would hold, with other names for the tablets.
func (c *Cluster) Info(id int, tablets [2]string) []byte {
	p, _ := c.find(id, 0)
	return p.info(func(partition int) string { return tablets[p.partitions[partition].tablet] }, true)
}

// Check reports all that was wrong with the requests so far, and any partition of a table
// whose leader's index differs from its binlog or whose load is still open.
func (c *Cluster) Check(id int) error {
	c.mu.Lock()
	problems := slices.Clone(c.complaints)
	c.mu.Unlock()
	c.each(id, func(p *partition) { problems = append(problems, p.check()...) })
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "\n"))
	}
	return nil
}

// Entry is a row, as an index lists it.
type Entry struct {
	Index int
	Key   string
	Time  int64
	Row   []byte
	// Found is whether a look-up of the key would find it, and not only a scan.
	Found bool
}

// Partition is what a partition holds.
type Partition struct {
	Entries []Entry // of the leader, as a scan of each index meets them
	Binlog  int     // entries
	Expires bool
}

// Contents returns the partitions of a table.
func (c *Cluster) Contents(id int) (all []Partition) {
	c.each(id, func(p *partition) {
		contents := Partition{Binlog: p.binlog, Expires: p.expires}
		for _, e := range traversal(p.leader) {
			found := int(e.segment) == SegmentOf(e.key, p.Segments)
			contents.Entries = append(contents.Entries, Entry{int(e.index), string(e.key), e.time, p.rows[e.block], found})
		}
		all = append(all, contents)
	})
	return all
}

// Rows returns the rows that a scan of an index finds, sorted, with | between their
// values as [Table.Values] gives them.
func (c *Cluster) Rows(id, index int) (rows []string) {
	c.each(id, func(p *partition) {
		for _, e := range p.leader {
			if int(e.index) == index {
				values, err := p.values(p.rows[e.block])
				if err != nil {
					values = []string{err.Error()}
				}
				rows = append(rows, strings.Join(values, "|"))
			}
		}
	})
	slices.Sort(rows)
	return rows
}
