// Package mysql loads MySQL and MariaDB, with LOAD DATA LOCAL where the server
// allows it and else with INSERTs. Importing it registers the database/sql driver
// "mysql" of github.com/go-sql-driver/mysql.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/bridge/internal/typed"
	"github.com/sluice/sluice/bridge/sqldb"
)

// New returns the database at a mysql:// or mariadb:// URL as a target, without
// connecting. MYSQL_PWD has the password if the URL has none. The URL's one
// parameter is tls: preferred (the default), true, skip-verify or false.
func New(address string) (bridge.Target, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	d := dialect()
	d.Address = config.Addr + "/" + config.DBName
	return typed.Target(sqldb.Opening(d, func(bridge.Request) (*sql.DB, func(), error) {
		db := sql.OpenDB(connector)
		return db, func() { _ = db.Close() }, nil // the server rolls back however the connection ends
	}), twinKind), nil
}

// parseURL repeats nothing of the URL in its errors, and refuses one in which part
// of a password could pass for the host or the database.
func parseURL(address string) (*mysql.Config, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Hostname() == "" || len(u.Path) < 2 ||
		strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(address, "#") {
		return nil, errors.New("a MySQL URL is mysql://user:password@host:port/database; " +
			"in names and passwords write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")
	}
	c := mysql.NewConfig()
	c.TLSConfig = cmp.Or(strings.TrimPrefix(u.RawQuery, "tls="), "preferred")
	if !slices.Contains([]string{"preferred", "true", "skip-verify", "false"}, c.TLSConfig) {
		return nil, errors.New("a MySQL URL's one parameter is tls: preferred, true, skip-verify or false")
	}
	password, _ := u.User.Password()
	c.User, c.Passwd, c.DBName = u.User.Username(), cmp.Or(password, os.Getenv("MYSQL_PWD")), u.Path[1:]
	c.Net, c.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	c.Timeout, c.Logger, c.MaxAllowedPacket = 30*time.Second, new(mysql.NopLogger), 0 // which asks the server
	c.InterpolateParams = true                                                        // which saves two round trips a statement
	// The server must refuse what it would otherwise change, and take a 0 as given.
	c.Params = map[string]string{
		"sql_mode":  "'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
		"time_zone": "'+00:00'", "autocommit": "1",
	}
	return c, c.Apply(mysql.Charset("utf8mb4", ""))
}

func dialect() sqldb.Dialect {
	return sqldb.Dialect{
		Quote:       quote,
		Placeholder: func(int) string { return "?" },
		Parameters:  2048,
		ColumnsQuery: `SELECT column_name, column_type FROM information_schema.columns
			WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position`,
		ColumnType:  columnType,
		Converter:   converter,
		FilledQuery: filledQuery,
		Writers:     64,
		LongText:    "longtext",
		Refused:     isRefusal,
		Transient:   isTransient,
		Check:       check,
		Upsert: func(columns, key []string) string {
			return "ON DUPLICATE KEY UPDATE " + sqljob.Assignments(columns, key, "VALUES(%s)")
		},
		Stamp: stamp,
		CascadeQuery: `SELECT table_name FROM information_schema.referential_constraints
			WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = ?
			AND table_name <> referenced_table_name AND delete_rule NOT IN ('NO ACTION', 'RESTRICT')`,
		Clone: func(ctx context.Context, c sqldb.Conn, from, to string) error {
			_, err := c.Exec(ctx, "CREATE TABLE "+quote(to)+" LIKE "+quote(from))
			return err
		},
		Lock: lock,
		Bulk: new(infile).load,
	}
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// lock leaves unlocking to the end of the connection. Names are the whole server's.
func lock(ctx context.Context, c sqldb.Conn, name string) (unlock func(), err error) {
	rows, err := c.Query(ctx, "SELECT GET_LOCK(CONCAT(?, LEFT(HEX(CRC32(DATABASE())), 8)), 0)", name)
	if err != nil || rows[0][0] != "1" {
		return nil, err
	}
	return func() {}, nil
}

// stamp adds InnoDB's id, which TRUNCATE changes too, to the second in which a table
// was made. Only MariaDB has it under this name, and only for a user with PROCESS.
func stamp(ctx context.Context, c sqldb.Conn, table string) (string, error) {
	made, err := c.Query(ctx,
		"SELECT create_time FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?", table)
	if err != nil {
		return "", err
	}
	id, err := c.Query(ctx,
		"SELECT table_id FROM information_schema.innodb_sys_tables WHERE name = BINARY CONCAT(DATABASE(), '/', ?)", table)
	if hasNumber(err, 1109, 1227) { // no such table, no such privilege
		err = nil
	}
	return strings.Join(slices.Concat(append(made, id...)...), " "), err
}

func hasNumber(err error, numbers ...uint16) bool {
	fault, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, fault.Number)
}

// isTransient knows too many connections, a shutdown, a lock that was not had in
// time, a deadlock, and a statement or connection that was killed.
func isTransient(err error) bool {
	return errors.Is(err, mysql.ErrInvalidConn) || hasNumber(err, 1040, 1053, 1203, 1205, 1213, 1317, 1927)
}

// isRefusal knows bad data, constraints and a trigger's signal by their SQLSTATE, and
// by their numbers a value that would be cut, an incorrect one and MySQL's CHECK.
func isRefusal(err error) bool {
	fault, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]string{"22", "23", "45"}, string(fault.SQLState[:2])) || hasNumber(err, 1265, 1366, 3819)
}

func check(ctx context.Context, c sqldb.Conn, request bridge.Request, columns []string) error {
	engines, err := c.Query(ctx, `SELECT table_name, engine FROM information_schema.tables
		JOIN information_schema.engines USING (engine)
		WHERE table_schema = DATABASE() AND table_name = ? AND transactions <> 'YES'`, request.Table)
	if len(engines) > 0 {
		return fmt.Errorf("its engine, %s, has no transactions, so a failure could double rows; use InnoDB", engines[0][1])
	} else if err != nil || request.Mode != bridge.Upsert {
		return err
	}
	parts, err := c.Query(ctx, `SELECT index_name, column_name, sub_part FROM information_schema.statistics
		WHERE table_schema = DATABASE() AND table_name = ? AND non_unique = 0`, request.Table)
	if err != nil {
		return err
	}
	return checkIndexes(parts, columns, sqljob.Pick(columns, request.Key))
}

// checkIndexes makes sure that rows are matched by the key alone. The server would
// update a row that collides in any unique index, or in a prefix of a column.
func checkIndexes(parts [][]string, columns, key []string) error {
	size, inKey, loaded := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, part := range parts {
		index, column, prefix := part[0], part[1], part[2]
		if size[index]++; slices.Contains(key, column) && prefix == "" {
			inKey[index]++
		}
		loaded[index] = loaded[index] || slices.Contains(columns, column)
	}
	if !slices.ContainsFunc(parts, func(part []string) bool { return size[part[0]] == len(key) && inKey[part[0]] == len(key) }) {
		return sqljob.NoKey(key)
	}
	for _, part := range parts {
		if index := part[0]; loaded[index] && inKey[index] < len(key) {
			return fmt.Errorf("an upsert would also match rows by the unique index %q, which is not --key", index)
		}
	}
	return nil
}
