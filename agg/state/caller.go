package state

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/sluice/sluice/agg/state/internal/marshal"
	"github.com/sluice/sluice/agg/state/internal/pages"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
)

// A caller takes one partition at a time from its rows to its outputs and writes.
type caller[K comparable, S, O any] struct {
	pass   *pass[K, S, O]
	stored pages.Partition
	roster roster
	firsts []int
	dirty  []bool // by key: whether its record is to be stored

	key                  K
	handle               Handle[S]
	keyValue, stateValue reflect.Value
	coder                marshal.Coder
	outputs              []O
	emit                 func(O)

	records []byte // holds the new ones
	timers  []pages.Entry
	order   []*pages.Entry // of the timers
	_       [64]byte       // keeps workers off each other's cache lines
}

// timerValue marks a deadline's entry as present.
var timerValue = []byte{1}

func (c *caller[K, S, O]) visit(ctx context.Context, p *pass[K, S, O], partition int) error {
	if c.emit == nil {
		c.keyValue, c.stateValue = reflect.ValueOf(&c.key).Elem(), reflect.ValueOf(&c.handle.value).Elem()
		c.emit = func(output O) { c.outputs = append(c.outputs, output) }
	}
	c.pass, c.records, c.timers = p, c.records[:0], c.timers[:0]
	if err := c.load(partition); err != nil || len(c.roster.entries) == 0 {
		return err
	}
	for i, timedOut := range []bool{false, true} {
		if err := c.callAll(ctx, timedOut); err != nil {
			return err
		}
		p.outputs[i*partitions+partition] = slices.Clone(c.outputs)
		clear(c.outputs)
		c.outputs = c.outputs[:0]
	}
	if p.store == nil {
		return nil
	}
	var err error
	p.writes[partition], p.roots[partition], err = c.stored.Apply(c.changes())
	return err
}

// load lists the keys that have rows, seeds or deadlines that are due, and finds
// their rows and records.
func (c *caller[K, S, O]) load(partition int) error {
	p, r := c.pass, &c.roster
	r.listed.reset()
	var seeds seedList
	if p.seeds != nil {
		seeds = p.seeds[partition]
		r.enlist(&seeds.keys)
	}
	c.firsts = c.firsts[:0]
	for i := range p.crew.readers {
		c.firsts = append(c.firsts, r.enlist(&p.crew.readers[i].lists[partition]))
	}
	if p.store != nil {
		c.stored.Reset(p.store, partition, p.roots[partition])
		due := func(e *pages.Entry) { r.listed.add(e.Hash, e.Key) }
		if err := c.stored.Scan(pages.Rank{Time: 1}, pages.Rank{Time: uint64(p.horizon())}, due); err != nil {
			return err
		}
	}
	r.number()
	if len(r.entries) == 0 {
		return nil
	}
	for key := 0; p.store != nil && key < len(r.entries); key++ {
		if err := c.stored.Find(&r.entries[key]); err != nil {
			return err
		}
	}
	c.dirty = mem.ExtendTo(c.dirty[:0], len(r.entries))
	for i, stored := range seeds.records {
		r.entries[r.numbers[i]].Value, c.dirty[r.numbers[i]] = stored, true
	}
	return r.gather(p.fields, p.chunks, partition, c.firsts)
}

// callAll makes the data calls or the timeout calls.
func (c *caller[K, S, O]) callAll(ctx context.Context, timedOut bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure, ok := cause.(error)
			if !ok {
				failure = fmt.Errorf("%v", cause)
			}
			err = keyError(c.key, fmt.Errorf("panic: %w\n%s", failure, debug.Stack()))
		}
	}()
	// The first trigger has no deadlines, and the others have no seeds. So it is
	// known why a key without rows is listed.
	first, quiet := c.pass.seeds != nil, c.pass.spec.QuietSeeds
	for key := range c.roster.entries {
		if hasRows := c.roster.hasRows(key); timedOut != (!hasRows && !first) || !hasRows && first && quiet {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.call(key, timedOut); err != nil {
			return keyError(c.key, err)
		}
	}
	return nil
}

func keyError(key any, err error) error {
	return fmt.Errorf("key %s: %w", format.Printable(fmt.Sprintf("%+v", key)), err)
}

// call runs the function for one key, and notes what it changes.
func (c *caller[K, S, O]) call(key int, timedOut bool) (err error) {
	p, e, h := c.pass, &c.roster.entries[key], &c.handle
	if err := c.coder.Read(e.Key, p.keyType, c.keyValue); err != nil {
		return err
	}
	old := readRecord(e.Value)
	*h = Handle[S]{moment: &p.moment, exists: old.exists, timedOut: timedOut}
	if old.exists {
		if err := c.coder.Read(old.state, p.stateType, c.stateValue); err != nil {
			return fmt.Errorf("cannot read its state: %w", err)
		}
	}
	if err := p.call(c.key, c.roster.rows(key), h, c.emit); err != nil || p.store == nil {
		return err
	}
	from := len(c.records)
	c.records = record{deadline: h.deadline, exists: h.exists}.appendHead(c.records)
	if !h.changed {
		c.records = append(c.records, old.state...)
	} else if h.exists {
		if c.records, err = c.coder.Append(c.records, p.stateType, c.stateValue); err != nil {
			return fmt.Errorf("cannot store its state: %w", err)
		}
	}
	if updated := c.records[from:]; !bytes.Equal(updated, e.Value) {
		e.Value, c.dirty[key] = updated, true
	}
	if h.deadline != old.deadline {
		c.setTimer(e, old.deadline, nil)
		c.setTimer(e, h.deadline, timerValue)
	}
	return nil
}

func (c *caller[K, S, O]) setTimer(e *pages.Entry, deadline instant, value []byte) {
	if deadline != 0 {
		c.timers = append(c.timers, pages.Entry{Rank: pages.Rank{Time: uint64(deadline), Hash: e.Hash}, Key: e.Key, Value: value})
	}
}

// changes returns the entries to store, in order. It uses up the roster.
func (c *caller[K, S, O]) changes() []pages.Entry {
	r, n := &c.roster, 0
	for key, dirty := range c.dirty {
		if dirty {
			r.entries[n] = r.entries[key]
			n++
		}
	}
	c.order = c.order[:0]
	for i := range c.timers {
		c.order = append(c.order, &c.timers[i])
	}
	slices.SortFunc(c.order, pages.Compare)
	r.entries = r.entries[:n]
	for _, timer := range c.order {
		r.entries = append(r.entries, *timer)
	}
	return r.entries
}
