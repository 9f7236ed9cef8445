package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Revisit has a scan read only some rows that an earlier one has given.
type Revisit struct {
	First *Scan // of the same files, with [Request.Numbered]
	// Choose reads First, and returns the numbers of the rows that it wants again.
	Choose func(context.Context) ([]int64, error)
}

var numberField = arrow.Field{Name: "row number", Type: arrow.PrimitiveTypes.Int64}

// Rows counts the table's rows, if footers do so for all its files. Only then can a scan number them.
func (t *Table) Rows() (rows int64, ok bool) {
	for _, source := range t.sources {
		if source.isSequence() {
			return 0, false
		}
		for _, group := range source.groups {
			rows += group.Rows
		}
	}
	return rows, true
}

// numbers returns those of the rows that the cursor has picked.
func (c *cursor) numbers() *vector.Vector {
	v := c.numbered.Flat(numberField.Type, c.rows.Len)
	numbers, first := vector.Values[int64](v), c.task.firstNumber+c.row
	if c.picked == nil {
		for i := range numbers {
			numbers[i] = first + int64(i)
		}
		return v
	}
	for i, row := range c.picked.Rows() {
		numbers[i] = first + int64(row)
	}
	return v
}

// tasks returns one for each group that has a chosen row.
func (r *Revisit) tasks(ctx context.Context) (tasks []*task, err error) {
	numbers, err := r.Choose(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(numbers)
	for _, of := range r.First.tasks {
		var spans []span
		for ; len(numbers) > 0 && numbers[0] < of.firstNumber+of.Rows; numbers = numbers[1:] {
			row := numbers[0] - of.firstNumber
			if last := len(spans) - 1; last >= 0 && spans[last].to == row {
				spans[last].to++
			} else {
				spans = append(spans, span{row, row + 1})
			}
		}
		if spans != nil { // without a stride, since workers that shared a group would decode the same pages
			tasks = append(tasks, &task{
				Group: Group{Rows: of.Rows}, source: of.source, file: of.file, index: of.index, narrowed: true, spans: spans,
			})
		}
	}
	return tasks, nil
}
