//go:build unix

package dbtest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // for Database.DB
)

// EachMySQL runs a test on MariaDB and on MySQL, each a server of its own.
func EachMySQL(t *testing.T, test func(*testing.T, Database)) {
	t.Run("MariaDB", func(t *testing.T) { test(t, MariaDB(t)) })
	t.Run("MySQL", func(t *testing.T) { test(t, MySQL(t)) })
}

// MariaDB starts the system's server.
func MariaDB(t testing.TB) Database {
	t.Helper()
	program, err := exec.LookPath("mariadbd")
	if err != nil {
		program = "/usr/sbin/mariadbd" // which Debian leaves out of most users' PATH
	}
	return startMySQL(t, []string{"mariadb-install-db", "--skip-test-db"}, []string{program}, "--innodb-log-file-size=32M")
}

// MySQL starts conda-forge's MySQL 9, with any further options.
func MySQL(t testing.TB, options ...string) Database {
	t.Helper()
	program := filepath.Join(installed(t, "mysql-9.6"), "bin", "mysqld")
	serve := []string{program, "--mysqlx=OFF", "--sync-binlog=0", "--secure-file-priv=" + os.TempDir()} // for INTO OUTFILE
	return startMySQL(t, []string{program, "--initialize-insecure"}, append(serve, options...),
		"--innodb-redo-log-capacity=32M", "--innodb-doublewrite=OFF")
}

// startMySQL takes the commands that make a data folder and that serve it, and options for both.
func startMySQL(t testing.TB, install, serve []string, options ...string) Database {
	t.Helper()
	me, err := user.Current()
	must(t, err)
	folder, port := t.TempDir(), freePort(t)
	log, script := filepath.Join(folder, "log"), filepath.Join(folder, "init.sql")
	command := func(words []string, more ...string) *exec.Cmd {
		common := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(folder, "data"), "--tmpdir=" + folder}
		return exec.Command(words[0], slices.Concat(common, options, words[1:], more)...)
	}
	if output, err := command(install).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", install[0], err, output)
	}
	must(t, os.WriteFile(script, fmt.Appendf(nil, "CREATE DATABASE IF NOT EXISTS test CHARACTER SET utf8mb4;\n"+
		"CREATE USER IF NOT EXISTS sluice@'127.0.0.1' IDENTIFIED BY '%s';\n"+
		"GRANT ALL ON *.* TO sluice@'127.0.0.1' WITH GRANT OPTION;\n", Password), 0o600))
	db := open(t, "mysql", fmt.Sprintf("sluice:%s@tcp(127.0.0.1:%d)/test", Password, port))
	var server *exec.Cmd
	start := func() {
		// The log is written at each commit, so only the machine's crash could lose one.
		server = command(serve, "--bind-address=127.0.0.1", fmt.Sprint("--port=", port), "--socket=socket",
			"--skip-name-resolve", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=fsync",
			"--init-file="+script, "--log-error="+log)
		must(t, server.Start())
		for begun := time.Now(); db.Ping() != nil; time.Sleep(20 * time.Millisecond) {
			if time.Since(begun) > time.Minute {
				logged, _ := os.ReadFile(log)
				t.Fatalf("%s does not start:\n%s", serve[0], logged)
			}
		}
	}
	stop := func() {
		if server.Process != nil {
			_, _ = server.Process.Kill(), server.Wait()
		}
	}
	t.Cleanup(stop)
	start()
	url := fmt.Sprintf("mysql://sluice:%s@127.0.0.1:%d/test?tls=false", Password, port)
	return Database{URL: url, DB: db, Restart: func() { stop(); start() }}
}
