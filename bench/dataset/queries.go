package dataset

import "strings"

// MaxPhone returns a query for each segment's greatest phone number in [Customers].
func MaxPhone(path string) string {
	return "SELECT C_MKTSEGMENT, max(C_PHONE) " + From(path) + " GROUP BY C_MKTSEGMENT"
}

// Revenue returns a query that filters [Sales] and sums it by region.
func Revenue(path string) string {
	return "SELECT region, sum(price * (1 - discount)) AS revenue\n" + From(path) + `
WHERE mode IN ('AIR', 'RAIL') AND (qty > 10 OR day < DATE '2020-01-01')
GROUP BY region`
}

// From returns the FROM clause for a file.
func From(path string) string { return "FROM '" + strings.ReplaceAll(path, "'", "''") + "'" }

// SumByID returns a query that groups [Keyed] by its id.
func SumByID(path string) string {
	return "SELECT id, sum(amount), count(*) " + From(path) + " GROUP BY id"
}
