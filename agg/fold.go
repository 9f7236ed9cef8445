package agg

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/fold"
	"github.com/sluice/sluice/vector"
)

func init() { fold.New = newFolder }

// A folder implements [fold.Groups].
type folder struct {
	config *config
	states
	out           vector.Batch
	zeros, result vector.Buffer
}

func newFolder(input *arrow.Schema, call any) (fold.Groups, error) {
	p, err := newConfig(input, Spec{Calls: []Call{call.(Call)}, inOrder: true})
	if err != nil {
		return nil, err
	}
	return &folder{config: p, states: newStates(p)}, nil
}

func (f *folder) Reset(n int) {
	f.reset(nil, 0)
	f.groups = n
	for i := range f.inputs {
		f.inputs[i].startGaps(0)
	}
}

func (f *folder) Update(ids []uint32, rows *vector.Batch) error {
	for i := range f.inputs {
		if err := f.inputs[i].update(target{ids: ids, groups: f.groups}, rows, inputRows); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) Merge(ids []uint32, states *vector.Batch) error {
	return f.merge(target{ids: ids, groups: f.groups}, states.Columns)
}

func (f *folder) Kept() (bytes int) {
	if f.config.grows {
		for i := range f.inputs {
			bytes += f.inputs[i].size()
		}
	}
	return bytes
}

func (f *folder) gather() {
	f.out.Len, f.out.Columns = f.groups, f.out.Columns[:0]
	for i := range f.inputs {
		f.out.Columns = f.inputs[i].appendStates(f.out.Columns, f.groups)
	}
}

func (f *folder) States() *vector.Batch {
	f.gather()
	for i, v := range f.out.Columns {
		if v == nil {
			f.out.Columns[i] = f.zeros.Flat(arrow.PrimitiveTypes.Int64, f.groups)
			clear(f.out.Columns[i].Data)
		}
	}
	return &f.out
}

func (f *folder) Results() (*vector.Vector, error) {
	f.gather()
	return f.config.finish(0, &f.result, f.out.Columns)
}
