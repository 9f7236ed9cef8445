package delta_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/deltatest"
)

// The plain table has the same rows, and no vector.
func TestDeletedRowsStayDeletedUnderEveryShortcut(t *testing.T) {
	const rows = 30_000
	random := rand.New(rand.NewPCG(1, 2))
	isRare := make([]bool, rows)
	for id := range isRare {
		isRare[id] = random.IntN(100) == 0
	}
	for name, isDeleted := range map[string]func(id int) bool{
		"scattered": func(id int) bool { return isRare[id] || id == 0 || id == rows-1 || id == 777 },
		"in runs":   func(id int) bool { return id < 800 || id >= 6_990 && id < 14_010 || id >= rows-3 },
		"most":      func(id int) bool { return !isRare[id] || id == 777 },
	} {
		t.Run(name, func(t *testing.T) {
			const columns = "id long, word string, x double"
			table, plain := deltatest.Create(t, t.TempDir(), columns), deltatest.Create(t, t.TempDir(), columns)
			table.GroupRows, table.PageBytes, table.InlineVectors = 7_000, 4<<10, name == "in runs"
			var all [][]any
			for id := range rows {
				all = append(all, []any{id, fmt.Sprint(id % 1000), []any{float64(id%17) / 2, nil}[id%5/4]})
			}
			all[777][1] = "no number"
			table.Append(all[:25_000]...)
			table.Append(all[25_000:]...)
			table.DeleteByVector(func(row []any) bool { return isDeleted(row[0].(int)) && row[0].(int)%2 == 0 })
			table.DeleteByVector(func(row []any) bool { return isDeleted(row[0].(int)) })
			plain.Append(table.Rows()...)
			want(t, table.Folder, "SELECT count(*) FROM t", fmt.Sprint(len(table.Rows())))
			for _, query := range []string{
				"SELECT * FROM t", "SELECT min(id), max(id), count(x), max(word) FROM t", "SELECT sum(word::int) FROM t",
				"SELECT * FROM t ORDER BY id LIMIT 3", "SELECT * FROM t ORDER BY id DESC LIMIT 3", "SELECT * FROM t ORDER BY x, id LIMIT 9",
				"SELECT * FROM t LIMIT 3 OFFSET 250", "SELECT * FROM t LIMIT 3 OFFSET 15000", "SELECT * FROM t WHERE id IN (777, 14010, 22222)",
				"SELECT * FROM t WHERE id BETWEEN 6000 AND 14500 AND x > 7", "SELECT count(*) FROM t WHERE id >= 21000",
				"SELECT word, max(id) FROM t WHERE x IS NULL GROUP BY word ORDER BY word",
			} {
				answer, _ := ask(t, plain.Folder, query)
				want(t, table.Folder, query, answer, sluice.Threads(3))
			}
		})
	}
}

func TestDamagedVectors(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long")
	table.Append(ids(0, 3)...)
	table.DeleteByVector(idIs(1))
	stored := must(filepath.Glob(filepath.Join(table.Folder, "dv", "*")))[0]
	with := func(vector object, name string, value any) object { vector[name] = value; return vector }
	byPath := with(with(lastAction(table, 2, "add")["deletionVector"].(object), "storageType", "p"), "pathOrInlineDv", "file://"+stored)
	for answer, vector := range map[string]object{
		"0 | 2": byPath,
		"error: deleted row 3 of the file, which has only 3":       deltatest.InlineVector(0, 3),
		"error: deleted row 4294967296 of the file, and the limit": deltatest.InlineVector(1 << 32),
		"error: has 1 rows, and the log says 2":                    with(deltatest.InlineVector(0), "cardinality", 2),
		"error: deletion vector in the log is damaged":             with(deltatest.InlineVector(0), "pathOrInlineDv", "~~~~~"),
		"error: the deletion vector is damaged":                    with(deltatest.InlineVector(0), "sizeInBytes", 20),
		`error: storage type "x"`:                                  with(deltatest.InlineVector(0), "storageType", "x"),
	} {
		restate(table, 2, object{"deletionVector": vector})
		want(t, table.Folder, "SELECT * FROM t", answer)
	}
	content := must(os.ReadFile(stored))
	content[len(content)-6]++
	check(t, os.WriteFile(stored, content, 0o600))
	want(t, table.Folder, "SELECT count(*) FROM t AT (VERSION => 2)", "error: .bin: the deletion vector is damaged: its checksum is wrong")
	check(t, os.Remove(stored))
	want(t, table.Folder, "SELECT count(*) FROM t AT (VERSION => 2)", "error: .bin: no such file")
}
