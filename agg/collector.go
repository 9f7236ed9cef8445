package agg

import (
	"errors"
	"math"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A collector keeps the arguments of every row. Its state has a list for each argument. Rows
// and lists are appended as they come, and are put together by group only on demand:
//
//	Update  ids 1 0 1, values a b c       State  group 0: [b x y]
//	Merge   ids 0 1, lists [x y] [z]             group 1: [a c z]
type collector struct {
	groups      int
	rows, lists journal
	isDropping  bool // whether it keeps nothing that it merges

	router       batches.Router
	everyID      []uint32
	offsets      []uint32
	moved        batches.Mover
	scattered    vector.Buffer
	packs, views []vector.Buffer
	items, state []*vector.Vector
}

// A journal is a copy of some rows, each with its group.
type journal struct {
	types   []arrow.DataType
	ids     []uint32
	columns []vector.Builder
	vectors []*vector.Vector
}

func (j *journal) reset() {
	j.ids = j.ids[:0]
	j.columns = mem.ExtendTo(j.columns, len(j.types))
	for i, t := range j.types {
		j.columns[i].Reset(t)
	}
}

func (j *journal) add(ids []uint32, columns []*vector.Vector) error {
	j.ids = mem.Extend(j.ids, len(ids))
	copy(j.ids[len(j.ids)-len(ids):], ids)
	for i, v := range columns {
		if err := j.columns[i].Append(v); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) read() []*vector.Vector {
	j.vectors = j.vectors[:0]
	for i := range j.columns {
		j.vectors = append(j.vectors, j.columns[i].Vector())
	}
	return j.vectors
}

func (j *journal) size() int {
	size := 4 * len(j.ids)
	for i := range j.columns {
		size += j.columns[i].Size()
	}
	return size
}

// collect returns the part that keeps some rows whole.
func collect(types []arrow.DataType, rows rowChoice) Part {
	return Part{name: "values", rows: rows, grows: true, New: func() Accumulator { return newCollector(types) }}
}

func newCollector(types []arrow.DataType) *collector {
	c := &collector{packs: make([]vector.Buffer, len(types)), views: make([]vector.Buffer, len(types))}
	c.rows.types = types
	for _, t := range types {
		c.lists.types = append(c.lists.types, arrow.ListOf(t))
	}
	c.Resize(0)
	return c
}

func (c *collector) Resize(n int) {
	c.groups = n
	if n == 0 {
		c.rows.reset()
		c.lists.reset()
	}
}

func (c *collector) setDropping(on bool) {
	c.isDropping = on
	c.lists.reset()
}

func (c *collector) Size() int { return c.rows.size() + c.lists.size() + 8*c.groups }

func (c *collector) Update(ids []uint32, args []*vector.Vector) error {
	return c.add(&c.rows, ids, args)
}

func (c *collector) Merge(ids []uint32, other State) error {
	if c.isDropping {
		return nil
	}
	c.listRows()
	return c.add(&c.lists, ids, other)
}

var errGroupTooLarge = errors.New("the values of one group take more than 2 GiB")

// add makes sure that the two journals fit into one, so that State cannot fail.
func (c *collector) add(to *journal, ids []uint32, columns []*vector.Vector) error {
	if err := to.add(ids, columns); err != nil {
		return err
	}
	if c.Size() > math.MaxInt32 {
		return errGroupTooLarge
	}
	return nil
}

func (c *collector) State() State { return c.asLists(c.byGroup()) }

// byGroup returns the rows of one group after another's, and where each group starts and the last ends.
func (c *collector) byGroup() (items []*vector.Vector, offsets []uint32) {
	if len(c.lists.ids) == 0 {
		return c.routeRows()
	}
	c.listRows()
	c.router.Route(c.lists.ids, c.groups)
	c.items = c.items[:0]
	var packed *vector.Vector
	for i, lists := range c.moved.Take(c.lists.read(), c.router.Order()).Columns {
		packed, _ = c.packs[i].Pack(lists) // see add
		c.items = append(c.items, packed.Children[0])
	}
	c.offsets = mem.ExtendTo(c.offsets[:0], c.groups+1)
	for id, end := range c.router.Offsets() {
		if end > 0 {
			c.offsets[id] = packed.Ends[end-1]
		}
	}
	return c.items, c.offsets
}

// listRows moves the single rows to the end of the lists.
func (c *collector) listRows() {
	if len(c.rows.ids) > 0 {
		c.addGroups(c.routeRows())
		c.rows.reset()
	}
}

func (c *collector) routeRows() (items []*vector.Vector, offsets []uint32) {
	return c.route(c.rows.ids, c.rows.read())
}

func (c *collector) route(ids []uint32, columns []*vector.Vector) (items []*vector.Vector, offsets []uint32) {
	if v, width := columns[0], columns[0].Kind.Width(); len(columns) == 1 && v.Valid == nil && (width == 4 || width == 8) {
		out := c.scattered.Flat(v.Type, v.Len)
		if width == 4 {
			batches.Scatter(&c.router, vector.Values[uint32](out), vector.Values[uint32](v), ids, c.groups)
		} else {
			batches.Scatter(&c.router, vector.Values[uint64](out), vector.Values[uint64](v), ids, c.groups)
		}
		c.items = append(c.items[:0], out)
		return c.items, c.router.Offsets()
	}
	c.router.Route(ids, c.groups)
	return c.moved.Take(columns, c.router.Order()).Columns, c.router.Offsets()
}

// addGroups appends a list for each group.
func (c *collector) addGroups(items []*vector.Vector, offsets []uint32) {
	c.everyID = ascending(c.everyID, c.groups)
	_ = c.lists.add(c.everyID, c.asLists(items, offsets)) // see add
}

func (c *collector) asLists(items []*vector.Vector, offsets []uint32) State {
	c.state = c.state[:0]
	for i, v := range items {
		lists, own := c.views[i].Lists(c.lists.types[i], c.groups, v)
		copy(own, offsets)
		c.state = append(c.state, lists)
	}
	return c.state
}

// ascending returns the numbers below n.
func ascending(memory []uint32, n int) []uint32 {
	memory = mem.Resize(memory, n)
	for i := range memory {
		memory[i] = uint32(i)
	}
	return memory
}
