//go:build unix

package dbtest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // for Database.DB
)

// MariaDB starts a server.
func MariaDB(t testing.TB) Database {
	t.Helper()
	program, err := exec.LookPath("mariadbd")
	if err != nil {
		program = "/usr/sbin/mariadbd" // which Debian leaves out of most users' PATH
	}
	me, err := user.Current()
	must(t, err)
	folder, port := t.TempDir(), freePort(t)
	log, script := filepath.Join(folder, "log"), filepath.Join(folder, "init.sql")
	common := []string{
		"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(folder, "data"), "--tmpdir=" + folder,
		"--innodb-log-file-size=32M",
	}
	if output, err := exec.Command("mariadb-install-db", append(common, "--skip-test-db")...).CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}
	must(t, os.WriteFile(script, fmt.Appendf(nil, "CREATE DATABASE IF NOT EXISTS test CHARACTER SET utf8mb4;\n"+
		"GRANT ALL ON *.* TO sluice@'127.0.0.1' IDENTIFIED BY '%s' WITH GRANT OPTION;\n", Password), 0o600))
	db := open(t, "mysql", fmt.Sprintf("sluice:%s@tcp(127.0.0.1:%d)/test", Password, port))
	var server *exec.Cmd
	start := func() {
		// The log is written at each commit, so only the machine's crash could lose one.
		server = exec.Command(program, append(common, "--bind-address=127.0.0.1", fmt.Sprint("--port=", port), "--socket=socket",
			"--skip-name-resolve", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=fsync",
			"--init-file="+script, "--log-error="+log)...)
		must(t, server.Start())
		for begun := time.Now(); db.Ping() != nil; time.Sleep(20 * time.Millisecond) {
			if time.Since(begun) > time.Minute {
				logged, _ := os.ReadFile(log)
				t.Fatalf("MariaDB does not start:\n%s", logged)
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
