package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/vector"
)

var numberField = arrow.Field{Name: "row number", Type: arrow.PrimitiveTypes.Int64}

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

// lateTasks returns a task for each group that has a chosen row.
func lateTasks(ctx context.Context, r *pushdown.LateMaterialization) (tasks []*task, err error) {
	numbers, err := r.Choose(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(numbers)
	for _, of := range r.First.(*scanner).tasks {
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
				Group: Group{Rows: of.Rows}, source: of.source, file: of.file, index: of.index, spans: &spans,
			})
		}
	}
	return tasks, nil
}
