//go:build unix

package dbtest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // for Database.DB
)

// EachPostgreSQL runs a test on the system's PostgreSQL and on version 18, each a server of its own.
func EachPostgreSQL(t *testing.T, test func(*testing.T, Database)) {
	t.Run("system", func(t *testing.T) { test(t, PostgreSQL(t)) })
	t.Run("18", func(t *testing.T) { test(t, PostgreSQL18(t)) })
}

// PostgreSQL starts the system's server.
func PostgreSQL(t testing.TB) Database {
	t.Helper()
	return startPostgreSQL(t, findBinaries(t))
}

// PostgreSQL18 starts conda-forge's server.
func PostgreSQL18(t testing.TB) Database {
	t.Helper()
	return startPostgreSQL(t, filepath.Join(installed(t, "postgresql-18.6"), "bin"))
}

func startPostgreSQL(t testing.TB, binaries string) Database {
	t.Helper()
	folder, owner := serverFolder(t)
	data, log, secret := filepath.Join(folder, "data"), filepath.Join(folder, "log"), filepath.Join(folder, "password")
	run := func(program string, arguments ...string) {
		command := exec.Command(filepath.Join(binaries, program), append(arguments, "-D", data)...)
		command.Dir, command.SysProcAttr = folder, &syscall.SysProcAttr{Credential: owner}
		if output, err := command.CombinedOutput(); err != nil {
			logged, _ := os.ReadFile(log)
			t.Fatalf("%s: %v\n%s%s", program, err, output, logged)
		}
	}
	must(t, os.WriteFile(secret, []byte(Password), 0o644))
	run("initdb", "--username=sluice", "--pwfile="+secret, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C",
		"--no-sync")
	port := freePort(t)
	settings := fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c timezone=UTC", port)
	must(t, os.WriteFile(filepath.Join(data, "postgresql.auto.conf"), []byte("fsync = off\n"), 0o600)) // ALTER SYSTEM can undo it
	run("pg_ctl", "start", "--wait", "--log="+log, "-o", settings)
	t.Cleanup(func() { run("pg_ctl", "stop", "--wait", "--mode=immediate") })
	url := fmt.Sprintf("postgres://sluice:%s@127.0.0.1:%d/postgres?sslmode=disable", Password, port)
	return Database{URL: url, DB: open(t, "pgx", url), Restart: func() {
		run("pg_ctl", "restart", "--wait", "--mode=immediate", "--log="+log, "-o", settings)
	}}
}

// findBinaries returns the folder of initdb: on PATH, or else Debian's newest.
func findBinaries(t testing.TB) string {
	path, err := exec.LookPath("initdb")
	if err != nil {
		found, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb")
		if len(found) == 0 {
			t.Fatal("PostgreSQL is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")
		}
		path = slices.Max(found)
	}
	path, err = filepath.EvalSymlinks(path)
	must(t, err)
	return filepath.Dir(path)
}

// serverFolder makes a folder for the user that a server will run as, and returns
// that user unless it is the current one. PostgreSQL refuses to run as root.
func serverFolder(t testing.TB) (string, *syscall.Credential) {
	// t.TempDir lies in a folder that only its owner may enter.
	folder, err := os.MkdirTemp("", "dbtest") //nolint:usetesting // the server may run as another user
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(folder)) })
	if os.Geteuid() != 0 {
		return folder, nil
	}
	nobody, err := user.Lookup("nobody")
	must(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	must(t, err)
	gid, err := strconv.Atoi(nobody.Gid)
	must(t, err)
	must(t, os.Chown(folder, uid, gid))
	return folder, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
