package dataset

import (
	"errors"
	"os"
	"path/filepath"
)

// DemoRows is the number of sales that the README and the tutorial read.
const DemoRows = 5_000_000

const teams = `region,team
AFRICA,EMEA
AMERICA,Americas
ASIA,Pacific
EUROPE,EMEA
MIDDLE EAST,EMEA
`

// Demo writes the tutorial's files into a folder: that many [Sales] in
// sales/first.parquet, a thousand more in late.parquet, and teams.csv.
// It returns the path of the first file.
func Demo(folder string, rows int) (string, error) {
	first := filepath.Join(folder, "sales", "first.parquet")
	if err := os.MkdirAll(filepath.Dir(first), 0o750); err != nil {
		return "", err
	}
	return first, errors.Join(
		Sales(first, rows, 1),
		Sales(filepath.Join(folder, "late.parquet"), 1000, 2),
		os.WriteFile(filepath.Join(folder, "teams.csv"), []byte(teams), 0o600),
	)
}
