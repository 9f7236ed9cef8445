package postgres

import (
	"context"
	"strings"
)

// familySQL starts a query with the relations that hold the rows of $1: itself, what a
// view reads, partitions and children.
const familySQL = `WITH RECURSIVE family(id) AS (
	SELECT pg_catalog.to_regclass($1)::oid
	UNION
	SELECT member FROM family, LATERAL (
		SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = id
		UNION ALL
		SELECT refobjid FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend d ON objid = r.oid
		WHERE ev_class = id AND ev_type = '1' AND classid = 'pg_catalog.pg_rewrite'::regclass
		AND refclassid = 'pg_catalog.pg_class'::regclass
	) AS members(member)
) `

// routeSQL goes on from familySQL with the relations that a row for $1 passes: itself, and
// what a view reads if that is one relation and no rule or trigger takes the row elsewhere.
const routeSQL = `, route(id) AS (
	SELECT pg_catalog.to_regclass($1)::oid
	UNION
	SELECT base FROM route, LATERAL (
		SELECT min(refobjid) FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend d ON objid = r.oid
		WHERE ev_class = id AND refobjid <> id AND classid = 'pg_catalog.pg_rewrite'::regclass
		AND refclassid = 'pg_catalog.pg_class'::regclass
		HAVING count(DISTINCT refobjid) = 1 AND bool_and(ev_type = '1')
	) AS bases(base) WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = id AND tgtype & 68 = 68)
) `

// Stamp tells by their files that the table or a part of it was truncated, too.
func (s *session) Stamp(ctx context.Context) (string, error) {
	// Every commit waits for this, and a plain table needs no recursion.
	plain, err := s.value(ctx, `SELECT oid || '.' || relfilenode FROM pg_catalog.pg_class
		WHERE oid = $1::text::regclass AND relkind = 'r' AND NOT relhassubclass`, s.Table.Quoted)
	if plain != "" || err != nil {
		return plain, err
	}
	rows, err := s.Query(ctx, familySQL+`SELECT oid || CASE WHEN oid = $1::text::regclass THEN '.' ELSE chr(9) END || relfilenode
		FROM pg_catalog.pg_class WHERE oid = ANY (ARRAY(TABLE family)) AND (oid = $1::text::regclass OR relkind = 'r')
		ORDER BY oid <> $1::text::regclass, oid`, s.Table.Quoted)
	var lines []string
	for _, row := range rows {
		lines = append(lines, row[0])
	}
	return strings.Join(lines, "\n"), err
}

// An attribute is what a load has to know of a column besides its type.
type attribute struct {
	name        string
	declared    string // its type
	collation   string // the clause that follows that, if any
	isGenerated bool
	isRequired  bool // a new row cannot do without a value
	isChecked   bool // a new row may be refused for lack of one
	isLoose     bool // texts that differ may count as equal
}

// attributesSQL allows for a trigger, which may fill any column. A view's column is taken
// for the one of its name in the table.
const attributesSQL = familySQL + routeSQL + `
SELECT attname, pg_catalog.format_type(atttypid, atttypmod),
		coalesce(' COLLATE ' || (SELECT collnamespace::regnamespace || '.' || quote_ident(collname) FROM pg_catalog.pg_collation WHERE oid = attcollation), ''),
	attgenerated <> '',
	bare AND NOT EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid IN (TABLE family) AND tgtype & 7 = 7 AND tgenabled <> 'D'),
	bare OR attnotnull AND attgenerated <> '' OR t.typtype = 'd' OR (SELECT count(*) > 1 FROM route)
		OR EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = attrelid AND contype = 'c' AND attnum = ANY (conkey)),
	attcollation <> 0 AND (atttypid NOT IN ('text'::regtype, 'varchar'::regtype) OR EXISTS (
		SELECT FROM pg_catalog.pg_collation c WHERE NOT collisdeterministic AND (c.oid = attcollation OR EXISTS (
			SELECT FROM pg_catalog.pg_index WHERE indrelid IN (TABLE family) AND c.oid = ANY (indcollation)))))
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = atttypid,
	LATERAL (SELECT bool_or(attnotnull OR typnotnull) AND bool_and(NOT atthasdef AND attidentity = '') AND typdefault IS NULL AS bare
		FROM pg_catalog.pg_attribute WHERE attrelid IN (TABLE route) AND attname = a.attname) AS b
WHERE attrelid = pg_catalog.to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

// attributes gives none for a table that a dry run only imagines.
func (s *session) attributes(ctx context.Context) (all []attribute, err error) {
	rows, err := s.Query(ctx, attributesSQL, s.Table.Quoted)
	for _, row := range rows {
		all = append(all, attribute{row[0], row[1], row[2], row[3] == "t", row[4] == "t", row[5] == "t", row[6] == "t"})
	}
	return all, err
}

// refusesCopy reports whether the table is a view without a trigger to fill it, or has policies for this role.
func (s *session) refusesCopy(ctx context.Context) (bool, error) {
	refuses, err := s.value(ctx, `SELECT relrowsecurity AND pg_catalog.row_security_active(oid) OR relkind = 'v' AND NOT EXISTS (
		SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND tgtype & 68 = 68)
		FROM pg_catalog.pg_class c WHERE oid = pg_catalog.to_regclass($1)`, s.Table.Quoted)
	return refuses == "t", err
}

// publication returns the name of one that replicates a table, or "".
func (c conn) publication(ctx context.Context, quoted string) (string, error) {
	return c.value(ctx, `SELECT pubname FROM pg_catalog.pg_publication_tables p, pg_catalog.pg_class c
		WHERE c.oid = $1::text::regclass AND tablename = relname AND quote_ident(schemaname) = relnamespace::regnamespace::text`, quoted)
}
