// Package mysql loads MySQL and MariaDB, with LOAD DATA LOCAL where the server
// allows it and else with INSERTs. Importing it registers the database/sql driver
// "mysql" of github.com/go-sql-driver/mysql.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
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
	"github.com/sluice/sluice/internal/private"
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
	d := sqldb.Dialect{
		Quote:       quote,
		Placeholder: func(int) string { return "?" },
		Parameters:  2048,
		ColumnsQuery: `SELECT column_name, column_type FROM information_schema.columns
			WHERE table_schema = DATABASE() AND table_name = ? ORDER BY ordinal_position`,
		ColumnType:   columnType,
		Converter:    converter,
		Writers:      64,
		LongText:     "longtext",
		Refused:      isRefusal,
		Transient:    isTransient,
		Check:        check,
		Upsert:       upsert,
		Stamp:        stamp,
		CascadeQuery: cascadeQuery,
		Clone: func(ctx context.Context, c sqldb.Conn, from, to string) error {
			_, err := c.Exec(ctx, "CREATE TABLE "+quote(to)+" LIKE "+quote(from))
			return err
		},
		Lock: lock,
		Bulk: new(infile).load,
	}
	*private.Of(&d) = sqljob.Builtin{
		FilledQuery: filledQuery, UnfilledQuery: unfilledQuery, OtherKey: isOtherKey, Swap: swap, Complete: complete, Mend: mend, Usable: writable,
		Editing: editing(),
	}
	return d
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

// writable fails on a server that a failover may have demoted. A new connection finds its successor.
func writable(ctx context.Context, c sqljob.Conn) error {
	rows, err := c.Query(ctx, "SELECT @@read_only")
	if err == nil && rows[0][0] != "0" && rows[0][0] != "OFF" {
		return errors.New("the server is read-only")
	}
	return err
}

func hasNumber(err error, numbers ...uint16) bool {
	fault, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, fault.Number)
}

func isTransient(err error) bool {
	return errors.Is(err, mysql.ErrInvalidConn) || hasNumber(err,
		1040, 1203, // too many connections
		1205, 1213, // a lock not had in time, a deadlock
		1053, 1317, 1927, 4031, // a shutdown, a statement or connection that was killed, or one that was idle
		1836, // the server is read-only, as in a failover
	) || hasNumber(err, 1290) && strings.Contains(err.Error(), "read-only") // the same, among other options
}

// isRefusal knows bad data, constraints and a trigger's signal by their SQLSTATE.
func isRefusal(err error) bool {
	fault, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]string{"22", "23", "45"}, string(fault.SQLState[:2])) || hasNumber(err,
		1265, 1366, 3988, // a value that would be cut, an incorrect one, one that the character set lacks
		1526, 3819, // no partition for the row, MySQL's CHECK
	)
}
